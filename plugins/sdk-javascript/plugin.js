// `Plugin`, which pairs each entry of the manifest with the function that serves it.

/** @import { Cause, Request, Response } from "davit:operator/types@0.1.0" */
/** @import { AdmissionRequest, Webhook } from "./admission.js" */
/** @import * as contract from "./contract.js" */
/** @import { Kind, Resource } from "./objects.js" */

import { review } from "./admission.js";
import * as cache from "./cache.js";
import { DavitError } from "./errors.js";
import { ManifestBuilder } from "./manifest.js";
import { groupOf } from "./objects.js";

/**
 * @template T
 * @typedef {T | Promise<T>} Awaitable
 */

/**
 * The result of a reconcile. Returning nothing says that nothing is left to do until something changes.
 * @typedef {{ tag: "after", milliseconds: number } | { tag: "give-up", error: DavitError } | void} Outcome
 */

/**
 * A change that an informer hears of. An addition has no `old`, and a deletion no `new`.
 * @template T
 * @typedef {{ old?: T, new?: T, mayBeStale?: boolean }} Event
 */

/**
 * @typedef {object} ControllerOptions
 * @property {contract.Kind[]} [owns] The kinds whose changes queue their owners.
 * @property {string[]} [fields] JSON pointers. If there are any, an update counts only if one of them changes.
 * @property {contract.Trigger[]} [triggers]
 * @property {string} [finalizer] The reconciler must add it itself, with `cluster.setFinalizer`.
 */

/**
 * Reconcile again after this time, or sooner on a change.
 * @param {number} milliseconds
 * @returns {Outcome}
 */
export function after(milliseconds) {
  if (!Number.isFinite(milliseconds)) throw new RangeError(`${milliseconds} is not a number of milliseconds`);
  return { tag: "after", milliseconds };
}

/**
 * Retrying will not help. The host logs the message, and reconciles again only on a change.
 * @param {string} message
 * @param {string} [reason]
 * @returns {Outcome}
 */
export function giveUp(message, reason) {
  return { tag: "give-up", error: new DavitError(message, { reason }) };
}

/** A manifest and its functions. Each call runs in a fresh instance, so no state survives between calls. */
export class Plugin extends ManifestBuilder {
  /** @type {Map<string, Function>} */
  #handlers = new Map();

  /**
   * Declares a function that reconciles each cached object of a kind, and watches the kinds involved.
   * @template {Resource} T
   * @param {Kind<T>} kind
   * @param {ControllerOptions} options
   * @param {(object: T) => Awaitable<Outcome>} reconcile
   */
  controller(kind, { owns = [], fields, triggers = [], finalizer }, reconcile) {
    /** @type {contract.Trigger[]} */
    const every = [{ kind, keys: "itself", fields }, ...triggers];
    for (const owned of owns) every.push({ kind: owned, keys: "owner" });
    this.keyController({ kind, triggers: every, finalizer }, (key) => {
      const found = cache.get(kind, key.namespace, key.name);
      return found && reconcile(found);
    });
  }

  /**
   * Like `controller`, for a function that takes keys, such as standing ones or those of deleted objects.
   * @param {contract.Controller} controller
   * @param {(key: contract.ObjectRef, cause: Cause) => Awaitable<Outcome>} reconcile
   */
  keyController(controller, reconcile) {
    this.manifest.controllers.push(controller);
    for (const { kind } of [controller, ...controller.triggers]) this.watch(kind);
    this.#register(`reconcile ${qualified(controller.kind)}`, reconcile);
  }

  /**
   * Declares a validating webhook.
   * @template {Resource} T
   * @param {Kind<T>} kind
   * @param {contract.Operation[]} operations
   * @param {Webhook<T>} validate
   */
  validator(kind, operations, validate) {
    this.manifest.admission.push({ kind, operations });
    this.#register(`validate ${qualified(kind)}`, validate);
  }

  /**
   * Declares a mutating webhook, whose function edits the object in place.
   * @template {Resource} T
   * @param {Kind<T>} kind
   * @param {contract.Operation[]} operations
   * @param {Webhook<T>} mutate
   */
  mutator(kind, operations, mutate) {
    this.manifest.mutations.push({ kind, operations });
    this.#register(`mutate ${qualified(kind)}`, mutate);
  }

  /**
   * @template {Resource} T
   * @param {string} name
   * @param {Kind<T>} kind
   * @param {(event: Event<T>) => Awaitable<void>} notify
   */
  informer(name, kind, notify) {
    this.manifest.informers.push({ name, kind });
    this.watch(kind);
    this.#register(`notify ${name}`, notify);
  }

  /**
   * @param {contract.Listener} listener
   * @param {(request: Request) => Awaitable<Response>} handle
   */
  listener(listener, handle) {
    this.manifest.listeners.push(listener);
    this.#register(`handle ${listener.name}`, handle);
  }

  /**
   * @param {contract.DnsServer} server
   * @param {(question: contract.DnsQuestion) => Awaitable<contract.DnsAnswer>} answer
   */
  dnsZone(server, answer) {
    this.manifest.dns = server;
    this.#register("answer", answer);
  }

  /**
   * Declares a function that refuses settings by throwing a `DavitError`. It may not call the host.
   * @param {(settings: contract.Settings) => void} check
   */
  settingsCheck(check) {
    this.#register("check", check);
  }

  // The component's exports call the methods below.

  /** @param {contract.Settings} settings */
  check(settings) {
    this.#handlers.get("check")?.(settings);
  }

  /**
   * @param {contract.ObjectRef} key
   * @param {Cause} cause
   * @returns {Awaitable<Outcome>}
   */
  reconcile(key, cause) {
    return this.#handler(`reconcile ${qualified(key.kind)}`)(key, cause);
  }

  /**
   * @param {AdmissionRequest<Resource>} request
   * @returns {Awaitable<contract.Mutation>}
   */
  review(request) {
    const { group, kind } = request.kind;
    const webhook = this.#handlers.get(`${request.mutating ? "mutate" : "validate"} ${group}/${kind}`);
    if (!webhook) return { verdict: "badRequest", message: `the plugin has no webhook for ${kind}` };
    return review(/** @type {Webhook<Resource>} */ (webhook), request);
  }

  /**
   * @param {string} name
   * @param {Event<Resource>} event
   */
  async notify(name, event) {
    await this.#handler(`notify ${name}`)(event);
  }

  /**
   * @param {Request} request
   * @returns {Awaitable<Response>}
   */
  handle(request) {
    return this.#handler(`handle ${request.listener}`)(request);
  }

  /**
   * @param {contract.DnsQuestion} question
   * @returns {Awaitable<contract.DnsAnswer>}
   */
  answer(question) {
    return this.#handler("answer")(question);
  }

  /**
   * @param {string} job
   * @param {Function} handler
   */
  #register(job, handler) {
    if (this.#handlers.has(job)) throw new Error(`the plugin already has a function to ${job}`);
    this.#handlers.set(job, handler);
  }

  /** @param {string} job */
  #handler(job) {
    const handler = this.#handlers.get(job);
    if (!handler) throw new Error(`the plugin has no function to ${job}`);
    return handler;
  }
}

/** @param {contract.Kind} kind */
function qualified(kind) {
  return `${groupOf(kind)}/${kind.kind}`;
}
