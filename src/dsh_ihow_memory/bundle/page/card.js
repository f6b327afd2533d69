// One note, handoff or past turn, with why it is there and what a person can do about it.
import { Failure, withCode } from './answer.js'
import { h, React } from './react.js'
import { call, refresh } from './recap.js'
import { t } from './words.js'

const LONG = 2000 // too long to pin, so scrolling hides nothing that a click would approve

/** @type {Record<string, string[]>} Each action's button, and what is said once it is done. */
const ACTIONS = {
  approve: ['Approve', 'Approved.'],
  pin: ['Pin', 'Pinned: every new chat opens with it.'],
  unpin: ['Unpin', 'Unpinned.'],
  edit: ['Save', 'Edited.'],
  forget: ['Forget', 'Forgotten.'],
  remember: ['Restore', 'Restored.'],
}

/** @param {HTMLTextAreaElement | null} box */
const toEnd = (box) => box?.setSelectionRange(box.value.length, box.value.length)

/** @param {{ session: string, entry: import('./recap.js').Entry }} props */
export function Card({ session, entry }) {
  const { note, seen, shown } = entry
  const [draft, setDraft] = React.useState() // with the digest of the text that it began from
  const [{ isBusy, said, undo, error }, setLast] = React.useState({})

  /** @type {(name: 'act' | 'undo', body: object, done?: string) => Promise<void>} */
  const send = async (name, body, done) => {
    if (isBusy) return
    setLast({ isBusy: true, said, undo })
    const result = await call(name, { session, ...body })
    await refresh(session)
    setLast({ said: done, undo: result.undo, error: result.error })
    if (!result.error) setDraft(undefined)
  }
  /** @param {string} action */
  const act = (action) => send('act', { action, ref: note?.path, seen, ...draft }, ACTIONS[action][1])
  /** @type {(label: string, run: () => void, kind?: string) => unknown} */
  const button = (label, run, kind = '') => {
    // The second click of a double click would land on whichever button came next.
    const onClick = (/** @type {MouseEvent} */ event) => event.detail < 2 && run()
    return h('button', { className: kind && `ihm-${kind}`, 'aria-disabled': isBusy, onClick }, t(label))
  }
  /** @param {string} action */
  const offer = (action) => button(ACTIONS[action][0], () => act(action), action)
  const cancel = () => setDraft(undefined)

  function buttons() {
    if (!note) return []
    if (draft) return [button('Cancel', cancel), offer('edit')]
    if (note.forgotten) return undo ? [] : [offer('remember')]
    if (note.waiting) return [offer('approve'), offer('forget')]
    const edit = note.scope !== 'team' && button('Edit', () => setDraft({ text: entry.text, seen })) // that is git's
    return [offer(note.pin ? 'unpin' : 'pin'), edit, offer('forget')]
  }

  const editor = draft && {
    'aria-label': t('Edit'),
    autoFocus: true,
    value: draft.text,
    ref: toEnd,
    onChange: (/** @type {any} */ { target }) => setDraft({ ...draft, text: target.value }),
    onKeyDown(/** @type {any} */ event) {
      if (event.nativeEvent.isComposing) return
      if (event.key === 'Escape') cancel()
      if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) act('edit')
    },
  }
  const text = note?.waiting ? shown : withCode(shown || t('(since removed)'))
  const isLong = note && !note.waiting && entry.text.length > LONG
  const state = note?.forgotten ? 'forgotten' : note?.waiting || (note?.pin ? 'pinned' : note?.standing)
  const about = new Set([entry.why, entry.isChanged && 'changed since', state, note?.scope === 'user' && 'every project', note?.date, note?.id])
  return h(
    'article',
    { className: 'ihm-card', 'data-state': note?.forgotten ? 'forgotten' : note?.waiting ? 'held' : entry.kind },
    editor ? h('textarea', editor) : h('div', { className: isLong ? 'ihm-text ihm-long' : 'ihm-text' }, text),
    ...(entry.facts ?? []).map((fact) => h('p', { className: fact.startsWith('Take care') ? 'ihm-held' : 'ihm-fact' }, t(fact))),
    note?.stale && h('p', { className: 'ihm-held' }, t(`Stale: ${note.stale}.`)),
    h('footer', null, h('span', null, [...about].flatMap((part) => (part ? t(part) : [])).join(' · ')), ...buttons()),
    error && h(Failure, { error }),
    undo && h('p', { role: 'status' }, t(said), button('Undo', () => send('undo', { token: undo }))),
  )
}
