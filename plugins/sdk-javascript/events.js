// Records Kubernetes Events, which `kubectl describe` shows beside an object.

/** @import { Kind, Metadata, Resource } from "./objects.js" */

import { create } from "./cluster.js";
import { DavitError } from "./errors.js";
import { kindOf } from "./objects.js";
import { log, now, timestamp } from "./runtime.js";

/**
 * The kind on which the manifest needs `create`.
 * @type {Kind}
 */
export const EVENT = { apiVersion: "v1", kind: "Event" };
const MAX_MESSAGE_CHARS = 1000;

/**
 * Records a Warning, once for each version of the object. A failure to record it is only logged.
 * @param {Resource} about
 * @param {string} reason
 * @param {string} message
 */
export function warn(about, reason, message) {
  record("Warning", about, reason, message);
}

/**
 * Records a Normal Event, in the same way as `warn`.
 * @param {Resource} about
 * @param {string} reason
 * @param {string} message
 */
export function note(about, reason, message) {
  record("Normal", about, reason, message);
}

/**
 * Hashes the same text as the Rust SDK with FNV-1a, so that an Event has one name in every language.
 * @param {Metadata} metadata
 * @param {string} reason
 * @param {string} message
 */
function eventName({ uid, resourceVersion }, reason, message) {
  const parts = [uid, resourceVersion].map((it) => (it === undefined ? "None" : `Some("${it}")`));
  let digest = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode([...parts, reason, message].join(" "))) {
    digest = BigInt.asUintN(64, (digest ^ BigInt(byte)) * 0x100000001b3n);
  }
  return `davit.${digest.toString(16).padStart(16, "0")}`;
}

/**
 * The engine has no Unicode properties, so `\p{Cc}` cannot find these.
 * @param {string} char
 */
function isControl(char) {
  return char < " " || (char >= "\x7f" && char <= "\x9f");
}

/**
 * @param {"Normal" | "Warning"} type
 * @param {Resource} about
 * @param {string} reason
 * @param {string} text
 */
function record(type, about, reason, text) {
  const chars = [...text].slice(0, MAX_MESSAGE_CHARS);
  const message = chars.filter((char) => !isControl(char)).join("");
  const { namespace, name, uid } = about.metadata;
  const time = timestamp(now());
  try {
    create({
      ...EVENT,
      metadata: { namespace: namespace ?? "default", name: eventName(about.metadata, reason, message) },
      involvedObject: { ...kindOf(about), namespace, name, uid },
      type,
      reason,
      message,
      source: { component: "davit" },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    });
  } catch (error) {
    if (!(error instanceof DavitError)) throw error;
    if (error.kind !== "conflict") log("warn", `the Event could not be recorded: ${error.message}`);
  }
}
