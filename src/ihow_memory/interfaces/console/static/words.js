// The page's language. Its texts are written in English, and zh.json has each in Chinese.

export const language = localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
/** @type {Record<"page" | "server", Record<string, string>>} */
const { page, server } = language === "zh" ? await (await fetch("zh.json")).json() : { page: {}, server: {} };
const locale = navigator.language.startsWith(language) ? navigator.language : language;
const DATE = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });

/** @param {string} text @param {(string | number)[]} values one for each `{}` */
const filled = (text, values) => text.replaceAll("{}", () => values.shift()?.toLocaleString() ?? "");

/** @param {string} text @param {(string | number)[]} values */
export const t = (text, ...values) => filled(page[text] ?? text, values);

/** What the server said, translated clause by clause as far as it is known. @param {string} text */
export function told(text) {
  const clauses = text.split("; ").map(translated).join(t("; "));
  return clauses.replace(/^[a-z]+(?=[ ,]|$)/, (word) => word[0].toUpperCase() + word.slice(1));
}

/** @param {string} clause @returns {string} */
function translated(clause) {
  for (const [english, chinese] of Object.entries(server)) {
    const match = clause.match(`^${english.replace(/[.()]/g, "\\$&").replaceAll("{}", "(.*)")}$`);
    if (match) return filled(chinese, english.startsWith("{},") ? [translated(match[1])] : match.slice(1));
  }
  return clause;
}

/** @param {string} at */
export const when = (at) => (Date.parse(at) ? DATE.format(new Date(at)) : at);
/** @param {string} actor */
export const who = (actor) => (actor === "user" ? t("you") : actor);
