// What surrounds the list: the menus of projects and views, the filters, and the person's preferences.
import { button, control, el, fill, options, part } from "./dom.js";
import { place, topOf } from "./place.js";
import { call } from "./server.js";
import { STANDINGS, VIEWS, holdsNotes } from "./views.js";
import { language, t, who } from "./words.js";
/** @import { Place } from "./place.js" */
/** @typedef {(change: Partial<Place>) => void} Navigate */

const root = document.documentElement;
root.lang = language;
root.style.colorScheme = localStorage.getItem("theme") ?? "";
document.title = t("Memory");

function flipTheme() {
  const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.style.colorScheme = isDark ? "light" : "dark"));
}

function flipLanguage() {
  localStorage.setItem("language", language === "zh" ? "en" : "zh");
  location.reload();
}

/** @param {Navigate} navigate @param {() => void} add */
export async function drawFrame(navigate, add) {
  /** @type {{ items: { space: string, folder: string }[] }} */
  const { items } = await call("projects", {}, "").catch(() => ({ items: [] }));
  const names = items.map(({ folder }) => folder.split(/[\\/]/).at(-1) ?? "");
  /** @param {{ space: string, folder: string }} project @param {number} at */
  const label = ({ space, folder }, at) =>
    space === "_user" ? t("Kept for every project") : names.filter((name) => name === names[at]).length > 1 ? folder : names[at];
  fill("space", ...options(items.map((each, at) => [each.space, label(each, at) || each.space])));
  const onchange = () => navigate({ ...topOf(place.view), space: part("space").value });
  Object.assign(part("space"), { onchange, ariaLabel: t("Project") });
  fill("name", control("img", { src: "icon.svg", alt: "" }), t("Memory"));
  fill("top", part("query"), button(t("New note"), add, "n", "primary"));
  /** @type {[string, string][]} */
  const keys = [["/", t("search")], ["j k", t("move")], ["e", t("edit")], ["p", t("pin")], ["f", t("forget")], ["u", t("undo")], ["x", t("select")], ["n", t("new")]];
  const switches = [button(language === "zh" ? "English" : "中文", flipLanguage), button(t("Light or dark"), flipTheme)];
  fill("preferences", el("p.keys", ...keys.flatMap(([key, does]) => [el("kbd", key), el("span", does)])), ...switches);
}

/** @param {Record<string, number>} counts @param {Navigate} navigate */
export function drawViews(counts, navigate) {
  const tabs = Object.entries(VIEWS).map(([name, [label]], at) => {
    const tab = button(label, () => navigate(topOf(name)), at < 10 ? String((at + 1) % 10) : "a");
    if (counts[name]) tab.append(el(name === "review" ? "span.tag.flagged" : "small", counts[name].toLocaleString()));
    return Object.assign(tab, { id: `view-${name}`, ariaCurrent: String(name === place.view) });
  });
  fill("views", ...tabs);
  const label = t("Search {}", VIEWS[place.view][0]);
  Object.assign(part("query"), { placeholder: label, ariaLabel: label });
}

/** An age is a span back from now; with a plus, what is older than that. @param {string} age */
export const spanOf = (age) => (age.endsWith("+") ? { until: age.slice(0, -1) } : { since: age });

let filtersDrawn = "";
/** @param {string[]} authors @param {Navigate} navigate */
export function drawFilters(authors, navigate) {
  const { view, order, age, author, standing } = place;
  // Drawing a menu again would close it under the person's hand.
  if (filtersDrawn === (filtersDrawn = JSON.stringify([authors, view, order, age, author, standing]))) return;
  /** @param {keyof Place} name @param {string} ariaLabel @param {[string, string][]} choices */
  function menu(name, ariaLabel, ...choices) {
    const onchange = () => navigate({ [name]: part(name).value });
    return control(place[name] === choices[0][0] ? "select" : "select.set", { id: name, ariaLabel, onchange, value: place[name] }, ...options(choices));
  }
  /** @type {[string, string][]} */
  const standings = Object.entries(STANDINGS).map(([name, [label]]) => [name, label]);
  const menus = [
    menu("order", t("Order"), ["newest", t("Newest first")], ["oldest", t("Oldest first")], ["author", t("By author")], ["standing", t("By standing")]),
    menu("age", t("Age"), ["", t("Any age")], ["7d", t("Past week")], ["30d", t("Past month")], ["30d+", t("Over a month old")], ["180d+", t("Over six months old")]),
    menu("author", t("Author"), ["", t("Anyone")], ...authors.map((name) => /** @type {[string, string]} */ ([name, who(name)]))),
    menu("standing", t("Standing"), ["", t("Any standing")], ...standings),
  ];
  fill("filters", ...(holdsNotes(view) ? menus : []));
}
