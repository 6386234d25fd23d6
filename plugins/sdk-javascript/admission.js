// Runs a plugin's function on the request that the API server sends to a webhook.

/** @import { Mutation, Operation, Verdict } from "./contract.js" */
/** @import { Resource, Untyped } from "./objects.js" */

import { DavitError } from "./errors.js";
import { isEmpty, mergePatch, withoutNulls } from "./patch.js";

/**
 * The main fields of Kubernetes' AdmissionRequest.
 * @template T
 * @typedef {object} AdmissionRequest
 * @property {{ group: string, version: string, kind: string }} kind
 * @property {Operation} operation
 * @property {T | null} [object]
 * @property {T | null} [oldObject]
 * @property {Untyped} [userInfo]
 * @property {boolean} [dryRun]
 * @property {boolean} [mutating]
 */

/**
 * Takes the object, which for a deletion is the old one. Returns nothing to admit it, or throws a `DavitError`.
 * @template T
 * @typedef {(object: T, request: AdmissionRequest<T>) => Verdict | void | Promise<Verdict | void>} Webhook
 */

/**
 * Returns the verdict, and for a mutating request also the changes that `webhook` has made to its object.
 * @param {Webhook<Resource>} webhook
 * @param {AdmissionRequest<Resource>} request
 * @returns {Promise<Mutation>}
 */
export async function review(webhook, request) {
  const object = request.object ?? request.oldObject;
  if (!object) return { verdict: "badRequest", message: "the admission request lacks its object" };
  const edited = withoutNulls(object);
  try {
    const verdict = (await webhook(edited, request)) ?? { verdict: "allow" };
    const patch = request.mutating && request.object ? mergePatch(object, edited) : {};
    return isEmpty(patch) ? verdict : { ...verdict, patch };
  } catch (error) {
    if (!(error instanceof DavitError)) throw error;
    return { verdict: "forbid", message: error.message };
  }
}
