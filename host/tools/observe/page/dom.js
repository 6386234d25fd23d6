// Helpers that build and update the page's elements. All data is inserted as text, and nothing is ever parsed as HTML.

import { addressWith } from "./address.js";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} type
 * @returns {Type}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Names an element among its siblings, so that `update` finds it again when others come and go.
 * @template {HTMLElement} Type
 * @param {string} key
 * @param {Type} element
 */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/**
 * Makes the children of `parent` like `wanted`. It keeps each node that can stay, and with it the focus, the selection
 * and what the reader has unfolded.
 * @param {Element} parent
 * @param {(Node | string)[]} wanted
 */
export function update(parent, wanted) {
  const identity = (/** @type {Node} */ node) => `${node.nodeName} ${node instanceof HTMLElement && node.dataset.key}`;
  const unused = Map.groupBy(parent.childNodes, identity);
  const children = wanted.map((child) => {
    const node = typeof child === "string" ? new Text(child) : child;
    const former = unused.get(identity(node))?.shift();
    return former ? makeLike(former, node) : node;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  place(parent, children);
}

/**
 * Puts the nodes into `parent` in this order, and moves none that is in its place.
 * @param {Element} parent
 * @param {Node[]} nodes
 */
export function place(parent, nodes) {
  const focused = document.activeElement;
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * @param {Node} node
 * @param {Node} model
 */
function makeLike(node, model) {
  if (node instanceof Element && model instanceof Element) {
    for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
      const value = model.getAttribute(name);
      if (name === "open" || value === node.getAttribute(name)) continue;
      if (value === null) node.removeAttribute(name);
      else node.setAttribute(name, value);
    }
    update(node, [...model.childNodes]);
  } else if (node.nodeValue !== model.nodeValue) {
    node.nodeValue = model.nodeValue;
  }
  return node;
}

/**
 * A link to a view, or plain text where there is no address.
 * @param {string} text
 * @param {string | null} address
 */
export function link(text, address) {
  if (address === null) return make("span", "", text);
  return Object.assign(make("a", "", text), { href: addressWith("view", address) });
}

/** @param {Section[]} sections */
export function renderSections(sections) {
  const shown = sections.filter(({ items, empty }) => items.length > 0 || empty !== null);
  return shown.map(({ title, items, empty }) => {
    const body = items.length > 0 ? make("ul", "") : make("p", "note", empty ?? "");
    for (const item of items) body.append(renderItem(item));
    // A count in the title changes, and the section stays.
    return keyed(title.replace(/\d+/, ""), make("section", "", make("h2", "", title), body));
  });
}

/** @param {Item} item */
function renderItem({ title, address, status, mark, lines, progress }) {
  const heading = make("p", "", link(title, address), " ", make("span", mark ?? "note", status));
  const bar = progress && Object.assign(make("progress", ""), { max: progress[1] || 1, value: progress[0] });
  if (bar) bar.ariaLabel = title;
  const notes = lines.filter(Boolean).map((line) => make("p", "note", line));
  return keyed(address ?? title, make("li", mark ? `is-${mark}` : "", heading, bar ?? "", ...notes));
}
