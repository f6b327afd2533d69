// The console's page: its list, the open item, and the keys that move between them.
import { actionsFor } from "./actions.js";
import { button, control, el, fill, highlight, part } from "./dom.js";
import { isEditing } from "./editor.js";
import { drawFilters, drawFrame, drawViews, spanOf } from "./frame.js";
import { eventPanel, notePanel, story, turnPanel, workPanel } from "./panels.js";
import { moveTo, place, readAddress, topOf } from "./place.js";
import { call, said } from "./server.js";
import { isIdle, settled, step } from "./steps.js";
import { hideToast } from "./toast.js";
import { VIEWS, asLogged, holdsNotes, row } from "./views.js";
import { t } from "./words.js";
/** @import { Child } from "./dom.js" */
/** @import { Review } from "./panels.js" */
/** @import { Place } from "./place.js" */
/** @import { Item, Note } from "./views.js" */
/** @typedef {{ items: Item[], total?: number, size: number, more: boolean, isClose: boolean,
 *   counts: Record<string, number>, authors: string[] }} Page */

const [POLL_MS, TYPING_MS] = [2000, 120];
const [list, detail, search] = ["list", "detail", "query"].map(part);
const actions = actionsFor(reload);
/** @type {Page} */
let page = { items: [], size: 0, more: false, isClose: false, counts: {}, authors: [] };
/** @type {Set<string>} */
const ticked = new Set();
const drawn = { list: "", panel: "", seen: "" }; // `seen` is the open note's digest when it was opened
let [loading, opening, typing, isExact] = [0, 0, 0, false]; // a slow answer must not replace a later one

const position = () => page.items.findIndex(({ key }) => key === place.open);
/** @param {Partial<Place>} change */
const navigate = (change) => step(() => go(change));
/** @param {Note} note */
const openNote = ({ path, forgotten, waiting }) =>
  navigate({ ...topOf(forgotten ? "forgotten" : waiting ? "review" : "live"), open: path });

/** @param {Partial<Place>} change */
async function go(change, isStep = true) {
  if ((change.space ?? place.space) !== place.space) hideToast();
  moveTo({ offset: "0", open: "", ...change }, isStep);
  const isTyping = isStep && document.activeElement === search;
  if (!isTyping && search.value.trim() !== place.query) search.value = place.query;
  part("space").value = place.space;
  ticked.clear();
  drawn.seen = "";
  document.body.classList.toggle("reading", Boolean(change.open && isStep));
  if (await loadList()) await loadPanel();
  list.scrollTo(0, 0);
  part(place.open)?.scrollIntoView({ block: "nearest" });
}

/** After an action. If that item has left the list, the next takes its place.
 * @param {string} [open] @param {Partial<Place>} [to] */
async function reload(open, to) {
  const before = Math.max(position(), 0);
  moveTo(to ?? {});
  if (to) search.value = "";
  ticked.clear();
  await loadList();
  const next = page.items.find(({ key }) => key === open) ?? page.items[before] ?? page.items.at(-1);
  if (!next) back();
  await select(next?.key ?? "");
  if (document.activeElement !== search) (list.checkVisibility() ? part(place.open) : detail)?.focus();
}

/** @returns {Promise<boolean>} whether the list is now current */
async function loadList() {
  const turn = ++loading;
  const { space, view, query, offset, order, author, standing, age } = place;
  try {
    const filters = { query: view === "audit" ? asLogged(query) : query, author, standing, ...spanOf(age) };
    const found = await call("page", { view, offset, order, ...filters }, space);
    if (turn !== loading) return false;
    page = found;
  } catch (error) {
    if (turn === loading) fill("fault", said(error));
    return false;
  }
  fill("fault");
  if (Number(offset) && !page.items.length) {
    moveTo({ offset: String(Math.max(Number(offset) - page.size, 0)) });
    return loadList();
  }
  if (drawn.list !== (drawn.list = JSON.stringify([page, { ...place, open: "" }]))) drawList();
  mark();
  return true;
}

