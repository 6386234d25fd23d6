// Helpers for writing a Davit plugin. A project's `plugin.js` has a `Plugin` as its default export.

export * as cache from "./cache.js";
export * as cluster from "./cluster.js";
export { DavitError } from "./errors.js";
export * as events from "./events.js";
export * as host from "./host.js";
export * as http from "./http.js";
export * as metal from "./metal.js";
export * from "./objects.js";
export * from "./plugin.js";
export * as redfish from "./redfish.js";
export * as runtime from "./runtime.js";
