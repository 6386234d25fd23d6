// Polls `davit ui` for the fleet's state, and draws everything but the grid and the timeline.

import { byId, make, title } from "./dom.js";
import { paint, showServers } from "./grid.js";
import { openTimeline } from "./timeline.js";

const REFRESH_MS = 1000;
const MAX_ITEMS = 25;

const connection = byId("connection", HTMLElement);
/** The data that each list was last drawn from, as JSON. @type {Map<string, string>} */
const drawn = new Map();

/**
 * @template Item
 * @param {string} id
 * @param {Item[]} items
 * @param {(item: Item) => (Node | string)[]} render
 */
function showList(id, items, render) {
  const list = byId(id, HTMLElement);
  const first = items.slice(0, MAX_ITEMS);
  const source = JSON.stringify([first, items.length]);
  if (drawn.get(id) === source) return;
  drawn.set(id, source);
  const focused = list.contains(document.activeElement) ? document.activeElement?.textContent : null;
  list.replaceChildren(...first.map((item) => make("li", "", ...render(item))));
  if (items.length === 0) list.append(make("li", "note", "None"));
  if (items.length > first.length) list.append(make("li", "note", `and ${items.length - first.length} more`));
  [...list.querySelectorAll("button")].find((button) => button.textContent === focused)?.focus();
}

/**
 * @param {Row} row
 * @param {string} text
 */
function link(row, text = title(row)) {
  const button = make("button", "link", text);
  button.addEventListener("click", () => openTimeline(row));
  return button;
}

/** @param {Row} row */
function reason(row) {
  return make("span", row.stuck ? "alarm" : "", row.reason);
}

/** @param {PluginRow} plugin */
function renderPlugin(plugin) {
  const { name, version, source, lastError, shadow, stranded } = plugin;
  const differences = (shadow?.differences ?? []).flatMap(({ object, active, candidate, fields }) => [
    make("p", "", object),
    ...[`active: ${active}`, `shadow: ${candidate}`, ...fields].map((line) => make("code", "", line)),
  ]);
  return [
    link(plugin, name),
    reason(plugin),
    make("span", "note", version ? ` ${version}, ${source}` : ""),
    lastError ? make("p", "note", lastError) : "",
    stranded
      ? make("p", "note", `${stranded.count} objects have its finalizer, and ${stranded.waiting} wait for it`)
      : "",
    shadow
      ? make(
          "p",
          shadow.differing > 0 ? "alarm" : "note",
          `Shadow ${shadow.version} differs for ${shadow.differing} of its objects in ${shadow.calls} calls`,
        )
      : "",
    ...differences,
  ];
}

/** @param {Overview} overview */
function showOverview({ servers, rollouts, plugins, policies, bmcs, stuck }) {
  showList("legend", Object.entries(servers), ([state, count]) => {
    const sample = make("span", "");
    paint(sample, { state, power: "", stuck: false });
    sample.ariaHidden = "true";
    return [sample, `${count.toLocaleString()} ${state}`];
  });
  showList("attention", [...bmcs, ...stuck], (row) => [link(row), reason(row), make("p", "note", row.message)]);
  showList("rollouts", rollouts, (rollout) => {
    const bar = Object.assign(make("progress", ""), {
      max: rollout.total || 1,
      value: rollout.done,
      ariaLabel: title(rollout),
    });
    return [link(rollout), reason(rollout), bar, make("p", "note", rollout.message)];
  });
  showList("policies", policies, ({ name, mode, held, holding }) => [
    make("b", "", name),
    ` (${mode}) holds ${held}`,
    ...holding.map(({ rule, object, effect }) => make("p", "note", `${rule}: ${object} wants to ${effect}`)),
  ]);
  const isRunning = (/** @type {PluginRow} */ plugin) => Number(plugin.reason === "Running");
  showList(
    "plugins",
    plugins.toSorted((a, b) => isRunning(a) - isRunning(b)),
    renderPlugin,
  );
}

/** @param {string | null} problem */
function showConnection(problem) {
  const text = problem ? `Out of date: ${problem}` : "Live";
  connection.className = problem ? "alarm" : "";
  if (connection.textContent !== text) connection.textContent = text;
}

for (let tag = ""; ; await new Promise((resolve) => setTimeout(resolve, REFRESH_MS))) {
  try {
    const response = await fetch("fleet", { headers: { "If-None-Match": tag } });
    if (response.status === 304) continue;
    /** @type {{overview: Overview, servers: Row[]}} */
    const { overview, servers } = await response.json();
    tag = response.headers.get("ETag") ?? "";
    showOverview(overview);
    showServers(servers);
    showConnection(overview.stale);
  } catch {
    tag = "";
    showConnection("davit ui does not answer");
  }
}
