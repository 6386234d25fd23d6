// Draws an object's history in sentences, with the same data as `davit explain`.

import { byId, keyed, make, update } from "./dom.js";
import { ask, inPlainWords, repeat } from "./poll.js";

/** The history refreshes slowly, because each refresh creates an Inquiry in the API server. */
const REFRESH_MS = 5000;
/** `davit ui` itself waits ten seconds for the operator. */
const PATIENCE_MS = 20_000;

const failure = byId("timeline-failure", HTMLElement);
const body = byId("timeline", HTMLElement);

/**
 * @param {ObjectRef} object
 * @param {AbortSignal} signal
 */
export function followHistory({ kind: { apiVersion, kind }, namespace, name }, signal) {
  const query = new URLSearchParams({ apiVersion, kind, name, namespace: namespace ?? "" });
  body.replaceChildren(make("p", "note", "Asking the operator for the history."));
  signal.addEventListener("abort", () => {
    for (const element of [failure, body]) element.replaceChildren();
  });
  repeat(REFRESH_MS, signal, async () => {
    try {
      /** @type {Explanation} */
      const explanation = await ask(`explain?${query}`, PATIENCE_MS);
      if (signal.aborted) return;
      update(failure, []);
      update(body, render(explanation));
    } catch (error) {
      if (!signal.aborted) update(failure, [inPlainWords(error)]);
    }
  });
}

/** @param {string} time */
function local(time) {
  return new Date(time).toLocaleString();
}

/** @param {Explanation} explanation */
function render({ object, outlook, fights, history, since, gaps, passes }) {
  const fought = fights.map(({ field, sides }) => `Writers keep undoing each other at ${field}: ${sides.join(", ")}`);
  const cut = since ? [`Before ${local(since)}, only the Events that have not expired are left.`] : [];
  const plans = Object.entries(outlook).map(([plugin, text]) => make("p", "note", `The plugin ${plugin} ${text}.`));
  const entries = history.toReversed().map((entry) => {
    const own = passes.filter(({ id }) => entry.passes.includes(id));
    return renderEntry(
      entry,
      own.map((pass) => renderPass(pass, object)),
    );
  });
  return [
    make("div", "stuck", ...fought.map((text) => make("p", "", text))),
    make("h2", "", "History, newest first"),
    make("ol", "", ...entries),
    make("div", "note", ...[...gaps, ...cut].map((text) => make("p", "", text))),
    plans.length > 0 ? make("details", "", make("summary", "", "What the plugins do next"), ...plans) : "",
  ];
}

/**
 * @param {Entry} entry
 * @param {HTMLElement[]} details
 */
function renderEntry({ time, text, isWarning, count }, details) {
  const repeats = make("span", "note", count > 1 ? ` (${count} times)` : "");
  const line = [make("time", "", local(time)), make("span", isWarning ? "stuck" : "", text), repeats];
  const content =
    details.length > 0 ? make("details", "", make("summary", "", ...line), ...details) : make("p", "", ...line);
  return keyed(`${Math.floor(Date.parse(time) / 1000)} ${text}`, make("li", "", content));
}

/**
 * @param {Pass} pass
 * @param {string} subject
 */
function renderPass({ id, plugin, version, object, wokenBy, effects, outcome }, subject) {
  const acts = effects.flatMap(({ effect, fields, error, isConflict }) => [
    make("p", "", effect),
    ...Object.entries(fields).map(([field, value]) => make("code", "", `${field} = ${value}`)),
    error ? make("p", isConflict ? "note" : "stuck", `${isConflict ? "to be tried again" : "failed"}: ${error}`) : "",
  ]);
  const other = object === subject ? "" : ` for ${object}`;
  const about = make("p", "note", `#${id} ${plugin} ${version}${other}, woken by ${wokenBy}; ${outcome}`);
  return keyed(String(id), make("div", "pass", about, ...acts));
}
