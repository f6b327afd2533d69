// What the person asks for runs one step at a time, so a quick key acts on what the key before led to.
import { said } from "./server.js";
import { toast } from "./toast.js";

const SETTLING_MS = 500;
/** @type {Promise<unknown>} */
let last = Promise.resolve();
let unfinished = 0;

/** @param {number} more */
const count = (more) => (document.body.ariaBusy = String((unfinished += more) > 0));
export const isIdle = () => !unfinished;
/** Resolves once every step so far, and each that those added, has run. @returns {Promise<unknown>} */
export const settled = () => (unfinished ? last.then(settled) : last);

/** @param {() => unknown} work */
export function step(work) {
  count(1);
  last = last.then(work).catch((error) => toast(said(error))).finally(() => count(-1));
}

// The second click of a double click would land on the next note's button, unread.
document.addEventListener("click", (event) => {
  if (!event.detail || !(event.target instanceof Element) || !event.target.closest(".actions button, .once")) return;
  if (event.detail > 1) return event.stopPropagation();
  document.body.classList.add("settling");
  void settled().then(() => setTimeout(() => document.body.classList.remove("settling"), SETTLING_MS));
}, { capture: true });
