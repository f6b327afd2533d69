// What notes, events and handoffs look like. Stored text reaches the page only through `el`, as text nodes.

/** @typedef {{ title: string, body: string, keywords: string, metadata: string }} NoteText */
/** @typedef {Record<"id" | "at" | "actor" | "path" | "title" | "snippet" | "standing" | "kind" | "pin"
 *   | "waiting", string> & { forgotten: boolean }} Note */
/** @typedef {{ note: Note, texts: NoteText[], reason: string, replaces: Note[], digest: string }} Review */
/** @typedef {Record<"id" | "at" | "actor" | "type", string>
 *   & { path?: string, detail?: string, note?: string }} Logged */
/** @typedef {Record<"id" | "at" | "actor" | "folder" | "verdict" | "reason", string>
 *   & { parts: Record<string, string> }} Handoff */
/** @typedef {Note | Logged | Handoff} Item */
/** @typedef {Node | string | false | undefined} Child */

/** Each view's name, and what it says when it is empty. @type {Record<string, [string, string]>} */
export const VIEWS = {
  live: ["Notes", "Nothing is remembered yet.\nAsk the agent to remember something, or use the add command."],
  review: ["To review", "Nothing is waiting for you.\nFlagged notes and candidates are held here."],
  pinned: ["Pinned", "Nothing is pinned.\nA pinned note opens every session."],
  journal: ["Journal", "The journal is empty.\nIts entries can be searched, and are never recalled."],
  forgotten: ["Forgotten", "Nothing has been forgotten.\nWhat you forget can be restored from here."],
  handoffs: ["Handoffs", "There is no saved work.\nA session saves its own after each turn."],
  audit: ["Audit trail", "Nothing has happened yet."],
};
/** @type {Record<string, string>} */
const STANDINGS = {
  reviewed: "A person wrote or approved it.",
  stated: "You typed these words in a session.",
  verified: "An agent saved it at a known commit. No person has checked it.",
  unverified: "No person has checked it.",
  flagged: "It is never recalled until you approve it.",
};
// Whatever draws nothing, except line breaks, tabs, and the marks that emoji are built with.
const UNSEEN = /(?![\t\n\r]|(?<=\p{Emoji})\ufe0f|(?<=\p{ExtPict}.?)\u200d)[\p{Cc}\p{DI}]/gu;
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** A model reads invisible characters, so the person who approves them must too. @param {string} text */
const revealed = (text) =>
  text
    .replace(/[\u{e0020}-\u{e007e}]+/gu, (run) => {
      const letters = Array.from(run, (tag) => String.fromCodePoint(Number(tag.codePointAt(0)) - 0xe0000));
      return `⟨hidden: ${letters.join("")}⟩`;
    })
    .replace(UNSEEN, (mark) => `⟨U+${mark.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`);

/** @param {Child[]} children */
export const nodes = (children) =>
  children.flatMap((c) => (c ? (typeof c === "string" ? revealed(c) : c) : []));

/** @param {string} name a tag and its classes, as `p.text` @param {Child[]} children */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...nodes(children));
  return element;
}

/** @param {string} at */
const when = (at) => (Date.parse(at) ? DATE.format(new Date(at)) : at);
/** @param {string} word */
const tag = (word) => el(`span.tag.${word}`, word);
/** @param {Logged} event */
const happened = (event) => event.type.replace(/^memory\./, "").replace(/[._]/g, " ");
/** @param {Record<string, string | undefined>} pairs */
function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value);
  return el("dl", ...known.flatMap(([name, value]) => [el("dt", name), el("dd", value)]));
}

/** @param {Note} note */
function tags(note) {
  const standing = note.kind === "candidate" || note.kind === "journal" ? note.kind : note.standing;
  return [note.forgotten ? "forgotten" : standing, note.pin.replace("contested", "pinned")].filter(Boolean).map(tag);
}

/** @param {Item} item @returns {Child[]} */
export function row(item) {
  const stamp = [when(item.at), item.actor].filter(Boolean).join(" · ");
  if ("verdict" in item) {
    return [el("span.excerpt", Object.values(item.parts)[0]), el("small", tag(item.verdict), stamp)];
  }
  if ("type" in item) {
    return [el("span.excerpt", item.note ?? item.detail), el("small", el("span.tag", happened(item)), stamp)];
  }
  const { title, snippet } = item;
  const rest = snippet.startsWith(title) ? snippet.slice(title.length) : snippet;
  return [title && el("b", title), el("span.excerpt", rest), el("small", ...tags(item), stamp)];
}

/** @param {Note} note @param {string} reason */
function whyHeld({ waiting, pin }, reason) {
  if (waiting === "flagged") return `Flagged${reason && `: it ${reason}`}. ${STANDINGS.flagged}`;
  if (waiting === "candidate")
    return `A candidate: proposed, and not in memory yet.${reason && ` Take care: it ${reason}.`}`;
  return pin === "contested"
    ? "Another program forgot this pinned note. It stays pinned until you decide: approve to keep it."
    : "Changed since it was pinned. It is not recalled until you approve it.";
}

/** The buttons follow the text, so that nobody approves what they have not scrolled past.
 * @param {Review} review @param {Child[]} buttons */
export const noteDetail = ({ note, texts, reason, replaces }, buttons) => [
  el("p", ...tags(note)),
  note.waiting && el("p.notice.flagged", whyHeld(note, reason)),
  texts.length > 1 && el("p.notice", `Its file holds ${texts.length} notes. Approving covers them all.`),
  ...texts.flatMap(({ title, body, keywords, metadata }) => [
    title && el("h2", title),
    el("p.text", body),
    keywords && el("p", el("small", `Keywords: ${keywords}`)),
    ...metadata.split("\n").map((field) => field && el("p", el("small", `Metadata: ${field}`))),
  ]),
  ...replaces.map((old) => el("p.notice", `Approving it retires${old.pin && " a pinned note"}: ${old.snippet}`)),
  el("div.actions", ...buttons),
  facts({
    Standing: STANDINGS[note.standing],
    Saved: when(note.at),
    By: note.actor,
    Id: note.id,
    File: note.path,
  }),
];

/** @param {Logged} event @param {Child} link */
export const eventDetail = (event, link) => [
  el("p", el("span.tag", happened(event))),
  event.note && el("p.text", event.note),
  link,
  facts({ When: when(event.at), By: event.actor, Detail: event.detail, File: event.path, Event: event.id }),
];

/** @param {Handoff} work */
export const handoffDetail = (work) => [
  el(`p.notice.${work.verdict}`, `${work.verdict}: ${work.reason}`),
  ...Object.entries(work.parts).map(([name, text]) => el("div", el("small", name), el("p.text", text))),
  facts({
    Standing: "The session's own account, unverified.",
    Saved: when(work.at),
    By: work.actor,
    In: work.folder,
  }),
];
