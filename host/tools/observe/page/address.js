// Keeps what the page shows in its address, so that every view can be shared, reloaded and gone back to.

/** @typedef {"view" | "filter" | "group"} Part */

function parts() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {Part} name */
export function part(name) {
  return parts().get(name);
}

/**
 * The present address with one part changed, or removed by null.
 * @param {Part} name
 * @param {string | null} value
 */
export function addressWith(name, value) {
  const changed = parts();
  if (value === null) changed.delete(name);
  else changed.set(name, value);
  return `#${changed.toString().replaceAll("%2F", "/")}`;
}

/** @param {string | null} address */
export function openView(address) {
  location.hash = addressWith("view", address);
}

/**
 * Changes a part without adding a step for Back, as typing would add one for each letter.
 * @param {Part} name
 * @param {string | null} value
 */
export function replacePart(name, value) {
  location.replace(addressWith(name, value));
}

/**
 * Calls `show` now, and whenever the address changes.
 * @param {() => void} show
 */
export function followAddress(show) {
  addEventListener("hashchange", show);
  show();
}
