// A note as Markdown. The library only parses: we build the elements, so HTML and images stay text.
import { control, el, revealed } from "./dom.js";
import { marked } from "./marked.esm.js";
/** @import { MarkedToken, Token, Tokens } from "./marked.esm.js" */

const MOST_CHARS = 20_000; // parsing more can hang the page
/** @type {Record<string, string>} */
const WRAPPERS = { paragraph: "p", blockquote: "blockquote", list_item: "li", strong: "b", em: "em", del: "del" };

/** @param {Token[]} [tokens] */
const all = (tokens = []) => tokens.map((token) => drawn(/** @type {MarkedToken} */ (token)));
/** @param {string} name @param {Tokens.TableCell[]} cells */
const tableRow = (name, cells) => el("tr", ...cells.map((cell) => el(name, ...all(cell.tokens))));

/** @param {MarkedToken} token @returns {Node | string} */
function drawn(token) {
  switch (token.type) {
    case "heading":
      return el(`h${Math.min(token.depth + 2, 6)}`, ...all(token.tokens));
    case "list":
      return control(token.ordered ? "ol" : "ul", { start: token.start }, ...all(token.items));
    case "table":
      return el("table", tableRow("th", token.header), ...token.rows.map((cells) => tableRow("td", cells)));
    case "code":
      return el("pre", token.lang && el("small", token.lang), el("code", token.text));
    case "codespan":
      return el("code", token.text);
    case "hr":
    case "br":
      return el(token.type);
    case "text":
    case "escape":
      return "tokens" in token && token.tokens ? el("span", ...all(token.tokens)) : token.text;
    case "link": {
      if (!/^https?:\/\//i.test(token.href)) return token.raw;
      const link = control("a", { href: token.href, target: "_blank", rel: "noreferrer" }, ...all(token.tokens));
      return el("span", link, !token.href.endsWith(token.text) && el("small", ` (${token.href})`));
    }
    default:
      return WRAPPERS[token.type] && "tokens" in token ? el(WRAPPERS[token.type], ...all(token.tokens)) : token.raw;
  }
}

/** @param {string} text */
export const exactly = (text) => el("p.text", text);
/** @param {string} text */
const letters = (text) => text.replace(/\P{L}/gu, "");

/** Markdown can drop words, such as a table's extra cells. A model reads those, so then it is shown exactly.
 * @param {string} text */
export function markdown(text) {
  try {
    const shown = text.length <= MOST_CHARS && el("div.prose", ...all(marked.lexer(text, { gfm: true, breaks: true })));
    if (shown && letters(shown.textContent) === letters(revealed(text))) return shown;
  } catch {} // it is nested too deeply
  return exactly(text);
}
