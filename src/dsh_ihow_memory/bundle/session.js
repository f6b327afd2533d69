// One DSH session: its events, gathered into the host-neutral calls that the Core takes.
import { textIn, within } from './core.js'

const PROMPT_MS = 4000
const MID_TURN_MS = 1200
const SAVE_MS = 15_000
const QUEUE_MS = 300 // by then the Core has the last save's words, and only git is left
const [FAILURES, OUTPUT_CHARS] = [20, 10_000] // well over what the Core keeps, since it redacts before it cuts
const MAX_INJECTED = 12_000 // the Core's limit in code points, as UTF-16 units

/**
 * @typedef {{ type: string, text?: string }} Block
 * @typedef {{ content: Block[], source?: { kind: string, rpcId?: string } }} Message
 * @typedef {{ cwd?: string, origin?: string, parentSession?: string, version: number }} Header
 * @typedef {{ id: string, header: Header }} HostSession
 * @typedef {{ prompt: string, answer: string, toolCalls: number, todos?: object[], isFromPerson: boolean }} Turn
 */

/** @param {Block[]} blocks */
const textOf = (blocks) =>
  blocks
    .filter((block) => block.type === 'text')
    .map((block) => block.text)
    .join('\n\n')

/**
 * A command that failed, which DSH does not count as a tool's error.
 * @param {any} given The tool's arguments.
 * @param {any} value Its result.
 */
function failureOf({ command }, value) {
  if (typeof command !== 'string' || !(value?.exitCode || value?.timedOut)) return undefined
  return { command, output: [value.stdout?.text, value.stderr?.text].filter(Boolean).join('\n').slice(-OUTPUT_CHARS) }
}

export class Session {
  #core
  #report
  /** @type {Turn | undefined} */
  #turn
  /** @type {Map<string, string>} The file that each pending write or edit names. */
  #edits = new Map()
  /** @type {string[]} Written since the last save. Subagents add to their parent's, between its turns too. */
  #files
  /** @type {{ command: string, output: string }[]} Since the last save, and shared in the same way. */
  #failures
  #branchedFrom
  /** @type {number[]} */
  #missedTurns = []
  /** @type {Promise<unknown> | undefined} Set from a compaction until the next step has heard of it. */
  #compaction
  #isCompacted = false // until the Core has answered a prompt that says so
  /** @type {Promise<unknown>} Saves run in order, and no turn waits for them. */
  #saves = Promise.resolve()
  #turnNumber = 0
  #isSlow = false // the Core has missed a deadline in this turn, so no more of its tool calls wait
  isResumed = false

  /**
   * @param {HostSession} session
   * @param {Session | undefined} parent
   * @param {import('./core.js').Core} core
   * @param {(problem: unknown) => void} report
   */
  constructor({ id, header }, parent, core, report) {
    this.#core = core
    this.#report = report
    // A subagent's task looks like a user's message, but no user typed it.
    this.isSubagent = header.origin === 'subagent'
    this.#files = this.isSubagent && parent ? parent.#files : [] // a user's branch of a chat has a parent too
    this.#failures = this.isSubagent && parent ? parent.#failures : []
    this.#branchedFrom = header.parentSession
    this.caller = { session: id, workspace: header.cwd }
  }

  /** What the user has typed in the turn under way. */
  get typed() {
    return this.#turn?.prompt ?? ''
  }

  /** Settles when the turns that have ended are saved. */
  get saved() {
    return this.#saves
  }

  start() {
    if (!this.isSubagent) this.#tell('host.session_start', {})
  }

