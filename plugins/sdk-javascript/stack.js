// Finds places in the plugin's own source, for the log and for crash reports.

const MAX_PLACES = 5;
/** A line of SpiderMonkey's stack traces, such as `reconcile@plugin.js:12:5`. */
const FRAME = /@\/?(.+:\d+):\d+$/;
/** The SDK's files, and the glue that componentize-js generates. */
const NOT_THE_PLUGINS = /^sdk\/|\/sources\/initializer\.js:/;

/**
 * Returns `FILE:LINE` for each frame outside the SDK, or for every frame if all are inside it.
 * @param {Error} error
 */
function places(error) {
  const every = (error.stack ?? "").split("\n").flatMap((line) => FRAME.exec(line)?.[1] ?? []);
  const own = every.filter((place) => !NOT_THE_PLUGINS.test(place));
  return own.length > 0 ? own : every;
}

/** The place from which the plugin has called the SDK. */
export function caller() {
  return places(new Error()).at(0);
}

/**
 * Describes an exception by its message and its places, innermost first.
 * @param {unknown} thrown
 */
export function crashReport(thrown) {
  if (!(thrown instanceof Error)) return `it threw ${String(thrown)}, which is not an Error and so has no place`;
  return `${thrown} (at ${places(thrown).slice(0, MAX_PLACES).join(", from ")})`;
}
