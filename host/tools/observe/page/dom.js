// Helpers that build the page's elements. All data is inserted as text, and nothing is ever parsed as HTML.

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

/** @param {Row} row */
export function title(row) {
  return `${row.kind} ${row.namespace ? `${row.namespace}/` : ""}${row.name}`;
}

/** @param {Row} row */
export function summary(row) {
  const facts = [row.state, row.power, row.claim && `claimed by ${row.claim}`].filter(Boolean).join(", ");
  return [facts, row.reason && `${row.reason}: ${row.message}`].filter(Boolean).join(". ");
}
