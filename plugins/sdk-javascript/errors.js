// The error that the host returns to a plugin, and a plugin to the host.

/** @import { ErrorKind } from "davit:operator/types@0.1.0" */

/**
 * An expected failure. If a reconciler throws it, the host retries with backoff. Any other exception is a crash.
 *
 * Decide by `kind`. `reason` is one CamelCase word, by default the kind's name.
 */
export class DavitError extends Error {
  /**
   * @param {string} message
   * @param {{ kind?: ErrorKind, reason?: string, retryAfterMs?: number }} [details]
   */
  constructor(message, { kind = "invalid", reason, retryAfterMs } = {}) {
    super(message);
    this.name = "DavitError";
    this.kind = kind;
    this.reason = reason ?? kind.replace(/(?:^|-)(.)/g, (_, initial) => initial.toUpperCase());
    this.retryAfterMs = retryAfterMs;
  }
}