  /**
   * @param {Message[]} messages
   * @param {number} turn
   * @param {number} step
   * @returns {Promise<string>} The text to put before the model, if any.
   */
  async beforeStep(messages, turn, step) {
    if (this.isSubagent) return ''
    const prompts = messages.filter((message) => message.source?.kind === 'user')
    const typed = textOf(prompts.flatMap((message) => message.content))
    this.#isSlow &&= step > 1
    this.#turnNumber = turn
    if (step === 1 || !this.#turn) this.#turn = { prompt: '', answer: '', toolCalls: 0, isFromPerson: true }
    // Only a prompt from the web chat has this id. On the other profiles, a program may have sent it.
    this.#turn.isFromPerson &&= prompts.every((message) => message.source?.rpcId)
    this.#turn.prompt = [this.#turn.prompt, typed].filter(Boolean).join('\n\n')
    const compaction = this.#compaction
    if (!compaction && !(step === 1 && typed)) return ''
    this.#compaction = undefined
    await compaction
    const args = {
      text: step === 1 ? typed : '',
      turn,
      resumed: this.isResumed,
      compacted: this.#isCompacted,
      missedTurns: this.#missedTurns,
      parent: this.#branchedFrom,
    }
    try {
      const text = textIn(await this.#core.call('host.prompt', args, this.caller, PROMPT_MS), MAX_INJECTED)
      this.#missedTurns = []
      this.#isCompacted = false
      return text
    } catch (error) {
      this.#missedTurns = [...this.#missedTurns.slice(-20), turn]
      return this.#giveUp(error)
    }
  }

  /**
   * @param {{ name: string, arguments: any }} exec
   * @param {{ value?: any }} result
   * @returns {Promise<string>} What memory knows of the file that a tool used, or of a command's failure.
   */
  async afterTool({ name, arguments: given }, { value }) {
    const path = ['read', 'edit', 'write'].includes(name) ? (value?.path ?? given.file_path) : undefined
    const output = failureOf(given, value)?.output
    if (this.isSubagent || this.#isSlow || !(typeof path === 'string' || output)) return ''
    const answer = this.#core.call('host.tool_result', { turn: this.#turnNumber, path, output }, this.caller, PROMPT_MS)
    return within(answer, MID_TURN_MS).then((text) => textIn(text, MAX_INJECTED), (error) => this.#giveUp(error))
  }

  /** @param {unknown} error */
  #giveUp(error) {
    this.#isSlow = true
    this.#report(error)
    return ''
  }

  /** @param {{ type: string, data: any }} event */
  compacted({ type, data }) {
    if (this.isSubagent) return
    const facts = { event: type, eventCount: data.shadowedSeqs?.length }
    this.#isCompacted = true
    this.#compaction = this.#tell('host.compacted', facts, PROMPT_MS / 2)
  }

  /** @param {{ type: string, data: any }} event */
  hear({ type, data }) {
    if (type === 'tool/call' && ['write', 'edit'].includes(data.name)) this.#edits.set(data.callId, data.arguments)
    if (type === 'tool/result') {
      const { callId } = data.message.source
      const edit = this.#edits.get(callId)
      this.#edits.delete(callId)
      if (edit && !data.error) this.#files.push(data.meta?.path ?? JSON.parse(edit).file_path)
    }
    const turn = this.#turn
    if (!turn) return
    if (type === 'assistant/message') turn.answer = textOf(data.message.content) || turn.answer
    else if (type === 'todo/write') turn.todos = data.todos
    else if (type === 'tool/call' && !data.name.startsWith('mcp__ihow-memory__')) turn.toolCalls++
    else if (type === 'turn/end') this.#save('host.turn_end', { turn: this.#takeTurn(data.reason.kind), number: this.#turnNumber })
  }

  /**
   * @param {{ arguments: any }} exec
   * @param {{ value?: any }} result
   */
  ran(exec, { value }) {
    const failure = failureOf(exec.arguments, value)
    if (failure) this.#failures.push(failure)
    this.#failures.splice(0, this.#failures.length - FAILURES)
  }

  /** @param {string} event */
  end(event) {
    if (this.isSubagent) return undefined
    const turn = this.#turn || this.#files.length ? this.#takeTurn('interrupted') : undefined
    return Promise.all([this.#compaction, this.#save('host.session_end', { event, turn })])
  }

  /** @param {string} outcome */
  #takeTurn(outcome) {
    const turn = { ...this.#turn, files: this.#files.splice(0), failures: this.#failures.splice(0), outcome }
    this.#turn = undefined
    return turn
  }

  /**
   * @param {string} name
   * @param {object} args
   */
  #save(name, args) {
    const send = () => this.#tell(name, args)
    this.#saves = within(this.#saves, QUEUE_MS).then(send, send)
    return this.#saves
  }

  /**
   * @param {string} name
   * @param {object} args
   */
  #tell(name, args, ms = SAVE_MS) {
    return this.#core.call(name, args, this.caller, ms).catch(this.#report)
  }
}
