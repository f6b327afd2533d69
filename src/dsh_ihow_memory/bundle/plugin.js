// Connects DSH to the Core. It decides nothing about memory, and nothing here may fail a turn.
import { createHash, randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { Core, textIn } from './core.js'
import { servePage } from './routes.js'
import { Session } from './session.js'

const TOOL_MS = 60_000

/** @typedef {{ session: import('./session.js').HostSession }} Agent */

/**
 * @param {any} ctx DSH's plugin context.
 * @param {unknown} config The row's config, which the Core validates.
 * @param {string} python
 */
export function apply(ctx, config, python) {
  const contract = readFileSync(new URL('contract.json', import.meta.url))
  const reported = new Set()
  /** @param {unknown} problem */
  const report = (problem) => {
    const message = problem instanceof Error ? problem.message : String(problem)
    const code = message.split(':')[0]
    if (!reported.has(code)) process.stderr.write(`dsh-ihow-memory: ${message} DSH runs on.\n`)
    reported.add(code)
  }
  const env = {
    ...process.env,
    IHOW_MEMORY_ROW: JSON.stringify(config ?? {}),
    IHOW_MEMORY_CONTRACT: createHash('sha256').update(contract).digest('hex'),
  }
  const core = new Core(python, env, report)

  /** @type {Map<string, Session>} */
  const sessions = new Map()
  /** @type {Set<Promise<unknown>>} */
  const ending = new Set()
  /**
   * Made on first sight, since a reloaded plugin is not told of the sessions that exist.
   * @param {Agent} agent
   */
  const sessionOf = ({ session: hosted }) => {
    const parent = sessions.get(hosted.header.parentSession ?? '')
    const session = sessions.get(hosted.id) ?? new Session(hosted, parent, core, report)
    sessions.set(hosted.id, session)
    return session
  }
  /**
   * @param {string} id
   * @param {string} event
   */
  const end = (id, event) => {
    const saved = sessions.get(id)?.end(event)
    sessions.delete(id)
    if (!saved) return
    ending.add(saved)
    saved.finally(() => ending.delete(saved))
  }
  /**
   * @param {string} event
   * @param {(...payload: any[]) => void} listener
   */
  const on = (event, listener) =>
    ctx.on(event, (/** @type {any[]} */ ...payload) => {
      try {
        listener(...payload)
      } catch (error) {
        report(error)
      }
    })

  ctx.effect(() => async () => {
    for (const id of sessions.keys()) end(id, 'plugin/dispose')
    await core.close(Promise.all(ending))
  })

  // 0.2 says how a session starts in agent/created; 0.1 in agent/session-start.
  for (const event of ['agent/created', 'agent/session-start']) {
    on(event, ({ agent, source }) => {
      if (!source) return
      sessionOf(agent).isResumed = source === 'resume'
      sessionOf(agent).start()
    })
  }
  on('session/event', (session, event) => {
    if (event.type === 'compaction/summary') sessionOf({ session }).compacted(event)
    else sessions.get(session.id)?.hear(event)
  })
  on('tools/result', (exec, result) => exec.agent && sessions.get(exec.agent.session.id)?.ran(exec, result))
  on('agent/disposed', ({ agent }) => end(agent.session.id, 'agent/disposed'))

  ctx.on('agent/pre-step', async (/** @type {any} */ step, /** @type {() => Promise<any>} */ next) => {
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    try {
      const text = await sessionOf(step.agent).beforeStep(step.messages, step.turn, step.step)
      return text ? { ...decision, messages: [...decision.messages, recallMessage(step.agent, text)] } : decision
    } catch (error) {
      report(error)
      return decision
    }
  })

  // Whatever this listener throws would turn the tool's success into an error.
  ctx.on('tools/post-execute', async (/** @type {any} */ exec, /** @type {any} */ result, /** @type {any} */ next) => {
    const decision = await next()
    try {
      const text = exec.agent && (await sessions.get(exec.agent.session.id)?.afterTool(exec, result))
      const added = text && [...(decision.additionalContexts ?? []), recallMessage(exec.agent, text)]
      return added ? { ...decision, additionalContexts: added } : decision
    } catch (error) {
      report(error)
      return decision
    }
  })

  // From the contract, not from the Core: the first request's tools are fixed before the Core is up.
  const { tools, instructions } = JSON.parse(contract.toString())
  ctx.inject(['systemPrompt'], (/** @type {any} */ scope) => {
    scope.systemPrompt.section({ name: 'ihow-memory', order: 3050, text: instructions })
  })
  for (const tool of tools) {
    ctx.tools.register({
      name: `mcp__ihow-memory__${tool.name.replace('.', '_')}`,
      description: tool.description,
      parameters: tool.inputSchema,
      output: {
        schema: { type: 'string' },
        render: (/** @type {unknown} */ _, /** @type {string} */ text) => [{ type: 'text', text }],
      },
      execute: (/** @type {object} */ args, /** @type {{ agent?: Agent, signal?: AbortSignal }} */ { agent, signal }) => {
        if (!agent) return core.call(tool.name, args, { session: '' }, TOOL_MS, signal)
        const { caller, typed } = sessionOf(agent)
        return core.call(tool.name, args, 'quote' in args ? { ...caller, typed } : caller, TOOL_MS, signal)
      },
    })
  }

  ctx.inject(['commands'], (/** @type {any} */ scope) => {
    scope.commands.register({
      name: 'memory',
      description: 'Show what was recalled, and list, search, save, edit, forget, pin or review notes',
      input: { hint: 'list | search … | save … | edit … | forget … | pin … | review | help' },
      handler: async (/** @type {{ agent: Agent, rawInput: string }} */ { agent, rawInput }) => {
        // DSH's own row cuts a text off, and opens only if the text has a line break.
        try {
          await sessionOf(agent).saved
          const answer = await core.call('host.command', { line: rawInput }, sessionOf(agent).caller, TOOL_MS)
          return { kind: 'success', text: `${textIn(answer)}\n` }
        } catch (error) {
          return { kind: 'error', text: `${error instanceof Error ? error.message : error}\n` }
        }
      },
    })
  })

  ctx.inject(['connection'], (/** @type {any} */ scope) => {
    try {
      servePage(scope, core, sessions)
    } catch (error) {
      report(error)
    }
  })
}

/**
 * @param {Agent} agent
 * @param {string} text
 */
function recallMessage(agent, text) {
  // Each session format rejects the other's way of naming a plugin.
  const source =
    agent.session.header.version >= 4
      ? { kind: 'plugin:ihow-memory', form: 'recall' }
      : { kind: 'plugin', plugin: 'ihow-memory', form: 'recall' }
  return { id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source }
}
