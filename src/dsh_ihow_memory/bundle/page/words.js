// The page speaks DSH's language. The Core's lines arrive in English, so each is looked up by its wording.
import { CHINESE } from './chinese.js'
import { React } from './react.js'

const isChinese = () => document.documentElement.lang.startsWith('zh')

const PHRASES = Object.entries(CHINESE).map(([english, chinese]) => {
  const pattern = english.replace(/[.*+?^$()|[\]\\]/g, '\\$&').replaceAll('\\(s\\)', 's?').replaceAll('{}', '(.*?)')
  return { pattern: new RegExp(`^${pattern}$`), chinese }
})

/** @param {string} text Our own wording, never a note's. It stays as it is if there is no translation. */
export function t(text) {
  const phrase = isChinese() && PHRASES.find(({ pattern }) => pattern.test(text))
  return phrase ? text.replace(phrase.pattern, phrase.chinese) : text
}

/** @param {() => void} changed */
function watch(changed) {
  const observer = new MutationObserver(changed)
  observer.observe(document.documentElement, { attributeFilter: ['lang'] })
  return () => observer.disconnect()
}

/** Draws a view again when DSH's language changes. */
export const useLanguage = () => React.useSyncExternalStore(watch, isChinese)
