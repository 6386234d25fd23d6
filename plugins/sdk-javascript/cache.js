// Reads from the host's cache of the kinds that the manifest watches.

/** @import { Query } from "./contract.js" */
/** @import { Kind, Resource } from "./objects.js" */

import { call, decode, encode, raw, refToWire } from "./host.js";
import { withKind } from "./objects.js";

/**
 * @template {Resource} T
 * @param {Kind<T>} kind
 * @param {string | null | undefined} namespace
 * @param {string} name
 */
export function get(kind, namespace, name) {
  const found = call(() => raw.cache.get(refToWire({ kind, namespace, name })));
  return found && withKind(kind, decode(found));
}

/**
 * Returns the matching objects. `fields` has values by JSON pointer, and needs an index on exactly those.
 * @template {Resource} T
 * @param {Kind<T>} kind
 * @param {Omit<Query, "kind">} [query]
 */
export function find(kind, query) {
  return call(() => raw.cache.find(encode({ ...query, kind }))).map((found) => withKind(kind, decode(found)));
}
