// The Core as a child process, spoken to in MCP. It is restarted when it dies or hangs.
import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'

const LAUNCHER = fileURLToPath(new URL('../launcher.py', import.meta.url))
const SLOW_START_MS = 8000 // calls made this soon after a start may wait out the rest of it
const GIVE_UP_START_MS = 30_000
const PING_MS = 3000
const DRAIN_MS = 800
const STARVED_DRAIN_MS = 3500 // DSH cuts a shutdown off at 5 s
const HEALTHY_MS = 30_000
const MAX_BACKOFF_MS = 60_000
const NONSENSE = 'memory_unavailable: the Core answered nonsense. Run `dsh-ihow-memory doctor`.'

/**
 * @typedef {{ session: string, workspace?: string, typed?: string }} Caller
 * @typedef {{ resolve: (result: any) => void, reject: (error: Error) => void }} Waiter
 */

/**
 * @template T
 * @param {Promise<T>} promise
 * @param {number} ms
 * @returns {Promise<T>}
 */
export function within(promise, ms) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`memory_timeout: no answer in ${Math.round(ms)} ms.`)), ms)
    promise.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}

/**
 * The text in a host call's answer.
 * @param {string} answer
 */
export function textIn(answer, limit = Infinity) {
  try {
    const { text } = JSON.parse(answer)
    if (typeof text === 'string' && text.length <= limit) return text
  } catch {
    // Not even an object.
  }
  throw new Error(NONSENSE)
}

/** One run of the Core. */
class Connection {
  /** @type {Map<number, Waiter>} */
  #waiting = new Map()
  #nextId = 1
  #lastWords = ''
  /** @type {Error | undefined} */
  failure
  startedAt = Date.now()
  isReady = false

