// Blinks a Server's indicator light for a while, so that somebody can find the machine.

/** @import { Kind, Resource } from "./sdk/index.js" */

import { after, cache, cluster, DavitError, metal, Plugin, runtime } from "./sdk/index.js";

/** @typedef {{ state?: "Blinking" | "Done", since?: string }} Status */
/** @typedef {Resource & { spec: { serverRef: { name: string }, seconds: number }, status?: Status }} Beacon */

/** @type {Kind<Beacon>} */
const KIND = { apiVersion: "example.com/v1alpha1", kind: "ServerBeacon" };
const FINALIZER = "example.com/server-beacon";

const plugin = new Plugin({
  name: "server-beacon",
  version: "0.1.0",
  description: "Blinks a Server's indicator light for a while",
});
plugin.define(KIND, "serverbeacons", {
  spec: {
    required: ["serverRef", "seconds"],
    properties: {
      serverRef: {
        description: "The Server whose light blinks.",
        type: "object",
        required: ["name"],
        properties: { name: { type: "string" } },
        // After a change, nothing would turn the first Server's light off.
        "x-kubernetes-validations": [{ rule: "self == oldSelf", message: "serverRef cannot be changed" }],
      },
      seconds: { description: "How long the light blinks.", type: "integer", minimum: 1, maximum: 604800 },
    },
  },
  status: {
    properties: {
      state: { type: "string", enum: ["Blinking", "Done"] },
      since: { description: "When the light began to blink.", type: "string", format: "date-time" },
    },
  },
  columns: [{ name: "State", type: "string", jsonPath: ".status.state" }],
});
plugin.allow(KIND, ["read", "patch", "patch-status"]);
plugin.allowRedfish("PATCH", "/redfish/v1/Systems/*");
metal.declare(plugin);

/**
 * @typedef {object} Plan
 * @property {"Blinking" | "Off"} [light] What to set the light to.
 * @property {Status} [status] The fields of the status to set.
 * @property {number} [wait] The milliseconds until the next step.
 */

/**
 * Works out the next step without calling the host, so that a unit test can run it.
 * @param {Beacon} beacon
 * @param {number} now
 * @returns {Plan}
 */
export function decide({ metadata, spec, status }, now) {
  if (status?.state === "Done") return {};
  if (metadata.deletionTimestamp) return { light: "Off" };
  const duration = spec.seconds * 1000;
  if (!status?.since) {
    return { light: "Blinking", status: { state: "Blinking", since: runtime.timestamp(now) }, wait: duration };
  }
  const left = Date.parse(status.since) + duration - now;
  return left > 0 ? { wait: left } : { light: "Off", status: { state: "Done" } };
}

plugin.controller(KIND, { finalizer: FINALIZER }, (beacon) => {
  // Observe.
  const isDeleting = Boolean(beacon.metadata.deletionTimestamp);
  if (isDeleting && !beacon.metadata.finalizers?.includes(FINALIZER)) return;
  const { name } = beacon.spec.serverRef;
  const server = cache.get(metal.SERVER, null, name);

  // Decide.
  const { light, status, wait } = decide(beacon, runtime.now());

  // Act. The finalizer comes first and the status last, so that a pass can be cut short anywhere and repeated.
  if (!server && light === "Blinking") throw new DavitError(`Server "${name}" does not exist`, { kind: "not-found" });
  cluster.setFinalizer(beacon, FINALIZER, true);
  if (server && light) metal.openBmc(server).send("PATCH", metal.systemUri(server), { IndicatorLED: light }).success();
  if (isDeleting) return cluster.setFinalizer(beacon, FINALIZER, false);
  cluster.update(beacon, (edited) => {
    edited.status = { ...edited.status, ...status };
  });
  if (wait) return after(wait);
});

export default plugin;
