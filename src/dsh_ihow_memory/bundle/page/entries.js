// What memory did: one line under an answer, and a tab for the whole chat.
import { Failure, withCode } from './answer.js'
import { Card } from './card.js'
import { h, React } from './react.js'
import { useRecap } from './recap.js'
import { t, useLanguage } from './words.js'

/** @typedef {import('./recap.js').Entry} Entry */

/** @type {(count: number, noun: string) => string} */
const some = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`

/** @type {Record<string, (count: number) => string>} In the order shown. */
const GROUPS = {
  handoff: () => 'Handoff',
  recalled: (count) => `Recalled ${some(count, 'note')}`,
  past: (count) => `Recalled ${some(count, 'past turn')}`,
  noted: (count) => `Saved ${some(count, 'note')}`,
  held: (count) => `${count} held for review`,
  brief: (count) => `Brief of ${some(count, 'note')}`,
}

/** @param {Entry} entry */
const groupOf = ({ kind, note }) => (kind === 'noted' && note?.waiting ? 'held' : kind)

/** @param {Entry[]} entries */
const groupsOf = (entries) =>
  Object.entries(GROUPS).flatMap(([name, label]) => {
    const members = entries.filter((entry) => groupOf(entry) === name)
    return members.length ? [{ name, label: t(label(members.length)), members }] : []
  })

/** @param {{ session: string, entries: Entry[] }} props One flat list, so that an approved card keeps its Undo. */
function Panel({ session, entries }) {
  const rows = groupsOf(entries).flatMap(({ name, label, members }) => [
    h('h5', { key: name, className: `ihm-${name}` }, label),
    ...members.map((entry) => h(Card, { key: entry.kind + entry.ref, session, entry })),
  ])
  return h('div', { className: 'ihm-panel' }, rows)
}

/** @param {{ sessionId: string, turn: { turn: number } }} props */
export function TurnLine({ sessionId: session, turn }) {
  useLanguage()
  const [isOpen, setOpen] = React.useState(false)
  const entries = useRecap(session, isOpen).entries?.filter((entry) => entry.turn === turn?.turn) ?? []
  if (!entries.length) return null
  const parts = groupsOf(entries).map(({ name, label }) => h('span', { className: `ihm-${name}` }, label))
  const line = h('button', { className: 'ihm-line', 'aria-expanded': isOpen, onClick: () => setOpen(!isOpen) }, ...parts)
  return h('div', { className: 'ihm ihm-turn' }, line, isOpen && h(Panel, { session, entries }))
}

/** @param {{ sessionId: string, useSession?: (pick: (session: any) => unknown) => unknown }} props */
export function Tab({ sessionId: session, useSession }) {
  useLanguage()
  const { entries, waiting, error } = useRecap(session, useSession?.((state) => state?.running))
  const turns = [...new Set(entries?.map((entry) => entry.turn))].map((turn) => [
    h('h4', { key: turn }, t(turn ? `Turn ${turn}` : 'In this session')),
    h(Panel, { key: `${session}${turn}`, session, entries: entries?.filter((entry) => entry.turn === turn) }),
  ])
  const about = turns.length ? 'What the model was given, and what was saved.' : 'Nothing has been recalled or saved yet.'
  return h(
    'div',
    { className: 'ihm ihm-tab' },
    h('h3', null, t('Memory in this chat')),
    error ? h(Failure, { error }) : entries && h('p', null, t(about)),
    !!waiting && h('p', { className: 'ihm-held' }, withCode(t(`${waiting} waiting for review: \`/memory review\``))),
    turns.flat(),
  )
}
