// Builds a plugin's manifest.

/** @import { Kind, Manifest, Method, Setting, Verb, Watch } from "./contract.js" */
/** @import { Untyped } from "./objects.js" */

import { groupOf } from "./objects.js";

/** @typedef {"settings" | "warnings" | "objects" | "redfish" | "http" | "watches" | "definitions"} Declarations */
/** @typedef {"controllers" | "admission" | "mutations" | "informers" | "listeners"} Served */

/** Short ways to fill in `manifest`. */
export class ManifestBuilder {
  /** @param {Omit<Manifest, "format">} fields */
  constructor(fields) {
    const declarations = {
      settings: [],
      warnings: [],
      objects: [],
      redfish: [],
      http: [],
      watches: [],
      definitions: [],
    };
    const served = { controllers: [], admission: [], mutations: [], informers: [], listeners: [] };
    /** @type {Manifest & Required<Pick<Manifest, Declarations | Served>>} */
    this.manifest = { format: 1, ...declarations, ...served, ...fields };
  }

  /** @param {Setting} setting */
  setting(setting) {
    this.manifest.settings.push(setting);
  }

  /**
   * Asks for permissions on a kind's objects. No other declaration implies any.
   * @param {Kind} kind
   * @param {Verb[]} verbs
   * @param {string} [namespace]
   */
  allow(kind, verbs, namespace) {
    this.manifest.objects.push({ kind, verbs, namespace });
  }

  /**
   * Asks to send a method to BMCs. In the path, `*` is one segment and a final `**` any number.
   * @param {Method} method
   * @param {string} path
   */
  allowRedfish(method, path) {
    this.manifest.redfish.push({ method, path });
  }

  /**
   * @param {string} origin
   * @param {Method[]} methods
   */
  allowHttp(origin, methods) {
    this.manifest.http.push({ origin, methods });
  }

  /**
   * Has the host cache a kind. A kind has one watch, to which each call adds its options.
   * @param {Kind} kind
   * @param {Omit<Watch, "kind">} [options]
   */
  watch(kind, options = {}) {
    const { watches } = this.manifest;
    const watch = watches.find((it) => it.kind.apiVersion === kind.apiVersion && it.kind.kind === kind.kind);
    if (watch) Object.assign(watch, options, { indexes: [...(watch.indexes ?? []), ...(options.indexes ?? [])] });
    else watches.push({ ...options, kind });
  }

  /**
   * Declares a CRD with one version, from the JSON schemas of its spec and of its status subresource.
   * @param {Kind} kind
   * @param {string} plural
   * @param {{ spec: Untyped, status?: Untyped, scope?: "Namespaced" | "Cluster", columns?: Untyped[] }} definition
   */
  define(kind, plural, { spec, status, scope = "Namespaced", columns = [] }) {
    const [group, name] = [groupOf(kind), kind.kind];
    const openAPIV3Schema = {
      type: "object",
      required: spec.required?.length ? ["spec"] : undefined,
      properties: { spec: { type: "object", ...spec }, status: status && { type: "object", ...status } },
    };
    const version = {
      name: kind.apiVersion.split("/").at(-1),
      served: true,
      storage: true,
      subresources: status && { status: {} },
      additionalPrinterColumns: columns,
      schema: { openAPIV3Schema },
    };
    const names = { kind: name, listKind: `${name}List`, plural, singular: name.toLowerCase() };
    this.manifest.definitions.push({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope, names, versions: [version] },
    });
  }
}
