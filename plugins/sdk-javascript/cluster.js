// Requests to the API server.

/** @import { ListOptions, PatchOptions, Preconditions, Propagation, Query } from "./contract.js" */
/** @import { Kind, Resource, Untyped } from "./objects.js" */
/** @typedef {Pick<Query, "namespace" | "selector">} LiveQuery */

import { DavitError } from "./errors.js";
import { call, decode, encode, raw, refToWire } from "./host.js";
import { ref, withKind } from "./objects.js";
import { isEmpty, mergePatch, withoutNulls } from "./patch.js";

/**
 * Reads an object, bypassing the cache. Use it before a decision that cannot be taken back.
 * @template {Resource} T
 * @param {Kind<T>} kind
 * @param {string | null | undefined} namespace
 * @param {string} name
 */
export function get(kind, namespace, name) {
  const found = call(() => raw.cluster.get(refToWire({ kind, namespace, name })));
  return found && withKind(kind, decode(found));
}

/**
 * Lists objects as a consistent snapshot, bypassing the cache.
 * @template {Resource} T
 * @param {Kind<T>} kind
 * @param {LiveQuery} [query]
 */
export function list(kind, query) {
  return call(() => raw.cluster.list(encode({ ...query, kind }))).map((found) => withKind(kind, decode(found)));
}

/**
 * Reads one page of a list. Its `token` is the option `continue` for the next page, and is absent on the last.
 * @template {Resource} T
 * @param {Kind<T>} kind
 * @param {LiveQuery} [query]
 * @param {ListOptions} [options]
 */
export function listPage(kind, query, options = {}) {
  /** @type {{ items: Untyped[], continue?: string | null }} */
  const page = decode(call(() => raw.cluster.listPage(encode({ ...query, kind }), encode(options))));
  return { items: page.items.map((item) => withKind(kind, item)), token: page.continue ?? undefined };
}

/**
 * Creates an object, which has a `metadata.name` or a `metadata.generateName`, and returns it as stored.
 * @template {Resource} T
 * @param {T} object
 * @returns {T}
 */
export function create(object) {
  return decode(call(() => raw.cluster.create(refToWire(ref(object)), encode(withoutNulls(object)))));
}

/**
 * Writes what `edit` changes in a copy of the object, unless the object has changed since it was read.
 *
 * If nothing changes, nothing is sent. The status is written last, in a request of its own. Afterwards `object` holds
 * the stored object, so it can be updated again.
 * @template {Resource} T
 * @param {T} object
 * @param {(edited: T) => void} edit
 */
export function update(object, edit) {
  const edited = withoutNulls(object);
  edit(edited);
  const { status, ...rest } = mergePatch(object, edited);
  if (!isEmpty(rest)) patchIfUnchanged(object, rest, {});
  if (status !== undefined) patchIfUnchanged(object, { status }, { status: true });
}

/**
 * Adds or removes a finalizer, as `update` would.
 * @param {Resource} object
 * @param {string} finalizer
 * @param {boolean} present
 */
export function setFinalizer(object, finalizer, present) {
  const finalizers = object.metadata.finalizers ?? [];
  if (finalizers.includes(finalizer) === present) return;
  update(object, ({ metadata }) => {
    metadata.finalizers = present ? [...finalizers, finalizer] : finalizers.filter((it) => it !== finalizer);
  });
}

/**
 * Sends a server-side apply. Without `force`, a field that another manager owns is a conflict.
 * @template {Resource} T
 * @param {T} object
 * @param {string} fieldManager
 * @returns {T}
 */
export function apply(object, fieldManager, { force = true } = {}) {
  return patch(object, withoutNulls(object), { applyAs: fieldManager, unforced: !force });
}

/**
 * Sets the replicas. The manifest needs `patch` on `subresource(kind, "scale")`.
 * @param {Resource} object
 * @param {number} replicas
 */
export function scale(object, replicas) {
  patch(object, { spec: { replicas } }, { scale: true });
}

/**
 * Deletes the object, by its UID if it has one. An object that is already gone is not an error.
 * @param {Resource} object
 * @param {Propagation} [propagation]
 */
function remove(object, propagation) {
  deleteWith(object, { propagationPolicy: propagation });
}

export { remove as delete };

/**
 * Like `delete`, but respects disruption budgets. The manifest needs `create` on the subresource `eviction`.
 * @param {Resource} pod
 */
export function evict(pod) {
  deleteWith(pod, { evict: true });
}

/**
 * @param {Resource} object
 * @param {Untyped} change
 * @param {PatchOptions} options
 */
function patch(object, change, options) {
  return decode(call(() => raw.cluster.patch(refToWire(ref(object)), encode(change), encode(options))));
}

/**
 * @param {Resource} object
 * @param {Untyped} change
 * @param {PatchOptions} options
 */
function patchIfUnchanged(object, change, options) {
  const { resourceVersion } = object.metadata;
  if (!resourceVersion) throw new TypeError("only an object that was read from the cluster can be updated");
  const stored = patch(object, { ...change, metadata: { ...change.metadata, resourceVersion } }, options);
  for (const name of Object.keys(object)) Reflect.deleteProperty(object, name);
  Object.assign(object, stored);
}

/**
 * @param {Resource} object
 * @param {Preconditions} options
 */
function deleteWith(object, options) {
  try {
    call(() => raw.cluster.delete(refToWire(ref(object)), encode({ ...options, uid: object.metadata.uid })));
  } catch (error) {
    if (!(error instanceof DavitError && error.kind === "not-found")) throw error;
  }
}
