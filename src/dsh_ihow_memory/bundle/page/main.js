// Puts memory into DSH's page. Each part is left out where its slot is missing or of another kind.
import { Answer } from './answer.js'
import { Tab, TurnLine } from './entries.js'
import { adopt, h, React } from './react.js'
import { refresh } from './recap.js'
import { t } from './words.js'

/**
 * @param {any} ctx DSH's context for a browser plugin.
 * @param {any} react
 */
export function mount(ctx, react) {
  if (!react.useSyncExternalStore) return
  adopt(react)

  /** A chat with no turn shows no rows, so there the last answer goes above the input box. */
  function FirstAnswer(/** @type {{ sessionId: string, session?: { blank: boolean } }} */ { sessionId, session }) {
    const [last, setLast] = React.useState()
    const hear = (/** @type {string} */ id, /** @type {string} */ name, /** @type {object} */ outcome) =>
      void setLast(name === 'memory' ? { id, outcome } : undefined)
    React.useEffect(() => ctx.on('command/executed', hear), [])
    return session?.blank && last?.id === sessionId && h('div', { className: 'ihm-first' }, h(Answer, { node: last }))
  }

  ctx.effect(() => {
    const href = new URL('style.css', import.meta.url).href
    const link = document.head.appendChild(Object.assign(document.createElement('link'), { rel: 'stylesheet', href }))
    return () => link.remove()
  })
  ctx.on('command/executed', (/** @type {string} */ session) => void refresh(session))
  ctx.inject(['slots'], (/** @type {any} */ { slots }) => {
    /** @type {(name: string, kind: string, options: object, View: Function) => void} */
    const put = (name, kind, options, View) =>
      slots.inject?.(name, () => (slots.spec?.(name)?.kind === kind ? slots.register({ name, ...options }, View) : () => {}))
    const id = 'ihow-memory'
    put('conversation.chat.turnTail', 'list', { id, order: 90 }, TurnLine)
    put('conversation.chat.commandview', 'keyed', { key: 'memory' }, Answer)
    put('conversation.input.dock', 'list', { id }, FirstAnswer)
    put('conversation.view', 'list', { id, order: 90, label: () => t('Memory') }, Tab)
  })
}
