// The answer to /memory: Markdown with headings, lists, code spans and quotes, and nothing else. Stored text is
// only ever in a quote, which is shown as it is. DSH's renderer would make links and images of it.
import { h } from './react.js'
import { t, useLanguage } from './words.js'

/** @param {string} text */
export const withCode = (text) => text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h('code', { key: at }, part) : part))

/** @param {string} line */
const inWords = (line) => withCode(line.trim().split(' · ').map(t).join(' · '))

/** @param {string} text */
function markdown(text) {
  /** @type {any[]} */
  const blocks = []
  for (const [, quote, mark, line] of text.matchAll(/((?:^ *>.*\n?)+)|^(## |- )?(.+)/gm)) {
    if (quote) blocks.push(h('blockquote', null, quote.replace(/^ *> ?/gm, '').replace(/\n$/, '')))
    else if (mark === '- ') blocks.push(h('ul', null, h('li', null, inWords(line))))
    else blocks.push(h(mark ? 'h4' : 'p', null, inWords(line)))
  }
  return blocks
}

/** @param {{ error: string }} props As the Core words it: a code, then what to do. */
export function Failure({ error }) {
  const [, code, advice] = /** @type {string[]} */ (error.trim().match(/^(?:([a-z_]+): )?(.*)/s))
  return h('p', { className: 'ihm-failure', role: 'alert', title: code }, h('b', null, t('Failed: ')), t(advice))
}

/** @param {{ node: { args?: string, outcome?: { kind: string, text?: string } } }} props */
export function Answer({ node: { args, outcome } }) {
  useLanguage()
  const text = outcome?.text ?? '…'
  const head = h('header', null, `/memory ${args?.trim().split(/\s/)[0] ?? ''}`)
  const body = outcome?.kind === 'error' ? [h(Failure, { error: text })] : markdown(text)
  return h('section', { className: 'ihm ihm-answer' }, head, ...body)
}
