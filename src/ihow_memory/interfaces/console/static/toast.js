// The message that says what was done, and undoes it. Once it has faded, nothing can be undone by a key.
import { button, control, el, fill, part } from "./dom.js";
import { t } from "./words.js";

/** @typedef {{ key: string, undo: () => unknown }} Done */
const TOAST_MS = 8000;
/** @type {Done[]} */
let undoable = [];
let fading = 0;

export function hideToast() {
  undoable = [];
  fill("toast");
}

/** Undo goes back through all that was done while a message showed. @param {string} text @param {Done} [done] */
export function toast(text, done) {
  if (done) undoable = [...undoable.filter(({ key }) => key !== done.key), done];
  const dismiss = control("button", { onclick: hideToast, ariaLabel: t("Dismiss") }, "×");
  const undo = undoable.length && button(t("Undo"), () => undoable.pop()?.undo(), "u", "once");
  fill("toast", el("span.excerpt", text), undo, dismiss);
  fadeLater();
}

/** Not while the pointer is on it. */
function fadeLater() {
  clearTimeout(fading);
  fading = setTimeout(() => (part("toast").matches(":hover") ? fadeLater() : hideToast()), TOAST_MS);
}
