// JSON merge patches.

/** @import { Untyped } from "./objects.js" */

/**
 * Copies a document without the fields that are null or undefined, which Kubernetes treats as absent.
 * @template T
 * @param {T} document
 * @returns {T}
 */
export function withoutNulls(document) {
  return JSON.parse(JSON.stringify(document, (_, value) => value ?? undefined));
}

/**
 * The patch that turns `before` into `after`, which is empty if they are the same.
 * @param {Untyped} before
 * @param {Untyped} after
 */
export function mergePatch(before, after) {
  return difference(withoutNulls(before), withoutNulls(after));
}

/**
 * @param {unknown} value
 * @returns {value is Untyped}
 */
export function isRecord(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** @param {Untyped} patch */
export function isEmpty(patch) {
  return Object.keys(patch).length === 0;
}

/**
 * Compares JSON values, whatever the order of their fields.
 * @param {unknown} a
 * @param {unknown} b
 * @returns {boolean}
 */
function isSame(a, b) {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((it, at) => isSame(it, b[at]));
  return isRecord(a) && isRecord(b) ? isEmpty(difference(a, b)) : a === b;
}

/**
 * @param {Untyped} before
 * @param {Untyped} after
 * @returns {Untyped}
 */
function difference(before, after) {
  // Maps keep a key such as `constructor` apart from the prototype's.
  const [old, patch] = [new Map(Object.entries(before)), new Map()];
  for (const name of old.keys()) {
    if (!Object.hasOwn(after, name)) patch.set(name, null);
  }
  for (const [name, value] of Object.entries(after)) {
    if (isRecord(old.get(name)) && isRecord(value)) {
      const inner = difference(old.get(name), value);
      if (!isEmpty(inner)) patch.set(name, inner);
    } else if (!isSame(old.get(name), value)) {
      patch.set(name, value);
    }
  }
  return Object.fromEntries(patch);
}
