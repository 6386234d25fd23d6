// The raw bindings, which offer all that the helpers leave out, and conversions to and from them.

/// <reference path="./bindings.d.ts" />
/** @import { WireError, WireRef } from "davit:operator/types@0.1.0" */
/** @import { ObjectRef } from "./contract.js" */

import { DavitError } from "./errors.js";
import { caller } from "./stack.js";

/**
 * @typedef {object} Imports
 * @property {typeof import("davit:operator/blobs@0.1.0")} blobs
 * @property {typeof import("davit:operator/cache@0.1.0")} cache
 * @property {typeof import("davit:operator/cluster@0.1.0")} cluster
 * @property {typeof import("davit:operator/http-client@0.1.0")} httpClient
 * @property {typeof import("davit:operator/metrics@0.1.0")} metrics
 * @property {typeof import("davit:operator/redfish@0.1.0")} redfish
 * @property {typeof import("davit:operator/runtime@0.1.0")} runtime
 * @property {typeof import("davit:operator/secrets@0.1.0")} secrets
 * @property {typeof import("davit:operator/versions@0.1.0")} versions
 */

/** The host's interfaces. `component.js` fills them in, so that Node can import every other file. */
export const raw = /** @type {Imports} */ ({});

/**
 * Calls a raw binding, and throws its error as a `DavitError`. A grant violation ends the call here.
 * @template R
 * @param {() => R} request
 */
export function call(request) {
  try {
    return request();
  } catch (thrown) {
    const error = /** @type {{ payload?: WireError }} */ (thrown).payload;
    if (!error) throw thrown;
    if (error.reason === "Stopped") raw.runtime.abort(`at ${caller()}`);
    const retryAfterMs = error.retryAfterMs === undefined ? undefined : Number(error.retryAfterMs);
    throw new DavitError(error.message, { kind: error.kind, reason: error.reason, retryAfterMs });
  }
}

/** @param {unknown} document */
export function encode(document) {
  return new TextEncoder().encode(JSON.stringify(document));
}

/** @param {Uint8Array} json */
export function decode(json) {
  return JSON.parse(new TextDecoder().decode(json));
}

/**
 * Rounds up, so that a timer never falls due early.
 * @param {number} milliseconds
 */
export function durationToWire(milliseconds) {
  return BigInt(Math.max(0, Math.ceil(milliseconds)));
}

/**
 * @param {ObjectRef} target
 * @returns {WireRef}
 */
export function refToWire({ kind, namespace, name }) {
  return { apiVersion: kind.apiVersion, kind: kind.kind, namespace: namespace ?? undefined, name };
}

/**
 * @param {WireRef} key
 * @returns {ObjectRef}
 */
export function refFromWire({ apiVersion, kind, namespace, name }) {
  return { kind: { apiVersion, kind }, namespace, name };
}

/**
 * @param {DavitError} error
 * @returns {WireError}
 */
export function errorToWire({ kind, reason, message, retryAfterMs }) {
  return { kind, reason, message, retryAfterMs: retryAfterMs === undefined ? undefined : durationToWire(retryAfterMs) };
}
