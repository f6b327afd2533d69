// Copied into a profile, as client.js is. It loads the bundle from where pip put it, so an upgrade
// cannot leave an old bundle beside a new Core.
import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'

export const name = 'dsh-ihow-memory'
export const inject = ['tools']

/**
 * Synchronous: behind an `await`, the rest of DSH's boot would run first and start the Core 0.3 s later.
 * @param {unknown} ctx
 * @param {unknown} config
 */
export function apply(ctx, config) {
  try {
    const { python, bundle } = JSON.parse(readFileSync(new URL('runtime.json', import.meta.url), 'utf8'))
    createRequire(import.meta.url)(join(bundle, 'plugin.js')).apply(ctx, config, python)
  } catch (error) {
    // DSH 0.1.5 does not boot if this throws.
    const cause = String(error instanceof Error ? error.message : error).split('\n')[0]
    process.stderr.write(
      `${name}: memory is off: ${cause}. To mend it: pip install the plugin again, then run ` +
        '`dsh-ihow-memory update`. To drop it, take it out of dsh.profile.bundles in package.json.\n',
    )
  }
}
