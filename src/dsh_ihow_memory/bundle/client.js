// Copied into a profile, as index.js is, and run in DSH's web page. It only loads page/main.js from the running
// plugin, so the two are always of one version. A plugin that fails or waits here blocks DSH's whole page, so
// this one requires no service and lets no error out.
/** @type {any} */ (window)['__ModuleLoader__'].load({
  id: 'dsh-ihow-memory',
  factory: (/** @type {(name: string) => any} */ require) => ({
    apply(/** @type {any} */ ctx) {
      const load = async () => {
        const { mount } = await import(new URL('api/ihow-memory/main.js', document.baseURI).href)
        mount(ctx, require('react'))
      }
      load().catch((error) => console.warn('dsh-ihow-memory: memory is not shown in this page.', error))
    },
  }),
})
