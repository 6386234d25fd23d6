// Requests to a BMC. The host logs in, retries the requests that are safe to repeat, and caches replies.

/** @import * as wire from "davit:operator/redfish@0.1.0" */
/** @import { BmcTarget, ObjectRef, ReadOptions, SendOptions } from "./contract.js" */
/** @import { Untyped } from "./objects.js" */

import { DavitError } from "./errors.js";
import { call, decode, encode, raw } from "./host.js";
import { isRecord } from "./patch.js";

const METHODS = /** @type {const} */ ({ POST: "post", PATCH: "patch", PUT: "put", DELETE: "delete" });

/** A BMC's reply, whatever its status. */
export class Reply {
  /**
   * @param {string} request
   * @param {wire.Reply} reply
   * @param {[string, string][]} headers
   */
  constructor(request, reply, headers) {
    this.request = request;
    this.status = reply.status;
    this.location = reply.location;
    /** The headers that describe the resource, such as `etag` and `allow`, by their names in lower case. */
    this.headers = Object.fromEntries(headers);
    /** The body, which is empty unless it was a JSON object. */
    this.body = parseBody(reply.body);
  }

  /** Returns the body if the status is 2xx, and otherwise throws an error that quotes the BMC. */
  success() {
    const { request, status, body } = this;
    if (status >= 200 && status < 300) return body;
    const entries = [body.error, body].flatMap((holder) => holder?.["@Message.ExtendedInfo"] ?? []);
    const details = entries.flatMap((entry) => entry?.Message ?? entry?.MessageId ?? entry?.MessageID ?? []);
    const said = details.join(" ") || (body.error?.message ?? "no reason given");
    const kind = status >= 500 ? "unreachable" : status === 404 || status === 410 ? "not-found" : "invalid";
    throw new DavitError(`the BMC answered ${request} with ${status}: ${said}`, { kind, reason: "BMCRefused" });
  }
}

/** A handle on one BMC, which is valid until the call ends. */
export class Bmc {
  #subjects;

  /**
   * @param {BmcTarget} target
   * @param {ObjectRef} [subject] The object that Policies see as what the handle's writes affect.
   */
  constructor(target, subject) {
    this.raw = call(() => raw.redfish.Bmc.open(encode(target)));
    this.#subjects = subject ? [subject] : [];
  }

  /**
   * @param {string} link
   * @param {ReadOptions} [options]
   */
  get(link, options = {}) {
    const reply = call(() => this.raw.read(pathOf(link), encode(options)));
    return new Reply(`GET ${link}`, reply, this.raw.headers());
  }

  /**
   * @param {keyof typeof METHODS} method
   * @param {string} link
   * @param {Untyped} body
   * @param {SendOptions} [options]
   */
  send(method, link, body, options) {
    const encoded = encode({ subjects: this.#subjects, ...options });
    const reply = call(() => this.raw.send(METHODS[method], pathOf(link), encode(body), encoded));
    return new Reply(`${method} ${link}`, reply, this.raw.headers());
  }
}

/**
 * Removes the scheme and host from a link, since requests go to the BMC that was opened.
 * @param {string} link
 */
export function pathOf(link) {
  return link.replace(/^(https?:)?\/\/[^/]*\/?/, "/");
}

/**
 * @param {Uint8Array} bytes
 * @returns {Untyped}
 */
function parseBody(bytes) {
  try {
    const body = decode(bytes);
    return isRecord(body) ? body : {};
  } catch {
    return {};
  }
}
