// The console's state, its calls to the server, and the keyboard.
import { VIEWS, el, eventDetail, handoffDetail, nodes, noteDetail, row } from "./views.js";
/** @import { Child, Item, Review } from "./views.js" */
/** @typedef {{ items: Item[], more: boolean, size: number, counts: Record<string, number> }} Page */

const [POLL_MS, TYPING_MS, TOAST_MS] = [3000, 120, 4000];
/** @param {string} id */
const part = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const [list, detail, search, spaces] = ["list", "detail", "query", "space"].map(part);
/** @param {string} id @param {Child[]} children */
const fill = (id, ...children) => part(id).replaceChildren(...nodes(children));
const hideToast = () => fill("toast");
/** @param {string} value @param {string} label */
const option = (value, label) => Object.assign(el("option", label), { value });
/** @param {Item} item */
const keyOf = (item) => `${"path" in item ? item.path : ""} ${item.id}`;

let state = { space: "", view: "live", query: "", offset: 0 };
/** @type {Item[]} */
let items = [];
let [selected, drawn] = ["", ""];
let [loading, opening, typing] = [0, 0, 0]; // a slow answer must not replace a later one
let [pending, fading] = [0, 0];

/** @param {string} name @param {object} args @returns {Promise<any>} */
async function call(name, args, space = state.space) {
  const response = await fetch(`api/${name}?${new URLSearchParams({ space })}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}` },
    body: JSON.stringify(args),
  }).catch(() => {
    throw new Error("The console has stopped. Start it again, and open the link that it prints.");
  });
  const token = response.headers.get("Console-Token");
  if (token) sessionStorage.setItem("token", token);
  const result = await response.json();
  if (response.ok) return result;
  const advice = result.error.replace(/^\w+: /, "");
  throw new Error(advice[0].toUpperCase() + advice.slice(1));
}

/** @param {unknown} error */
const said = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} label @param {() => unknown} onclick @param {string} [key] its shortcut */
function button(label, onclick, key) {
  const shortcut = key && { ariaKeyShortcuts: key, title: `Shortcut: ${key}` };
  // The second click of a double click would land on the next note's button, unread.
  const once = (/** @type {MouseEvent} */ event) => event.detail < 2 && onclick();
  return Object.assign(el("button", label), { onclick: key === "[" || key === "]" ? onclick : once }, shortcut);
}

/** @param {Partial<typeof state>} change */
function go(change) {
  clearTimeout(typing);
  if ("space" in change) hideToast();
  state = { ...state, offset: 0, ...change };
  if (search.value.trim() !== state.query) search.value = state.query;
  items = [];
  drawn = "";
  document.body.classList.remove("reading");
  void select();
  return load().then(() => list.scrollTo(0, 0));
}

/** Fetch the list. If the selected item has left it, the one at `fallback` takes its place. */
async function load(fallback = 0) {
  const turn = ++loading;
  const { view, query, offset } = state;
  pending++;
  try {
    /** @type {Page} */
    const page = await call("page", { view, query, offset });
    if (turn !== loading) return;
    fill("fault");
    if (offset && !page.items.length) return void go({ offset: offset - page.size });
    if (drawn !== (drawn = JSON.stringify(page))) draw(page);
    if (selected) return;
    await select(items[Math.min(fallback, items.length - 1)]);
  } catch (error) {
    if (turn !== loading) return;
    fill("fault", said(error));
    if (!drawn) fill("list");
  } finally {
    pending--;
  }
}

/** @param {Page} page */
function draw(page) {
  const { view, query, offset } = state;
  const focused = document.activeElement?.id;
  items = page.items;
  const tabs = Object.entries(VIEWS).map(([name, [label]], place) => {
    const tab = button(label, () => go({ view: name, query: "" }), String(place + 1));
    const count = page.counts[name];
    if (count) tab.append(el(name === "review" ? "span.tag.flagged" : "small", count.toLocaleString()));
    return Object.assign(tab, { id: `view-${name}`, ariaCurrent: String(name === view && !query) });
  });
  fill("views", ...tabs);
  const rows = items.map((item) =>
    Object.assign(el("button", ...row(item)), { id: keyOf(item), onclick: () => read(item) }),
  );
  const empty = query ? `No note matches “${query}”.` : VIEWS[view][1];
  fill("list", ...rows, !rows.length && el("p.empty", empty));
  const total = page.counts[view] ? ` of ${page.counts[view].toLocaleString()}` : "";
  const newer = button("Newer", () => go({ offset: offset - page.size }), "[");
  const older = button("Older", () => go({ offset: offset + page.size }), "]");
  const pager = [
    Object.assign(newer, { id: "newer", disabled: !offset }),
    `${(offset + 1).toLocaleString()}–${(offset + items.length).toLocaleString()}${total}`,
    Object.assign(older, { id: "older", disabled: !page.more }),
  ];
  fill("pager", ...(offset || page.more ? pager : []));
  mark();
  if (focused) part(focused)?.focus({ preventScroll: true });
}

/** The list is one stop for Tab; the arrows move within it. */
function mark() {
  const stop = part(selected) ?? list.firstElementChild;
  for (const each of list.querySelectorAll("button")) {
    each.ariaCurrent = String(each.id === selected);
    each.tabIndex = each.id === stop?.id ? 0 : -1;
  }
}

