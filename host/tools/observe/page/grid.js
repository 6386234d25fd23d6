// Draws the fleet as a grid with a cell for each server. Cells are kept and changed in place, so that focus survives
// and updates stay cheap.

import { followAddress, openView, part, replacePart } from "./address.js";
import { byId, make, place } from "./dom.js";

const grid = byId("grid", HTMLElement);
const group = byId("group", HTMLSelectElement);
const filter = byId("filter", HTMLInputElement);
const pointed = byId("pointed", HTMLElement);

const order = new Intl.Collator(undefined, { numeric: true }).compare;
const SIGNS = { stuck: "!", waiting: "…" };

/** @type {Map<string, {cell: HTMLButtonElement, tile: Tile}>} */
const entries = new Map();
/** The box of each group, by its label. @type {Map<string, HTMLElement>} */
let boxes = new Map();
/** @type {HTMLButtonElement[]} */
let shown = [];
/** The only cell that Tab stops at. @type {HTMLButtonElement | undefined} */
let current;
/** The server that the line above the grid describes. */
let pointedName = "";
let layout = "";
let isLoaded = false;

/**
 * @param {HTMLElement} cell
 * @param {Pick<Tile, "state" | "power" | "mark">} tile
 */
export function paint(cell, { state, power, mark }) {
  cell.className = `cell${power === "On" ? " on" : ""}${mark ? ` is-${mark}` : ""}`;
  cell.dataset.state = state;
  cell.textContent = (state === "Released" ? "L" : state.charAt(0) || "N") + (mark ? SIGNS[mark] : "");
}

/** @param {Tile[]} servers */
export function showServers(servers) {
  const names = new Set(servers.map((tile) => tile.name));
  for (const name of entries.keys()) if (!names.has(name)) entries.delete(name);
  for (const tile of servers) {
    const former = entries.get(tile.name);
    const cell = former?.cell ?? newCell(tile.name);
    if (former?.tile.summary !== tile.summary || former.tile.mark !== tile.mark) {
      paint(cell, tile);
      cell.ariaLabel = `${tile.name}: ${tile.summary}`;
    }
    entries.set(tile.name, { cell, tile });
  }
  isLoaded = true;
  arrange();
  showPointed();
}

/** @param {string} name */
function newCell(name) {
  const cell = make("button", "cell");
  cell.value = name;
  cell.tabIndex = -1;
  return cell;
}

function showPointed() {
  const text = entries.get(pointedName)?.cell.ariaLabel ?? "";
  if (pointed.textContent !== text) pointed.textContent = text;
}

/** Offers every label for grouping, and chooses the address's or else the rack. */
function showGroupOptions() {
  const labels = new Set([...entries.values()].flatMap(({ tile }) => Object.keys(tile.labels)));
  const chosen = part("group") ?? [...labels].find((key) => key.endsWith("rack")) ?? "";
  const keys = [...labels.add("").add(chosen)].sort();
  if (JSON.stringify(keys) !== JSON.stringify([...group.options].map((option) => option.value))) {
    group.replaceChildren(...keys.map((key) => new Option(key || "nothing", key)));
  }
  if (group.value !== chosen) group.value = chosen;
}

/** The servers that have each word of the filter in their name, their facts or a label. */
function matching() {
  const wanted = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (/** @type {Tile} */ { name, words, labels }) => {
    const text = [name, words, ...Object.entries(labels).map((label) => label.join("="))].join(" ").toLowerCase();
    return wanted.every((word) => text.includes(word));
  };
  return [...entries.values()].filter(({ tile }) => wanted.length === 0 || matches(tile));
}

function arrange() {
  if (!isLoaded) return;
  showGroupOptions();
  const unlabelled = group.value ? `no ${group.value}` : "all";
  const labelOf = (/** @type {Tile} */ { labels }) =>
    Object.hasOwn(labels, group.value) ? labels[group.value] : unlabelled;
  const groups = [...Map.groupBy(matching(), ({ tile }) => labelOf(tile))].sort(([a], [b]) => order(a, b));
  const next = JSON.stringify([
    entries.size,
    groups.map(([label, members]) => [label, members.map(({ tile }) => tile.name)]),
  ]);
  if (next === layout) return;
  layout = next;

  const hadFocus = grid.contains(document.activeElement);
  const position = current ? shown.indexOf(current) : 0;
  const cells = groups.map(([, members]) =>
    members.sort((a, b) => order(a.tile.name, b.tile.name)).map(({ cell }) => cell),
  );
  boxes = new Map(groups.map(([label], index) => [label, fillBox(label, cells[index])]));
  shown = cells.flat();
  const note = make("p", "note", entries.size > 0 ? "No server matches." : "There are no servers.");
  keepOnly(grid, shown.length > 0 ? [...boxes.values()] : [note]);
  // If the focused server has gone, its neighbour takes the focus.
  const fallback = shown[hadFocus ? Math.min(position, shown.length - 1) : 0];
  select(current?.isConnected ? current : fallback, hadFocus && !grid.contains(document.activeElement));
}

/**
 * @param {string} label
 * @param {HTMLButtonElement[]} cells
 */
function fillBox(label, cells) {
  const box =
    boxes.get(label) ??
    make("div", "", make("h3", ""), Object.assign(make("div", "cells"), { role: "group", ariaLabel: label }));
  const [heading, container] = box.children;
  const title = `${label} (${cells.length})`;
  if (heading.textContent !== title) heading.textContent = title;
  keepOnly(container, cells);
  return box;
}

/**
 * @param {Element} parent
 * @param {Element[]} children
 */
function keepOnly(parent, children) {
  const kept = new Set(children);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  place(parent, children);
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
  openView(`Server/${entry.tile.name}`);
});
for (const type of ["focusin", "mouseover"]) {
  grid.addEventListener(type, (event) => {
    pointedName = entryAt(event)?.tile.name ?? pointedName;
    showPointed();
  });
}
group.addEventListener("change", () => replacePart("group", group.value));
filter.addEventListener("input", () => {
  replacePart("filter", filter.value || null);
  arrange();
});
filter.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  select(shown[0], true);
  if (shown.length === 1) shown[0].click();
});
followAddress(() => {
  if (filter.value !== (part("filter") ?? "")) filter.value = part("filter") ?? "";
  arrange();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === filter) return;
  event.preventDefault();
  filter.focus();
});
