// DSH's own React, which only its module loader can hand over.
/** @type {any} */
export let React

/** @param {unknown} given */
export const adopt = (given) => (React = given)

/** @type {(type: unknown, props?: object | null, ...children: unknown[]) => any} */
export const h = (...args) => React.createElement(...args)
