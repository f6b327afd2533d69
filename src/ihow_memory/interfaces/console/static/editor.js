// The dialog in which a note is written or corrected.
import { button, control, el, fill } from "./dom.js";
import { said } from "./server.js";
import { t } from "./words.js";

/** @typedef {{ text: string, title: string, pin: boolean, user: boolean }} Draft */

const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("editor"));
/** What was typed and not saved, for each note, so that Escape loses nothing. @type {Map<string, string>} */
const unsaved = new Map();

export const isEditing = () => dialog.open;

/** It stays open, with the cause, if `save` fails.
 * @param {(draft: Draft) => Promise<unknown>} save @param {string} [key] the note's, unless it is new */
export function openEditor(save, key = "", body = "") {
  const text = control("textarea", { value: unsaved.get(key) ?? body, ariaLabel: t("Text"), autofocus: true });
  const title = control("input", { placeholder: t("Title (optional)"), ariaLabel: t("Title (optional)") });
  const [pin, user] = [control("input", { type: "checkbox" }), control("input", { type: "checkbox" })];
  const fault = control("p.notice.RED", { role: "alert" });
  function leave() {
    unsaved.delete(key);
    dialog.close();
  }
  const submit = button(t("Save"), async () => {
    submit.disabled = true;
    const draft = { text: text.value, title: title.value, pin: pin.checked, user: user.checked };
    await save(draft).then(leave, (error) => fault.replaceChildren(said(error)));
    submit.disabled = false;
  }, "", "primary");
  text.addEventListener("input", () => unsaved.set(key, text.value));
  const onkeydown = (/** @type {KeyboardEvent} */ event) => void (event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit.click());
  const choices = [el("label", pin, t("Pin")), el("label", user, t("For every project"))];
  const rest = key ? [el("small", t("Its title, keywords, scope and pin stay, and so does the old version."))] : choices;
  const foot = el("footer", el("div", ...rest), button(t("Cancel"), leave), submit);
  fill("editor", control("div", { onkeydown }, el("h2", key ? t("Edit note") : t("New note")), !key && title, text, fault, foot));
  dialog.showModal();
}
