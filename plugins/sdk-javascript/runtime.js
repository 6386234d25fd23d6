// Time, randomness, the log, settings and the work queue.

/** @import { ObjectRef, Settings } from "./contract.js" */

import { decode, raw, refToWire } from "./host.js";
import { caller } from "./stack.js";

const MAX_RANDOM_BYTES = 0xffff;

/** The time in milliseconds since the Unix epoch. */
export function now() {
  return Number(raw.runtime.now());
}

/**
 * Writes a time as Kubernetes does, in whole seconds. `Date.parse` reads it.
 * @param {number} time
 */
export function timestamp(time) {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}

/**
 * Returns bytes that are strong enough for keys and passwords.
 * @param {number} length
 */
export function random(length) {
  if (!(Number.isInteger(length) && length >= 0 && length <= MAX_RANDOM_BYTES)) {
    throw new RangeError(`${length} is not a length from 0 to ${MAX_RANDOM_BYTES}`);
  }
  return raw.runtime.random(length);
}

/**
 * Writes to the operator's log, with the caller's file and line.
 * @param {"debug" | "info" | "warn" | "error"} level
 * @param {string} message
 */
export function log(level, message) {
  raw.runtime.log(level, message, caller());
}

/**
 * The declared settings that have a value, by name. Durations are in milliseconds.
 * @returns {Settings}
 */
export function settings() {
  return decode(raw.runtime.settings());
}

/**
 * Queues a key of one of this plugin's controllers.
 * @param {ObjectRef} key
 */
export function wake(key) {
  raw.runtime.wake(refToWire(key));
}
