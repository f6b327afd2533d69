// The console's views, and what a row of each looks like.
import { el } from "./dom.js";
import { t, told, when, who } from "./words.js";
/** @import { Child } from "./dom.js" */

/** @typedef {Record<"key" | "at", string>} Listed */
/** @typedef {Record<"at" | "actor" | "reason", string> & { successor?: Note }} Forgetting */
/** @typedef {Listed & Record<"id" | "actor" | "path" | "title" | "snippet" | "standing" | "kind" | "pin" | "waiting"
 *   | "scope", string> & { shape: "note", forgotten: boolean, stale?: string, forgetting?: Forgetting }} Note */
/** @typedef {Listed & Record<"id" | "actor" | "type", string>
 *   & { shape: "event", path?: string, detail?: string, note?: Note }} Logged */
/** @typedef {Listed & Record<"actor" | "folder" | "verdict" | "reason", string>
 *   & { shape: "work", parts: Record<string, string> }} Work */
/** @typedef {Listed & Record<"tool" | "prompt" | "answer" | "branch", string>
 *   & { shape: "turn", files: string[], failures: { command: string, output: string }[] }} Turn */
/** @typedef {Note | Logged | Work | Turn} Item */

/** Each view's name; and when it is empty, a heading and what to do. @type {Record<string, string[]>} */
export const VIEWS = {
  live: [t("Notes"), t("Nothing is remembered yet"), t("Tell the agent to remember something, or choose New note.")],
  review: [t("To review"), t("Nothing is waiting for you"), t("A risky note is held here until you approve it.")],
  pinned: [t("Pinned"), t("Nothing is pinned"), t("Open a note and choose Pin. It will open every session.")],
  stale: [t("Stale"), t("No note is stale"), t("A note comes here when a file that it cites is deleted or renamed.")],
  team: [t("Team"), t("There are no team notes"), t("To give a note to your team, run: dsh-ihow-memory share ID")],
  journal: [t("Journal"), t("The journal is empty"), t("Its entries can be searched, and are never recalled.")],
  forgotten: [t("Forgotten"), t("Nothing has been forgotten"), t("What you forget can be restored from here.")],
  tasks: [t("Open tasks"), t("No task is open"), t("Work that a session leaves unfinished waits here.")],
  handoffs: [t("Handoffs"), t("There is no saved work"), t("A session saves its own after each turn.")],
  history: [t("History"), t("No turn is kept yet"), t("For earlier sessions, run: dsh-ihow-memory history import")],
  audit: [t("Audit trail"), t("Nothing has happened yet"), t("Each change to memory is listed here.")],
};
/** @param {string} view */
export const holdsNotes = (view) => !["tasks", "handoffs", "history", "audit"].includes(view);

/** Each standing's name and meaning. @type {Record<string, [string, string]>} */
export const STANDINGS = {
  reviewed: [t("reviewed"), t("A person wrote or approved it.")],
  stated: [t("stated"), t("You typed these words in a session.")],
  verified: [t("verified"), t("An agent saved it at a known commit. No person has checked it.")],
  unverified: [t("unverified"), t("No person has checked it.")],
  flagged: [t("flagged"), t("It is never recalled until you approve it.")],
};
/** Each verdict in a word, and what the agent does about it. @type {Record<string, [string, string]>} */
export const VERDICTS = {
  GREEN: [t("Safe to continue"), t("The agent may go on with it.")],
  YELLOW: [t("Check first"), t("The agent is told to look at the files before it relies on this.")],
  RED: [t("Out of date"), t("The agent is told to find out what changed, and to ask you.")],
};
/** @type {Record<string, string>} */
const EVENTS = {
  saved: t("saved"), created: t("proposed"), promoted: t("promoted"), reviewed: t("approved"),
  forgotten: t("forgotten"), remembered: t("restored"), pinned: t("pinned"), unpinned: t("unpinned"),
  stated: t("stated"), undone: t("undone"), appended: t("journaled"), purged: t("purged"), versioned: t("linked"),
};

/** @param {string} tone @param {string} word */
const tag = (tone, word) => el(`span.tag.${tone}`, word);
/** Less Markdown's marks for bold and code. @param {string} text */
export const unmarked = (text) => text.replace(/(\*\*|`)(?=\S)(.+?)\1/g, "$2");
/** @param {string} text */
const excerpt = (text) => el("span.excerpt", unmarked(text));
/** A search of the audit trail, with the page's words for events and for the user as the log has them.
 * @param {string} query */
export function asLogged(query) {
  const logged = new Map(Object.entries({ ...EVENTS, user: who("user") }).map(([name, shown]) => [shown, name]));
  return query.replace(/\S+/g, (word) => logged.get(word.toLowerCase()) ?? word);
}
/** @param {Logged} event */
export const happened = ({ type }) => EVENTS[type.split(".").at(-1) ?? ""] ?? type.replace(/^memory\./, "");
/** @param {string} at @param {string} actor */
export const stamp = (at, actor) => [when(at), who(actor)].filter(Boolean).join(" · ");
/** @param {Note} note */
export const named = ({ title, snippet }) => title || unmarked(snippet);
/** @param {Forgetting} forgetting */
export const whyForgotten = ({ reason, successor }) =>
  reason ? told(reason) : successor ? t("Replaced") : t("No reason was given");

/** @param {Note} note */
export function tags({ forgotten, kind, standing, pin, scope, stale }) {
  const other = forgotten ? t("forgotten") : { candidate: t("candidate"), journal: t("journal") }[kind];
  return [
    other ? tag(forgotten ? "forgotten" : kind, other) : tag(standing, STANDINGS[standing][0]),
    !forgotten && pin && (pin === "changed" ? tag("changed", t("changed")) : tag("pinned", t("pinned"))),
    scope !== "project" && tag("shared", scope === "user" ? t("every project") : t("team")),
    !forgotten && stale && tag("changed", t("stale")),
  ];
}

/** @param {Item} item @returns {Child[]} */
export function row(item) {
  switch (item.shape) {
    case "work": {
      const verdict = tag(item.verdict, VERDICTS[item.verdict][0]);
      return [el("span.excerpt", Object.values(item.parts)[0]), el("small", verdict, stamp(item.at, item.actor))];
    }
    case "turn":
      return [el("b", item.prompt.slice(0, 400)), excerpt(item.answer.slice(0, 400)), el("small", stamp(item.at, item.tool))];
    case "event": {
      const about = excerpt(item.note?.snippet ?? item.detail ?? item.path ?? "");
      return [about, el("small", tag("event", happened(item)), stamp(item.at, item.actor))];
    }
  }
  const { title, snippet, forgetting } = item;
  const text = [title && el("b", title), excerpt(snippet)];
  if (!forgetting) return [...text, el("small", ...tags(item), stamp(item.at, item.actor))];
  return [
    ...text,
    forgetting.successor && el("small.successor", `→ ${unmarked(forgetting.successor.snippet)}`),
    el("small", tag("forgotten", whyForgotten(forgetting)), stamp(forgetting.at, forgetting.actor)),
  ];
}
