// Kubernetes objects, which are plain JSON, and their kinds and owners.

/** @import * as contract from "./contract.js" */

/**
 * @typedef {object} OwnerReference
 * @property {string} apiVersion
 * @property {string} kind
 * @property {string} name
 * @property {string} uid
 * @property {boolean} [controller]
 * @property {boolean} [blockOwnerDeletion]
 */

/**
 * @typedef {object} Metadata
 * @property {string} name Empty in a new object that has `generateName`.
 * @property {string} [generateName]
 * @property {string} [namespace]
 * @property {string} [uid]
 * @property {string} [resourceVersion]
 * @property {number} [generation]
 * @property {string} [creationTimestamp]
 * @property {string} [deletionTimestamp]
 * @property {Record<string, string>} [labels]
 * @property {Record<string, string>} [annotations]
 * @property {string[]} [finalizers]
 * @property {OwnerReference[]} [ownerReferences]
 */

/**
 * The base for the type of a kind's objects, which needs only the fields that the plugin uses.
 * @typedef {{ apiVersion: string, kind: string, metadata: Metadata }} Resource
 */

/**
 * A JSON object that has no type of its own.
 * @typedef {Record<string, any>} Untyped
 */

/**
 * A kind whose objects have the type `T`. Nothing checks that type at run time. `_objects` is never set: a type
 * checker infers `T` only through a field.
 * @template {Resource} [T=Resource & Untyped]
 * @typedef {contract.Kind & { _objects?: T }} Kind
 */

/**
 * @param {contract.Kind} object An object, or a kind.
 * @returns {contract.Kind}
 */
export function kindOf({ apiVersion, kind }) {
  return { apiVersion, kind };
}

/** @param {contract.Kind} kind */
export function groupOf({ apiVersion }) {
  return apiVersion.includes("/") ? apiVersion.split("/")[0] : "";
}

/**
 * The kind as which a permission names a subresource, such as `Deployment/scale`.
 * @param {contract.Kind} kind
 * @param {string} name
 */
export function subresource({ apiVersion, kind }, name) {
  return { apiVersion, kind: `${kind}/${name}` };
}

/**
 * Fills in `apiVersion` and `kind`, which the API server leaves out of the items of some lists.
 * @template {Resource} T
 * @param {Kind<T>} kind
 * @param {Untyped} object
 */
export function withKind(kind, object) {
  return /** @type {T} */ ({ ...kindOf(kind), ...object });
}

/**
 * @param {Resource} object
 * @returns {contract.ObjectRef}
 */
export function ref(object) {
  return { kind: kindOf(object), namespace: object.metadata.namespace, name: object.metadata.name ?? "" };
}

/**
 * The entry of `metadata.ownerReferences` that makes `owner` an object's controller.
 * @param {Resource} owner
 * @returns {OwnerReference}
 */
export function ownerReference(owner) {
  const { name, uid } = owner.metadata;
  if (!uid) throw new TypeError(`${owner.kind} ${name} has no UID, so it cannot own anything`);
  return { ...kindOf(owner), name, uid, controller: true, blockOwnerDeletion: true };
}

/**
 * Whether `owner` is the object's controller, judged by UID.
 * @param {Resource} object
 * @param {Resource} owner
 */
export function isControlledBy(object, owner) {
  return (object.metadata.ownerReferences ?? []).some((it) => it.controller && it.uid === owner.metadata.uid);
}
