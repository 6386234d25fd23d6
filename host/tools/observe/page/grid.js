// Draws the fleet as a grid with a cell for each server. Cells are kept and changed in place, so that focus survives
// and updates stay cheap.

import { byId, make, summary } from "./dom.js";
import { openTimeline } from "./timeline.js";

const grid = byId("grid", HTMLElement);
const group = byId("group", HTMLSelectElement);
const filter = byId("filter", HTMLInputElement);
const pointed = byId("pointed", HTMLElement);

/** @type {Map<string, {cell: HTMLButtonElement, row: Row, text: string}>} */
const entries = new Map();
/** @type {HTMLButtonElement[]} */
let shown = [];
/** The only cell that Tab stops at. @type {HTMLButtonElement | undefined} */
let current;
let layout = "";
let isGroupChosen = false;

/**
 * @param {HTMLElement} cell
 * @param {Pick<Row, "state" | "power" | "stuck">} row
 */
export function paint(cell, { state, power, stuck }) {
  cell.className = `cell${power === "On" ? " on" : ""}${stuck ? " stuck" : ""}`;
  cell.dataset.state = state;
  cell.textContent = (state === "Released" ? "L" : state.charAt(0) || "N") + (stuck ? "!" : "");
}

/** @param {Row[]} servers */
export function showServers(servers) {
  const names = new Set(servers.map((row) => row.name));
  for (const name of entries.keys()) if (!names.has(name)) entries.delete(name);
  for (const row of servers) {
    const entry = entries.get(row.name) ?? { cell: newCell(row.name), row, text: "" };
    const text = `${row.name}: ${summary(row)}`;
    if (entry.text !== text) {
      paint(entry.cell, row);
      entry.cell.ariaLabel = text;
    }
    entries.set(row.name, { cell: entry.cell, row, text });
  }
  updateGroupOptions(servers);
  arrange();
}

/** @param {string} name */
function newCell(name) {
  const cell = make("button", "cell");
  cell.value = name;
  cell.tabIndex = -1;
  return cell;
}

/** @param {Row[]} servers */
function updateGroupOptions(servers) {
  const keys = ["", ...[...new Set(servers.flatMap((row) => Object.keys(row.labels)))].sort()];
  if (keys.join() === [...group.options].map((option) => option.value).join() && group.length > 0) return;
  const chosen = isGroupChosen ? group.value : (keys.find((key) => key.endsWith("rack")) ?? "");
  group.replaceChildren(...keys.map((key) => new Option(key || "nothing", key, false, key === chosen)));
}

function arrange() {
  const wanted = filter.value.trim().toLowerCase();
  const matching = [...entries.values()].filter(({ text }) => text.toLowerCase().includes(wanted));
  const order = new Intl.Collator(undefined, { numeric: true }).compare;
  const unlabelled = group.value ? `no ${group.value}` : "all";
  const labelOf = (/** @type {Row} */ row) =>
    Object.hasOwn(row.labels, group.value) ? row.labels[group.value] : unlabelled;
  const groups = [...Map.groupBy(matching, ({ row }) => labelOf(row))].sort(([a], [b]) => order(a, b));
  const next = JSON.stringify(groups.map(([label, members]) => [label, members.map(({ row }) => row.name)]));
  if (next === layout) return;
  layout = next;

  const hadFocus = grid.contains(document.activeElement);
  const boxes = document.createDocumentFragment();
  shown = [];
  for (const [label, members] of groups) {
    const cells = make("div", "cells");
    cells.role = "group";
    cells.ariaLabel = label;
    for (const { cell } of members.sort((a, b) => order(a.row.name, b.row.name))) shown.push(cells.appendChild(cell));
    boxes.append(make("div", "", make("h3", "", `${label} (${members.length})`), cells));
  }
  grid.replaceChildren(
    shown.length > 0 ? boxes : make("p", "note", entries.size > 0 ? "No server matches." : "There are no servers."),
  );
  select(current?.isConnected ? current : shown[0], hadFocus);
}

/**
 * @param {HTMLButtonElement | undefined} cell
 * @param {boolean} takesFocus
 */
function select(cell, takesFocus) {
  if (!cell) return;
  if (current) current.tabIndex = -1;
  current = cell;
  cell.tabIndex = 0;
  if (takesFocus) cell.focus();
}

/**
 * The index of the nearest cell in the next row up or down.
 * @param {number} from
 * @param {1 | -1} step
 */
function indexInNextRow(from, step) {
  const origin = shown[from].getBoundingClientRect();
  let best = { index: from, top: origin.top, distance: Infinity };
  for (let index = from + step; index in shown; index += step) {
    const { top, left } = shown[index].getBoundingClientRect();
    if ((top - origin.top) * step <= 0) continue;
    if (best.index !== from && top !== best.top) break;
    if (Math.abs(left - origin.left) < best.distance) best = { index, top, distance: Math.abs(left - origin.left) };
  }
  return best.index;
}

/** @param {Event} event */
function entryAt({ target }) {
  return target instanceof HTMLButtonElement ? entries.get(target.value) : undefined;
}

grid.addEventListener("keydown", (event) => {
  const from = current ? shown.indexOf(current) : 0;
  /** @type {Record<string, (() => number) | undefined>} */
  const moves = {
    ArrowLeft: () => from - 1,
    ArrowRight: () => from + 1,
    ArrowUp: () => indexInNextRow(from, -1),
    ArrowDown: () => indexInNextRow(from, 1),
    Home: () => 0,
    End: () => shown.length - 1,
  };
  const move = moves[event.key];
  if (!move || shown.length === 0) return;
  event.preventDefault();
  select(shown[move()], true);
});
grid.addEventListener("click", (event) => {
  const entry = entryAt(event);
  if (!entry) return;
  select(entry.cell, true);
  openTimeline(entry.row);
});
for (const type of ["focusin", "mouseover"]) {
  grid.addEventListener(type, (event) => {
    pointed.textContent = entryAt(event)?.text ?? pointed.textContent;
  });
}
group.addEventListener("change", () => {
  isGroupChosen = true;
  arrange();
});
filter.addEventListener("input", arrange);
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === filter) return;
  event.preventDefault();
  filter.focus();
});
