// Where the person is in the console. It is kept in the address, so Reload and Back return to it.

const START = { space: "", view: "live", query: "", offset: "0", order: "newest", author: "", standing: "", age: "", open: "" };
/** @typedef {typeof START} Place */
export const place = { ...START };

/** The printed link has the token in its fragment instead, which is taken out of the address at once. */
export function readAddress() {
  const fragment = location.hash.slice(1);
  const isToken = fragment && !fragment.includes("=");
  if (isToken) sessionStorage.setItem("token", fragment);
  moveTo({ ...START, ...(!isToken && Object.fromEntries(new URLSearchParams(fragment))) });
}

/** @param {Partial<Place>} change @param {boolean} [isStep] whether Back should return to the place before */
export function moveTo(change, isStep) {
  Object.assign(place, change);
  const changed = Object.entries(place).filter(([name, value]) => value !== START[/** @type {keyof Place} */ (name)]);
  history[isStep ? "pushState" : "replaceState"](null, "", changed.length ? `#${new URLSearchParams(changed)}` : "/");
}

/** The top of a view of this project, with no search or filter. @param {string} view */
export const topOf = (view) => ({ ...START, space: place.space, view });
