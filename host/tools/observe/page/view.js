// The dialog that shows the object or the problem that the address names.

import { followAddress, openView, part } from "./address.js";
import { byId, link, make, renderSections, update } from "./dom.js";
import { ask, inPlainWords, repeat } from "./poll.js";
import { followHistory } from "./timeline.js";

const REFRESH_MS = 2000;

const dialog = byId("view", HTMLDialogElement);
const heading = byId("view-heading", HTMLElement);
const failure = byId("view-failure", HTMLElement);
const body = byId("view-body", HTMLElement);

/** @type {{address: string | null, stop: AbortController}} */
let shown = { address: null, stop: new AbortController() };

function showAddress() {
  const address = part("view");
  if (address === shown.address) return;
  shown.stop.abort();
  shown = { address, stop: new AbortController() };
  document.title = address ? `${address} - Davit` : "Davit";
  if (!address) return dialog.close();
  for (const element of [failure, body]) element.replaceChildren();
  heading.replaceChildren(address);
  if (dialog.open) heading.focus();
  else dialog.showModal();
  follow(address, shown.stop.signal);
}

/**
 * @param {string} address
 * @param {AbortSignal} signal
 */
function follow(address, signal) {
  let hasHistory = false;
  repeat(REFRESH_MS, signal, async () => {
    try {
      /** @type {View} */
      const view = await ask(`view?${new URLSearchParams({ address })}`);
      if (signal.aborted) return;
      update(failure, []);
      update(heading, [view.title]);
      update(body, render(view));
      if (view.object && !hasHistory) followHistory(view.object, signal);
      hasHistory = true;
    } catch (error) {
      if (!signal.aborted) update(failure, [inPlainWords(error)]);
    }
  });
}

/** @param {View} view */
function render({ mark, lines, facts, sections }) {
  const terms = facts.flatMap(({ name, value, address }) => [
    make("dt", "", name),
    make("dd", "", link(value, address)),
  ]);
  return [
    make("div", mark ?? "", ...lines.filter(Boolean).map((line) => make("p", "", line))),
    make("dl", "", ...terms),
    ...renderSections(sections),
  ];
}

// Escape and the button change the address, and the dialog follows that.
dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  openView(null);
});
byId("view-close", HTMLElement).addEventListener("click", () => openView(null));
followAddress(showAddress);