/** @param {Item} item */
function read(item) {
  document.body.classList.add("reading");
  if (!list.checkVisibility()) detail.focus();
  return select(item);
}

function back() {
  document.body.classList.remove("reading");
  part(selected)?.focus();
}

/** @param {Child[]} children */
function show(...children) {
  fill("detail", Object.assign(button("← Back", back), { className: "back" }), ...children);
  detail.scrollTo(0, 0);
}

/** @param {Item} [item] */
async function select(item) {
  selected = item ? keyOf(item) : "";
  opening++;
  mark();
  show(); // at once, so that no key acts on the note before
  if (!item) return;
  if ("verdict" in item) return show(...handoffDetail(item));
  if (!("type" in item)) return openNote(item.path);
  show(...eventDetail(item, item.note && button("Open the note", () => openNote(item.path ?? ""))));
}

/** @param {string} ref */
async function openNote(ref) {
  const turn = ++opening;
  const shown = await call("open_note", { ref }).then(
    (review) => noteDetail(review, actions(review)),
    (error) => [el("p.notice.RED", said(error))],
  );
  if (turn === opening) show(...shown);
}

/** Approving has no shortcut: it is not to be done by a slip of the hand. @param {Review} review */
function actions({ note: { path, waiting, forgotten, kind, pin, standing }, digest: seen }) {
  const { space } = state;
  const restore = () => act("Restored.", call("remember", { needle: path }, space));
  if (forgotten) return [button("Restore", restore, "r")];
  const reason = waiting ? "rejected in review" : "";
  const forget = () =>
    act(waiting ? "Rejected." : "Forgotten.", call("forget", { needle: path, yes: true, reason }), restore);
  const approve = () => act("Approved.", call("approve", { ref: path, seen }));
  const unpin = () => act("Unpinned.", call("unpin", { ref: path }));
  const pinIt = () => act("Pinned.", call("pin", { ref: path, seen }));
  return [
    (waiting || (kind !== "journal" && standing.endsWith("verified"))) && button("Approve", approve),
    pin && button("Unpin", unpin, "p"),
    !pin && !waiting && kind === "curated" && button("Pin", pinIt, "p"),
    button(waiting ? "Reject" : "Forget", forget, "f"),
  ];
}

/** @param {string} done @param {Promise<unknown>} request @param {() => unknown} [undo] */
async function act(done, request, undo) {
  const [key, place] = [selected, items.findIndex((item) => keyOf(item) === selected)];
  for (const each of detail.querySelectorAll(".actions button")) each.setAttribute("disabled", "");
  pending++;
  const fault = await request.then(() => "", said);
  pending--;
  const dismiss = Object.assign(button("×", hideToast), { ariaLabel: "Dismiss" });
  fill("toast", fault || done, !fault && undo && button("Undo", undo, "u"), dismiss);
  clearTimeout(fading);
  if (!fault) fading = setTimeout(hideToast, undo ? 2 * TOAST_MS : TOAST_MS);
  await load();
  if (selected !== key) return;
  const next =
    items.find((item) => keyOf(item) === key) ?? items[Math.min(Math.max(place, 0), items.length - 1)];
  if (!next) back();
  if (document.activeElement !== search)
    (list.checkVisibility() ? next && part(keyOf(next)) : detail)?.focus();
  await select(next);
}

/** @param {number} step */
function move(step) {
  const item = items[items.findIndex((each) => keyOf(each) === selected) + step];
  if (!item) return;
  if (step) void select(item);
  part(selected).focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target === spaces) return;
  const isArrow = key.startsWith("Arrow") && !detail.contains(document.activeElement); // there, they scroll
  const step = { j: 1, k: -1, ...(isArrow && { ArrowDown: 1, ArrowUp: -1 }) }[key];
  const shortcut = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (target === search) {
    if (key !== "ArrowDown" && key !== "Enter") return;
    const query = search.value.trim();
    if (query === state.query && drawn) move(0);
    else void go({ query }).then(() => move(0));
  } else if (step) move(step);
  else if (key === "Escape") back();
  else if (key === "/") {
    back();
    search.focus();
    search.select();
  } else if (shortcut instanceof HTMLElement && !event.repeat && shortcut.checkVisibility()) shortcut.click();
  else return;
  event.preventDefault();
});

/** Pinyin that is still being composed is not a query. @param {Event} event */
function typed(event) {
  clearTimeout(typing);
  if (event instanceof InputEvent && event.isComposing) return;
  typing = setTimeout(() => go({ query: search.value.trim() }), TYPING_MS);
}

async function start() {
  if (location.hash) sessionStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", "/");
  const unknown = { project: "This project", others: [] };
  /** @type {{ project: string, others: string[] }} */
  const { project, others } = await call("spaces", {}, "").catch(() => unknown);
  const options = others.map((name) => option(name, name === "_user" ? "Kept for every project" : name));
  fill("space", option("", project), ...options);
  await go({ space: "" });
}

search.addEventListener("input", typed);
search.addEventListener("compositionend", typed);
spaces.addEventListener("change", () => go({ space: spaces.value }));
addEventListener("hashchange", start);
addEventListener("focus", () => drawn && load());
// Judging handoffs runs git, so those are fetched again only when the window regains focus.
setInterval(() => drawn && !pending && !document.hidden && state.view !== "handoffs" && load(), POLL_MS);
await start();
