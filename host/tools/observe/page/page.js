// Follows the fleet, and draws the header and the panels.

import { followAddress } from "./address.js";
import { byId, make, renderSections, update } from "./dom.js";
import { paint, showServers } from "./grid.js";
import { ask, repeat } from "./poll.js";
import "./view.js";

const REFRESH_MS = 1000;
/** A large fleet may take long, and the pulse tells meanwhile whether `davit ui` lives. */
const FLEET_PATIENCE_MS = 60_000;

/** @type {Section[]} */
let panels = [];
/** The revision that `davit ui` has, and the one that is drawn. @type {{latest?: number, drawn?: number}} */
const revisions = {};
let heard = Date.now();

function showPanels() {
  update(byId("panels", HTMLElement), renderSections(panels));
}

/** @param {Tile[]} servers */
function showLegend(servers) {
  /** @type {(sample: Pick<Tile, "state" | "mark">, count: number, word: string) => HTMLElement} */
  const entry = (sample, count, word) => {
    const cell = Object.assign(make("span", ""), { ariaHidden: "true" });
    paint(cell, { ...sample, power: "" });
    return make("li", "", cell, `${count.toLocaleString()} ${word}`);
  };
  const states = [...Map.groupBy(servers, ({ state }) => state)].sort(([a], [b]) => a.localeCompare(b));
  const marks = [...Map.groupBy(servers, ({ mark }) => mark)].sort(([a], [b]) => String(a).localeCompare(String(b)));
  update(byId("legend", HTMLElement), [
    ...states.map(([state, { length }]) => entry({ state, mark: null }, length, state || "New")),
    ...marks.flatMap(([mark, { length }]) => (mark ? [entry({ state: " ", mark }, length, mark)] : [])),
  ]);
}

/** @param {Omit<Pulse, "revision">} pulse */
function showPulse({ isStale, text }) {
  document.body.classList.toggle("stale", isStale);
  update(byId("connection", HTMLElement), [text]);
  update(byId("view-connection", HTMLElement), [isStale ? text : ""]);
}

async function readPulse() {
  try {
    /** @type {Pulse} */
    const pulse = await ask("pulse");
    [heard, revisions.latest] = [Date.now(), pulse.revision];
    showPulse(pulse);
  } catch {
    const since = new Date(heard).toLocaleTimeString();
    showPulse({
      isStale: true,
      text: `Out of date: davit ui has not answered since ${since}, so these facts are that old.`,
    });
  }
}

async function readFleet() {
  const wanted = revisions.latest;
  if (wanted === revisions.drawn) return;
  /** A failure leaves what is drawn, and the pulse reports it. @type {Front | undefined} */
  const front = await ask("fleet", FLEET_PATIENCE_MS).catch(() => undefined);
  if (!front) return;
  [revisions.drawn, panels] = [wanted, front.panels];
  showLegend(front.servers);
  showServers(front.servers);
  showPanels();
}

// The panels' links keep the filter and the grouping, so they change with the address.
followAddress(showPanels);
await readPulse();
repeat(REFRESH_MS, null, readPulse);
repeat(REFRESH_MS, null, readFleet);
