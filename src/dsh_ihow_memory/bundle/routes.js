// Serves page/ and its calls to DSH's web page. Those calls act as a person. DSH lets a request under /api through
// only with its sign-in cookie and from its own origin.
import { readdirSync, readFileSync } from 'node:fs'

const PAGE = new URL('page/', import.meta.url)
const CALL_MS = 60_000

/**
 * @param {any} ctx With DSH's `connection` service.
 * @param {import('./core.js').Core} core
 * @param {Map<string, import('./session.js').Session>} sessions
 */
export function servePage(ctx, core, sessions) {
  /** @type {(name: string, method: string, fetch: (request: Request) => Promise<Response>) => void} */
  const route = (name, method, fetch) =>
    ctx.connection.fetch.register({ path: `/api/ihow-memory/${name}`, methods: [method], requestBody: 'buffered', fetch })

  /** @param {string} id A chat that is only being read has no agent, so DSH's list is asked for its folder. */
  const callerOf = async (id) => {
    await sessions.get(id)?.saved
    const caller = sessions.get(id)?.caller
    /** @type {{ header: { id: string, cwd?: string } }[]} */
    const stored = caller ? [] : await ctx.get('sessionQuery').listSessions()
    const workspace = stored.find(({ header }) => header.id === id)?.header.cwd
    if (!caller && !workspace) throw new Error('unknown_session: DSH has no such chat. Reload the page.')
    return caller ?? { session: id, workspace }
  }

  for (const name of readdirSync(PAGE)) {
    const body = readFileSync(new URL(name, PAGE), 'utf8') // now, since pip may replace it under a running DSH
    const type = name.endsWith('.css') ? 'text/css' : 'text/javascript'
    const headers = { 'content-type': `${type}; charset=utf-8`, 'cache-control': 'no-cache' }
    route(name, 'GET', async () => new Response(body, { headers }))
  }
  for (const name of ['recap', 'act', 'undo']) {
    route(name, 'POST', async (request) => {
      try {
        const { session, ...args } = await request.json()
        return Response.json(JSON.parse(await core.call(`host.${name}`, args, await callerOf(session), CALL_MS)))
      } catch (error) {
        return Response.json({ error: error instanceof Error ? error.message : String(error) })
      }
    })
  }
}
