// What can be done to notes and tasks, each with its message and its undo.
import { button } from "./dom.js";
import { openEditor } from "./editor.js";
import { place, topOf } from "./place.js";
import { call, said } from "./server.js";
import { step } from "./steps.js";
import { toast } from "./toast.js";
import { named } from "./views.js";
import { t } from "./words.js";
/** @import { Review } from "./panels.js" */
/** @import { Place } from "./place.js" */
/** @import { Note, Work } from "./views.js" */
/** @typedef {{ note?: Note, undo: string }} Acted */

/** @type {Record<string, string>} */
const DONE = {
  approve: t("Approved"), pin: t("Pinned"), unpin: t("Unpinned"), forget: t("Forgot"), remember: t("Restored"),
  edit: t("Edited"), move: t("Moved"), add: t("Saved"), close: t("Closed"),
};

/** @param {(open?: string, to?: Partial<Place>) => Promise<void>} reload lists again, and opens this item if it is there */
export function actionsFor(reload) {
  /** @param {string} action @param {string} subject @param {string} key @param {Acted[]} results */
  function report(action, subject, key, results) {
    const { space } = place;
    const tokens = results.map((each) => each.undo).filter(Boolean);
    async function undo() {
      await Promise.all(tokens.map((token) => call("undo", { token }, space))).finally(() => reload(key));
      toast(t("Undone: {}", `${DONE[action]} ${subject}`));
    }
    if (tokens.length) toast(`${DONE[action]} ${subject}`, { key, undo: () => step(undo) });
    else toast(t("Nothing was changed."));
  }

  /** @param {string} action @param {Note[]} notes */
  async function act(action, notes, args = {}) {
    /** @type {Acted[]} */
    const results = [];
    const subject = () => (results.length > 1 ? t("{} notes", results.length) : t("“{}”", named(notes[0])));
    let fault = "";
    for (const { path: ref } of notes) {
      // oxlint-disable-next-line no-await-in-loop -- each takes the store's lock
      await call("act", { action, ref, ...args }, place.space).then((done) => results.push(done), (error) => (fault = said(error)));
    }
    if (results.length) report(action, subject(), notes[0].key, results);
    if (fault) toast(fault);
    await reload(results[0]?.note?.path ?? notes[0].key);
  }

  /** @param {string} label @param {string} key @param {string} action @param {Note[]} notes */
  const offer = (label, key, action, notes, args = {}) =>
    button(label, () => step(() => act(action, notes, args)), key, action === "forget" ? "danger" : "plain");

  /** @param {Review} review */
  const edit = ({ note, body, digest: seen }) =>
    openEditor(async ({ text }) => {
      const done = await call("act", { action: "edit", ref: note.path, seen, text }, place.space);
      report("edit", t("“{}”", named(done.note)), note.key, [done]);
      step(() => reload(done.note.path));
    }, note.key + seen, body);

  return {
    /** Approving has no shortcut: it is not to be done by a slip of the hand.
     * @param {Review} review @param {string} seen the digest of the text when the person opened it */
    onNote(review, seen) {
      const { note } = review;
      const { waiting, kind, pin, standing, scope } = note;
      if (note.forgotten) return [offer(t("Restore"), "r", "remember", [note])];
      const isOwn = kind !== "journal" && kind !== "candidate" && standing !== "flagged" && scope !== "team";
      const [label, text] = scope === "user" ? [t("Move to this project"), "project"] : [t("Move to every project"), "user"];
      return [
        (waiting || (kind !== "journal" && standing.endsWith("verified"))) && offer(t("Approve"), "", "approve", [note], { seen }),
        isOwn && button(t("Edit"), () => edit(review), "e"),
        pin && offer(t("Unpin"), "p", "unpin", [note]),
        !pin && !waiting && kind === "curated" && offer(t("Pin"), "p", "pin", [note], { seen }),
        isOwn && place.space !== "_user" && offer(label, "", "move", [note], { text, seen }),
        offer(waiting ? t("Reject") : t("Forget"), "f", "forget", [note]),
      ];
    },
    /** @param {Note[]} notes */
    onMany: (notes) =>
      place.view === "forgotten" ? offer(t("Restore"), "r", "remember", notes) : offer(t("Forget"), "f", "forget", notes),
    /** @param {Work} task */
    onTask: ({ key, parts }) =>
      button(t("Mark as done"), () => step(async () => {
        report("close", t("“{}”", Object.values(parts)[0]), key, [await call("close_task", { key }, place.space)]);
        await reload();
      })),
    add: () =>
      openEditor(async (draft) => {
        const done = await call("add", draft, place.space);
        report("add", t("“{}”", named(done.note)), done.note.path, [done]);
        step(() => reload(done.note.path, topOf("live")));
      }),
  };
}
