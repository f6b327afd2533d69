// The only code copied into a profile. It loads the bundle from where pip put it, so an upgrade
// cannot leave an old bundle beside a new Core.
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

export const name = 'dsh-ihow-memory'
export const inject = ['tools']

/**
 * @param {unknown} ctx
 * @param {unknown} config
 */
export async function apply(ctx, config) {
  try {
    const { python, bundle } = JSON.parse(await readFile(new URL('runtime.json', import.meta.url), 'utf8'))
    const plugin = await import(pathToFileURL(join(bundle, 'plugin.js')).href)
    await plugin.apply(ctx, config, python)
  } catch (error) {
    // DSH 0.1.5 does not boot if this throws.
    const cause = String(error instanceof Error ? error.message : error).split('\n')[0]
    process.stderr.write(
      `${name}: memory is off: ${cause}. To mend it: pip install the plugin again, then run ` +
        '`dsh-ihow-memory update`. To drop it, take it out of dsh.profile.bundles in package.json.\n',
    )
  }
}