function drawList() {
  const { items, total, size, more } = page;
  const { view, query, author, standing, age } = place;
  const offset = Number(place.offset);
  drawViews(page.counts, navigate);
  drawFilters(page.authors, navigate);
  const rows = items.map((item, at) => {
    const onclick = (/** @type {MouseEvent} */ event) => tick(at, event.shiftKey);
    const box = item.shape === "note" && control("input", { type: "checkbox", tabIndex: -1, ariaLabel: t("Select"), onclick });
    return el("div.row", box, control("button", { id: item.key, onclick: () => step(() => read(item)) }, ...row(item)));
  });
  const isNarrowed = query || author || standing || age;
  const [heading, advice] = isNarrowed ? [t("Nothing in {} matches", VIEWS[view][0]), t("Try fewer words or filters, or another view.")] : VIEWS[view].slice(1);
  fill("list", ...rows, !rows.length && el("div.empty", el("h2", heading), el("p", advice)));
  highlight(list.querySelectorAll("b, .excerpt"), query);
  /** @param {string} label @param {number} way @param {string} key @param {boolean} disabled */
  const turner = (label, way, key, disabled) =>
    Object.assign(button(label, () => step(() => turnPage(way * size)), key), { id: `page${way}`, disabled });
  const span = t("{}–{}", offset + 1, offset + items.length);
  const pager = [turner(t("Previous"), -1, "[", !offset), total ? t("{} of {}", span, total) : span, turner(t("Next"), 1, "]", !more)];
  fill("pager", ...(offset || more ? pager : []));
}

/** @param {number} by */
const turnPage = (by) => (by < 0 || page.more) && go({ offset: String(Math.max(Number(place.offset) + by, 0)) });

/** Show which rows are open and ticked. The list is one stop for Tab; the arrows move within it. */
function mark() {
  const notes = page.items.filter((item) => item.shape === "note");
  const chosen = notes.filter(({ key }) => ticked.has(key));
  for (const [at, each] of [...list.querySelectorAll("button")].entries()) {
    Object.assign(each, { ariaCurrent: String(each.id === place.open), tabIndex: at === Math.max(position(), 0) ? 0 : -1 });
    Object.assign(each.previousSibling ?? {}, { checked: ticked.has(each.id) });
  }
  const onclick = () => tickAll(chosen.length ? [] : notes);
  const state = { checked: chosen.length > 0, indeterminate: chosen.length % notes.length > 0 };
  const all = notes.length && control("input", { type: "checkbox", id: "all", ariaLabel: t("Select all on this page"), onclick, ...state });
  const found = page.isClose ? t("No note has these words. The closest:") : page.total && t("{} found", page.total);
  const count = chosen.length ? t("{} selected", chosen.length) : place.query ? found : page.total && t("{} in all", page.total);
  fill("count", all, count && el("span", count), chosen.length && el("div.actions", actions.onMany(chosen)));
}

/** @param {Item[]} items */
function tickAll(items) {
  ticked.clear();
  for (const { key } of items) ticked.add(key);
  mark();
}

/** With Shift, also every row between this one and the nearest that is ticked. @param {number} at */
function tick(at, isRange = false) {
  const { items } = page;
  const places = items.flatMap(({ key }, n) => (ticked.has(key) ? n : []));
  const from = isRange ? (places.findLast((n) => n < at) ?? places[0] ?? at) : at;
  if (!items[at] || ticked.delete(items[at].key)) return mark();
  for (const { key } of items.slice(Math.min(from, at), Math.max(from, at) + 1)) ticked.add(key);
  mark();
}

/** @param {string} open */
function select(open) {
  moveTo({ open });
  drawn.seen = "";
  return loadPanel();
}

/** @param {Item} item */
function read({ key }) {
  document.body.classList.add("reading");
  if (!list.checkVisibility()) detail.focus();
  return select(key);
}

function back() {
  document.body.classList.remove("reading");
  part(place.open)?.focus();
}

