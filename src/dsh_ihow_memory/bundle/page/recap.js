// The page's calls, and the one copy of each chat's recap that all its views share.
import { React } from './react.js'

/**
 * @typedef {{ path: string, id: string, date: string, standing: string, title: string, pin: string, waiting: string,
 *   forgotten: boolean, scope: string, stale?: string }} Note
 * @typedef {{ turn: number, kind: string, ref: string, why: string, text: string, isChanged: boolean, note?: Note,
 *   seen?: string, shown: string, facts?: string[] }} Entry
 * @typedef {{ entries?: Entry[], waiting?: number, error?: string }} Recap
 */

/** @type {Map<string, Recap>} */
const recaps = new Map()
/** @type {Map<string, Promise<void>>} Not sent yet, so whoever asks meanwhile can share it. */
const queued = new Map()
/** @type {Set<() => void>} */
const views = new Set()
let latest = Promise.resolve()

/** @type {(name: 'recap' | 'act' | 'undo', body: object) => Promise<any>} Never throws: a failure has `error`. */
export const call = (name, body) =>
  fetch(new URL(name, import.meta.url), { method: 'POST', body: JSON.stringify(body) })
    .then((response) => response.json())
    .catch(() => ({ error: 'DSH did not answer. Reload the page.' }))

/** @param {string} session */
export function refresh(session) {
  const load = async () => {
    queued.delete(session)
    const recap = await call('recap', { session })
    recaps.set(session, { entries: recaps.get(session)?.entries, ...recap })
    for (const view of views) view()
  }
  if (!queued.has(session)) queued.set(session, (latest = latest.then(load)))
  return queued.get(session)
}

/** @param {() => void} view */
function subscribe(view) {
  views.add(view)
  return () => views.delete(view)
}

/** @type {(session: string, cause?: unknown) => Recap} Loads it again when `cause` changes. */
export function useRecap(session, cause) {
  React.useEffect(() => {
    const again = () => void refresh(session)
    again()
    addEventListener('focus', again) // a note may have been changed in the console or a terminal
    return () => removeEventListener('focus', again)
  }, [session, cause])
  return React.useSyncExternalStore(subscribe, () => recaps.get(session)) ?? {}
}
