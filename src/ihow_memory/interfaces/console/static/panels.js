// What the panel beside the list shows of the open item.
import { button, el } from "./dom.js";
import { exactly, markdown } from "./markdown.js";
import { STANDINGS, VERDICTS, happened, stamp, tags, unmarked, whyForgotten } from "./views.js";
import { t, told, when, who } from "./words.js";
/** @import { Child } from "./dom.js" */
/** @import { Logged, Note, Turn, Work } from "./views.js" */

/** @typedef {{ title: string, body: string, keywords: string, metadata: string }} NoteText */
/** @typedef {Record<"body" | "reason" | "digest" | "outdatedCopy", string>
 *   & { note: Note, texts: NoteText[], replaces: Note[], versions: Note[] }} Review */
/** @typedef {(note: Note) => unknown} Opener */

/** @param {[string, Child][]} pairs */
const facts = (...pairs) => el("dl", ...pairs.flatMap(([name, value]) => (value ? [el("dt", name), el("dd", value)] : [])));
/** @param {string} heading @param {Child[]} children */
const section = (heading, ...children) => el("section", el("h3.label", heading), ...children);
/** @param {Note} note @param {Opener} open */
const link = (note, open) => button(unmarked(note.snippet), () => open(note), "", "link");

/** @param {Note} note @param {string} reason */
function whyHeld({ waiting, pin }, reason) {
  const danger = reason && `${told(`it ${reason}`)}${t(". ")}`;
  if (waiting === "flagged") return danger + STANDINGS.flagged[1];
  if (waiting === "candidate") return danger + t("A candidate: proposed, and not in memory yet.");
  return pin === "contested"
    ? t("Another program forgot this pinned note. It stays pinned until you decide: approve to keep it.")
    : t("Changed since it was pinned. It is not recalled until you approve it.");
}

/** The buttons follow the text, so that nobody approves what they have not scrolled past.
 * @param {Review} review @param {boolean} isExact @param {Child[]} buttons @param {Opener} open */
export function notePanel({ note, texts, reason, replaces, versions, outdatedCopy }, isExact, buttons, open) {
  const { forgetting } = note;
  const gone = forgetting && t("Forgotten on {} by {}.", when(forgetting.at), who(forgetting.actor));
  const others = versions.filter(({ id }) => id !== forgetting?.successor?.id);
  return [
    el("p", ...tags(note)),
    note.waiting && el("p.notice.flagged", whyHeld(note, reason)),
    !note.forgotten && note.stale && el("p.notice.changed", t("It may be outdated: {}", told(note.stale))),
    outdatedCopy && el("p.notice.changed", t("The team's copy, {}, has other text. To update it: {}", outdatedCopy, `dsh-ihow-memory share ${note.id.slice(1)}`)),
    forgetting && el("p.notice", el("b", whyForgotten(forgetting)), el("br"), gone),
    texts.length > 1 && el("p.notice", t("Its file holds {} notes. Approving covers them all.", texts.length)),
    ...texts.flatMap(({ title, body, keywords, metadata }) => [
      title && el("h2", title),
      isExact || note.waiting ? exactly(body) : markdown(body),
      keywords && el("p.aside", t("Keywords: {}", keywords)),
      ...metadata.split("\n").map((field) => field && el("p.aside", t("Metadata: {}", field))),
    ]),
    ...replaces.map(({ pin, snippet }) =>
      el("p.notice", pin ? t("Approving it retires a pinned note: {}", snippet) : t("Approving it retires: {}", snippet)),
    ),
    el("div.actions", ...buttons),
    forgetting?.successor && section(t("Replaced by"), link(forgetting.successor, open)),
    others.length && section(t("Other versions"), ...others.map((each) => el("p.version", ...tags(each), link(each, open)))),
    facts([t("Standing"), STANDINGS[note.standing][1]], [t("Saved"), stamp(note.at, note.actor)], [t("Id"), note.id], [t("File"), note.path]),
  ];
}

/** @param {Logged[]} events */
export const story = (events) =>
  section(t("What happened to it"), el("ol.story", ...events.map((event) => {
    const reason = event.type.endsWith("forgotten") && !event.detail?.includes("memory/") && event.detail;
    return el("li", el("span", happened(event), reason && ` (${told(reason)})`), el("small", stamp(event.at, event.actor)));
  })));

/** @param {Logged} event @param {Opener} open */
export const eventPanel = (event, open) => [
  el("p", el("span.tag", happened(event))),
  event.note && link(event.note, open),
  facts([t("When"), when(event.at)], [t("By"), who(event.actor)], [t("Detail"), event.detail], [t("File"), event.path], [t("Id"), event.id]),
];

/** @param {Work} work @param {Child} action */
export const workPanel = ({ verdict, reason, parts, at, actor, folder }, action) => [
  el(`div.notice.${verdict}`, el("b", VERDICTS[verdict][0]), el("p", told(reason), t(". "), VERDICTS[verdict][1])),
  ...Object.entries(parts).map(([name, text]) => section(told(name), markdown(text))),
  el("div.actions", action),
  facts([t("Standing"), t("The session's own account, unverified.")], [t("Saved"), stamp(at, actor)], [t("Folder"), folder]),
];

/** @param {Turn} turn */
export const turnPanel = ({ prompt, answer, failures, files, branch, at, tool, key }) => [
  prompt && section(t("Asked"), exactly(prompt)),
  answer && section(t("Answered"), markdown(answer)),
  ...failures.map(({ command, output }) => section(t("Failed"), el("pre", el("code", `$ ${command}\n${output}`)))),
  facts([t("When"), stamp(at, tool)], [t("Branch"), branch], [t("Files"), files.join(", ")], [t("Id"), `#${key.slice(0, 8)}`]),
];
