// Building the page. Stored text reaches it only through `el` and `fill`, as text nodes.

/** @typedef {Node | string | false | 0 | null | undefined} Child */

// Whatever draws nothing, except line breaks, tabs, and the marks that emoji are built with.
const UNSEEN = /(?![\t\n\r]|(?<=\p{Emoji})\ufe0f|(?<=\p{ExtPict}.?)\u200d)[\p{Cc}\p{DI}]/gu;

/** A model reads invisible characters, so the person who approves them must too. @param {string} text */
export const revealed = (text) =>
  text
    .replace(/[\u{e0020}-\u{e007e}]+/gu, (run) => {
      const letters = Array.from(run, (tag) => String.fromCodePoint(Number(tag.codePointAt(0)) - 0xe0000));
      return `⟨hidden: ${letters.join("")}⟩`;
    })
    .replace(UNSEEN, (mark) => `⟨U+${mark.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`);

/** @param {Child[]} children */
const nodes = (children) => children.flatMap((c) => (c ? (typeof c === "string" ? revealed(c) : c) : []));

/** @param {string} name a tag and its classes, as `p.text` @param {Child[]} children */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...nodes(children));
  return /** @type {HTMLInputElement} */ (element);
}

/** @param {string} name @param {object} properties @param {Child[]} children */
export const control = (name, properties, ...children) => Object.assign(el(name, ...children), properties);
/** @param {string} id */
export const part = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** Focus stays on the element that has the same id. @param {string} id @param {Child[]} children */
export function fill(id, ...children) {
  const focused = document.activeElement?.id;
  part(id).replaceChildren(...nodes(children));
  if (focused) part(focused)?.focus({ preventScroll: true });
}

/** @param {string} label @param {() => unknown} onclick @param {string} [key] its shortcut */
export const button = (label, onclick, key, kind = "plain") =>
  control(`button.${kind}`, { onclick, type: "button", ...(key && { ariaKeyShortcuts: key, title: key }) }, label);

/** @param {[string, string][]} choices each a value and its label */
export const options = (choices) => choices.map(([value, label]) => control("option", { value }, label));

/** Mark each of a query's words in these elements. @param {Iterable<Element>} elements @param {string} query */
export function highlight(elements, query) {
  const words = query.split(/\s+/).filter(Boolean).toSorted((a, b) => b.length - a.length);
  const pattern = new RegExp(`(${words.map((word) => word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("|")})`, "i");
  for (const element of words.length ? elements : []) {
    const texts = [element, ...element.querySelectorAll("*")].flatMap((each) => [...each.childNodes]);
    for (const text of texts.filter((each) => each instanceof Text)) {
      text.replaceWith(...text.data.split(pattern).map((piece, n) => (n % 2 ? el("mark", piece) : piece)));
    }
  }
}
