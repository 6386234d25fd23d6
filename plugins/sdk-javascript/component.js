// The module that componentize-js builds. It serves each export from the `Plugin` of the project's `plugin.js`.

/** @import { Cause, Json, Request, WireEvent, WireRef } from "davit:operator/types@0.1.0" */

import * as blobs from "davit:operator/blobs@0.1.0";
import * as cache from "davit:operator/cache@0.1.0";
import * as cluster from "davit:operator/cluster@0.1.0";
import * as httpClient from "davit:operator/http-client@0.1.0";
import * as metrics from "davit:operator/metrics@0.1.0";
import * as redfish from "davit:operator/redfish@0.1.0";
import * as runtime from "davit:operator/runtime@0.1.0";
import * as secrets from "davit:operator/secrets@0.1.0";
import * as versions from "davit:operator/versions@0.1.0";
import plugin from "../plugin.js";
import { DavitError } from "./errors.js";
import { decode, durationToWire, encode, errorToWire, raw, refFromWire } from "./host.js";
import { crashReport } from "./stack.js";

Object.assign(raw, { blobs, cache, cluster, httpClient, metrics, redfish, runtime, secrets, versions });

/**
 * Runs an export. A `DavitError` goes to `onError` if there is one, and any other exception ends the call.
 * @template R, [E=never]
 * @param {() => R | Promise<R>} body
 * @param {(error: DavitError) => E} [onError]
 */
async function guarded(body, onError) {
  try {
    return await body();
  } catch (thrown) {
    if (onError && thrown instanceof DavitError) return onError(thrown);
    const report = crashReport(thrown);
    // The host reports what was printed, if anything was, in place of the abort's message.
    console.error(report);
    return runtime.abort(report);
  }
}

/**
 * Returns the error case of a WIT `result`.
 * @param {unknown} payload
 * @returns {never}
 */
function fail(payload) {
  throw Object.assign(new Error(), { payload });
}

/** @param {DavitError} error */
const failWith = (error) => fail(errorToWire(error));

/** @param {import("./plugin.js").Outcome} outcome */
function outcomeToWire(outcome) {
  if (outcome === undefined) return { tag: "done" };
  if (outcome?.tag === "after") return { tag: "again-after", val: durationToWire(outcome.milliseconds) };
  if (outcome?.tag === "give-up") return { tag: "terminal", val: errorToWire(outcome.error) };
  throw new TypeError(`the reconciler returned ${JSON.stringify(outcome)}, and not nothing, after() or giveUp()`);
}

/** @param {WireEvent} event */
function eventFromWire({ tag, val }) {
  if (tag === "added") return { new: decode(val) };
  if (tag === "updated") return { old: decode(val.old), new: decode(val.new) };
  return { old: decode(val.last), mayBeStale: val.mayBeStale };
}

export const manifest = {
  describe: () => guarded(() => encode(plugin.manifest)),
  /** @param {Json} settings */
  check: (settings) =>
    guarded(
      () => plugin.check(decode(settings)),
      (error) => fail(error.message),
    ),
};

export const reconciler = {
  /**
   * @param {WireRef} key
   * @param {Cause} cause
   */
  reconcile: (key, cause) =>
    guarded(
      async () => outcomeToWire(await plugin.reconcile(refFromWire(key), cause)),
      (error) => ({ tag: "transient", val: errorToWire(error) }),
    ),
};

export const admission = {
  /** @param {Json} request */
  review: (request) => guarded(async () => encode(await plugin.review(decode(request)))),
};

export const httpHandler = {
  /** @param {Request} request */
  handle: (request) => guarded(() => plugin.handle(request)),
};

export const informer = {
  /**
   * @param {string} name
   * @param {WireEvent} event
   */
  notify: (name, event) => guarded(() => plugin.notify(name, eventFromWire(event)), failWith),
};

export const dnsZone = {
  /** @param {Json} question */
  answer: (question) => guarded(async () => encode(await plugin.answer(decode(question))), failWith),
};