  /**
   * @param {string} python
   * @param {NodeJS.ProcessEnv} env
   * @param {(failure: Error) => void} onEnd
   */
  constructor(python, env, onEnd) {
    // Its own process group: a terminal's Ctrl-C must not end it before the last writes drain.
    const detached = process.platform !== 'win32' // there it would open a console window
    this.child = spawn(python, ['-I', LAUNCHER, 'serve', '--host'], { env, detached, windowsHide: true })
    /** @param {string} cause */
    const end = (cause) => {
      if (this.failure) return
      this.failure = new Error(`memory_unavailable: ${cause}`)
      for (const waiter of this.#waiting.values()) waiter.reject(this.failure)
      onEnd(this.failure)
    }
    this.child.on('error', (error) => end(`${error.message}. Run \`dsh-ihow-memory doctor\`.`))
    this.child.on('close', (code, signal) => end(this.#lastWords || `the Core ended (${signal ?? code}).`))
    this.child.stdin.on('error', () => {}) // 'close' reports it
    createInterface(this.child.stdout).on('line', (line) => this.#hear(line))
    createInterface(this.child.stderr).on('line', (line) => {
      if (line.trim() && !this.isReady) this.#lastWords = line.slice(0, 600)
    })
    const clientInfo = { name: 'dsh-ihow-memory', version: '1' }
    const hello = this.request('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo })
    this.ready = within(hello, GIVE_UP_START_MS).then(() => {
      this.#send({ method: 'notifications/initialized' })
      this.isReady = true
    })
    this.ready.catch(() => this.kill())
  }

  /**
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal]
   * @returns {Promise<any>}
   */
  request(method, params, signal) {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure
      signal?.throwIfAborted()
      const id = this.#nextId++
      signal?.addEventListener('abort', () => {
        if (!this.#waiting.delete(id)) return
        this.#send({ method: 'notifications/cancelled', params: { requestId: id } })
        reject(signal.reason)
      })
      this.#waiting.set(id, { resolve, reject })
      this.#send({ id, method, params })
    })
  }

  /** Slow is not hung: one workspace may be waiting for a lock while the others are served. */
  killIfHung() {
    within(this.request('ping', {}), PING_MS).catch(() => this.kill())
  }

  kill() {
    const { pid, exitCode, signalCode } = this.child
    if (!pid || exitCode !== null || signalCode) return // its id may be another process's by now
    try {
      process.kill(process.platform === 'win32' ? pid : -pid, 'SIGKILL') // the group, with any git in it
    } catch {
      // It has just ended.
    }
  }

  /** @param {object} message */
  #send(message) {
    // Half of a surrogate pair would make the whole line unreadable.
    const line = JSON.stringify({ jsonrpc: '2.0', ...message }, (_, value) =>
      typeof value === 'string' ? value.toWellFormed() : value,
    )
    this.child.stdin.write(`${line}\n`)
  }

  /** @param {string} line */
  #hear(line) {
    try {
      const { id, result, error } = JSON.parse(line)
      const waiter = this.#waiting.get(id)
      this.#waiting.delete(id)
      if (result) waiter?.resolve(result)
      else waiter?.reject(new Error(error?.message ? `memory_unavailable: ${error.message}` : NONSENSE))
    } catch {
      // Not protocol. If it stood for an answer, that call times out.
    }
  }
}

export class Core {
  #python
  #env
  #report
  #connection
  #failures = 0
  #isClosed = false
  /** @type {NodeJS.Timeout | undefined} */
  #restart
  #killOnExit = () => this.#connection.kill()

  /**
   * @param {string} python
   * @param {NodeJS.ProcessEnv} env
   * @param {(problem: Error) => void} report
   */
  constructor(python, env, report) {
    this.#python = python
    this.#env = env
    this.#report = report
    this.#connection = this.#start()
    process.on('exit', this.#killOnExit)
  }

  /**
   * A tool or a host call. Throws with the Core's own message if it fails.
   * @param {string} name
   * @param {object} args
   * @param {Caller} caller
   * @param {number} ms
   * @param {AbortSignal} [signal] Tells the Core to save nothing that it has not begun to.
   * @returns {Promise<string>}
   */
  async call(name, args, caller, ms, signal) {
    if (this.#connection.failure && this.#failures <= 1 && !this.#isClosed) this.#connection = this.#start()
    const connection = this.#connection
    const startMs = connection.isReady ? 0 : connection.startedAt + SLOW_START_MS - Date.now()
    const params = { name, arguments: args, _meta: { 'ihow-memory/caller': caller } }
    await within(connection.ready, Math.max(ms, startMs))
    const watch = setInterval(() => connection.killIfHung(), PING_MS)
    const answer = connection.request('tools/call', params, signal)
    const result = await within(answer, ms).finally(() => clearInterval(watch))
    const text = result.content?.[0]?.text
    if (typeof text !== 'string') throw new Error(NONSENSE)
    if (result.isError) throw new Error(text)
    return text
  }

  /**
   * Closing stdin cancels calls in flight, so the last writes are awaited first. A Core that shows no
   * sign of life is given up on soon; one that answers is only short of CPU or disk, and may finish.
   * @param {Promise<unknown>} writes
   */
  async close(writes) {
    const ping = this.#connection.ready.then(() => this.#connection.request('ping', {}))
    const patience = within(ping, DRAIN_MS).then(() => within(writes, STARVED_DRAIN_MS))
    await Promise.race([writes, patience]).catch(this.#report)
    this.#isClosed = true
    clearTimeout(this.#restart)
    const { child, failure, isReady } = this.#connection
    if (isReady && !failure) {
      child.stdin.end()
      await within(new Promise((resolve) => child.once('close', resolve)), 100).catch(() => {})
    }
    this.#connection.kill()
    process.off('exit', this.#killOnExit)
  }

  #start() {
    clearTimeout(this.#restart)
    const startedAt = Date.now()
    return new Connection(this.#python, this.#env, (failure) => {
      if (this.#isClosed) return
      this.#report(failure)
      this.#failures = Date.now() - startedAt > HEALTHY_MS ? 1 : this.#failures + 1
      const restart = () => {
        try {
          this.#connection = this.#start()
        } catch (error) {
          this.#report(/** @type {Error} */ (error)) // an exception in a timer would end the host
        }
      }
      this.#restart = setTimeout(restart, Math.min(100 * 2 ** this.#failures, MAX_BACKOFF_MS)).unref()
    })
  }
}
