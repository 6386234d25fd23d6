// The dialog that shows one object's history, with the same data as `davit explain`.

import { byId, make, summary, title } from "./dom.js";

const dialog = byId("timeline", HTMLDialogElement);
const heading = byId("timeline-heading", HTMLElement);
const body = byId("timeline-body", HTMLElement);
/** The timeline refreshes slowly, because each refresh creates an Inquiry in the API server. */
const REFRESH_MS = 5000;

let latest = 0;

/** @param {Row} row */
export async function openTimeline(row) {
  const own = ++latest;
  const { apiVersion, kind, name } = row;
  const query = new URLSearchParams({ apiVersion, kind, name, namespace: row.namespace ?? "" });
  heading.textContent = title(row);
  body.replaceChildren(make("p", "", summary(row)), make("p", "note", "Asking the operator"));
  dialog.showModal();
  let drawn = "";
  while (own === latest && dialog.open) {
    try {
      const response = await fetch(`explain?${query}`);
      const text = await response.text();
      if (!response.ok) throw new Error(text);
      if (own === latest && text !== drawn) body.replaceChildren(...render(JSON.parse(text)));
      drawn = text;
    } catch (error) {
      drawn = "";
      if (own === latest) body.replaceChildren(make("p", "alarm", String(error)));
    }
    do await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    while (document.hidden);
  }
}

/** @param {Explanation} explanation */
function render({ object, now, replica, outlook, fights, passes }) {
  const state = make("p", now?.stuck ? "alarm" : "", now ? summary(now) : "The object does not exist.");
  if (!replica) return [state, make("p", "alarm", "No operator answers.")];
  return [
    state,
    ...fights.map(({ field, sides }) =>
      make("p", "alarm", `Writers keep undoing each other at ${field}: ${sides.join(", ")}`),
    ),
    make("h3", "", "Now"),
    ...Object.entries(outlook).map(([plugin, text]) => make("p", "", make("b", "", plugin), ` ${text}`)),
    make("h3", "", "History, newest first"),
    make("ol", "", ...passes.toReversed().map((pass) => renderPass(pass, object))),
  ];
}

/**
 * @param {Pass} pass
 * @param {string} subject
 */
function renderPass({ id, time, plugin, version, object, wokenBy, effects, outcome }, subject) {
  const when = make("time", "", new Date(time).toLocaleString());
  const acts = effects.flatMap(({ effect, fields, error }) => [
    make("p", "", effect),
    ...Object.entries(fields).map(([field, value]) => make("code", "", `${field} = ${value}`)),
    error ? make("p", "alarm", `failed: ${error}`) : "",
  ]);
  return make(
    "li",
    "",
    make("p", "", when, make("b", "", plugin), object === subject ? "" : ` for ${object}`),
    make("p", "note", `#${id}, ${version}, woken by ${wokenBy}; ${outcome}`),
    ...acts,
  );
}
