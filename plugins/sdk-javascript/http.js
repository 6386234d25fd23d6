// Requests to the HTTP origins that the manifest names.

/** @import { ErrorKind, Response } from "davit:operator/types@0.1.0" */
/** @import { Authorization, Method } from "./contract.js" */
/** @import { Untyped } from "./objects.js" */

import { DavitError } from "./errors.js";
import { call, decode, encode, raw } from "./host.js";

/** @type {Record<number, ErrorKind | undefined>} */
const REFUSALS = {
  401: "denied",
  403: "denied",
  404: "not-found",
  409: "conflict",
  410: "not-found",
  412: "conflict",
  429: "unreachable",
};

/** A server's response, whatever its status. */
export class Fetched {
  /**
   * @param {string} request
   * @param {Response} response
   */
  constructor(request, { status, headers, body }) {
    this.request = request;
    this.status = status;
    this.headers = headers;
    this.body = body;
  }

  /** Returns the response if its status is 2xx, and throws an error otherwise. */
  success() {
    if (this.status >= 200 && this.status < 300) return this;
    const kind = REFUSALS[this.status] ?? (this.status >= 500 ? "unreachable" : "invalid");
    throw new DavitError(`${this.request} was answered with ${this.status}`, { kind, reason: "HTTPRefused" });
  }

  json() {
    try {
      return decode(this.body);
    } catch (cause) {
      throw new DavitError(`malformed answer to ${this.request}: ${cause}`);
    }
  }
}

/**
 * Sends a request. A body other than bytes is sent as JSON. `authorization` names a Secret for the host to use.
 * @param {Method} method
 * @param {string} url
 * @param {{ headers?: Record<string, string>, body?: Uint8Array | Untyped, authorization?: Authorization }} [options]
 */
export function fetch(method, url, { headers = {}, body = new Uint8Array(), authorization } = {}) {
  const named = new Map(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
  if (!(body instanceof Uint8Array || named.has("content-type"))) named.set("content-type", "application/json");
  const request = encode({ method, url, headers: [...named], authorization });
  const response = call(() => raw.httpClient.fetch(request, body instanceof Uint8Array ? body : encode(body)));
  // Errors leave out the query, which may contain an API key.
  return new Fetched(`${method} ${url.split(/[?#]/)[0]}`, response);
}