async function loadPanel() {
  const turn = ++opening;
  const { space, view } = place;
  if (!place.open || (!holdsNotes(view) && position() < 0)) moveTo({ open: page.items[0]?.key ?? "" });
  mark();
  const [ref, item] = [place.open, page.items[position()]];
  if (item?.shape === "event") return show(item, () => eventPanel(item, openNote));
  if (item?.shape === "turn") return show(item, () => turnPanel(item));
  if (item?.shape === "work") return show(item, () => workPanel(item, view === "tasks" && actions.onTask(item)));
  /** @type {Review | string} */
  const review = ref && (await call("open_note", { ref }, space).catch(said));
  if (turn !== opening) return;
  if (typeof review === "string") return show(review, () => [review && el("p.notice", review)]);
  drawn.seen ||= review.digest;
  show([review, drawn.seen, isExact], () => {
    const flip = () => step(() => ((isExact = !isExact), loadPanel()));
    const source = !review.note.waiting && button(isExact ? t("Formatted") : t("Exact text"), flip, "", "source");
    const events = el("div");
    void call("story", { ref }, space).then(({ items }) => items.length && events.append(story(items)), said);
    return [source, ...notePanel(review, isExact, actions.onNote(review, drawn.seen), openNote), events];
  });
}

/** Draw the panel, unless it shows this already. @param {unknown} content @param {() => Child[]} draw */
function show(content, draw) {
  if (drawn.panel === (drawn.panel = JSON.stringify([content, place.query, place.view]))) return;
  fill("detail", button(t("← Back"), back, "", "back"), ...draw());
  highlight(detail.querySelectorAll("h2, .text, .prose"), place.query);
  if (detail.dataset.open !== (detail.dataset.open = place.open)) detail.scrollTo(0, 0);
}

/** @param {string} key @param {number | undefined} way */
async function press(key, way) {
  if (isEditing()) return; // these were typed for the editor, before it had opened
  if (key === "Escape") return ticked.size ? tickAll([]) : back();
  if (key === "x") return holdsNotes(place.view) && tick(position());
  const next = way === undefined ? undefined : page.items[Math.max(position() + way, 0)];
  if (next) return select(next.key).then(() => part(next.key)?.focus());
  const shortcut = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (shortcut instanceof HTMLElement && shortcut.checkVisibility()) shortcut.click();
}

/** @type {Promise<unknown>} */
let keys = Promise.resolve();
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isForControl = isEditing() || target instanceof HTMLSelectElement;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || isForControl) return;
  const isArrow = key.startsWith("Arrow") && !detail.contains(document.activeElement); // there, they scroll
  let way = { j: 1, k: -1, ...(isArrow && { ArrowDown: 1, ArrowUp: -1 }) }[key];
  if (target === search) {
    if (!["ArrowDown", "Enter", "Escape"].includes(key)) return;
    search.blur();
    searchNow();
    way = 0;
  } else if (key === "/") {
    back();
    search.focus();
    search.select();
    return event.preventDefault();
  } else if (!way && (event.repeat || !/^([\w[\]]|Escape)$/.test(key))) return;
  event.preventDefault();
  keys = keys.then(settled).then(() => step(() => press(key, way)));
});

function searchNow() {
  clearTimeout(typing);
  const query = search.value.trim();
  step(() => query === search.value.trim() && query !== place.query && go({ query }, !place.query));
}

/** Pinyin that is still being composed is not a query. @param {Event} event */
function typed(event) {
  clearTimeout(typing);
  if (!(event instanceof InputEvent && event.isComposing)) typing = setTimeout(searchNow, TYPING_MS);
}

/** Follow what other programs write. A view that is slow to list is asked for less often. */
async function poll() {
  const start = performance.now();
  if (isIdle() && !document.hidden && (await loadList()) && isIdle()) await loadPanel();
  setTimeout(poll, Math.max(POLL_MS, 10 * (performance.now() - start)));
}

function arrive() {
  readAddress();
  hideToast();
  step(async () => {
    await drawFrame(navigate, actions.add);
    await go({ ...place, view: Object.hasOwn(VIEWS, place.view) ? place.view : "live" }, false);
  });
}

search.addEventListener("input", typed);
search.addEventListener("compositionend", typed);
addEventListener("popstate", arrive);
arrive();
setTimeout(poll, POLL_MS);
