// Asks `davit ui` again and again, and puts its failures into plain words.

/** A frozen `davit ui` accepts connections and never answers. */
const PATIENCE_MS = 8000;

/** A failure that `davit ui` has reported, in its own words. */
export class Refusal extends Error {}

/**
 * @template Reply
 * @param {string} path
 * @returns {Promise<Reply>}
 */
export async function ask(path, patienceMs = PATIENCE_MS) {
  const response = await fetch(path, { signal: AbortSignal.timeout(patienceMs) });
  if (!response.ok) throw new Refusal((await response.text()) || "This address is not valid any more.");
  return response.json();
}

/** @param {unknown} failure */
export function inPlainWords(failure) {
  return failure instanceof Refusal ? failure.message : "This cannot be refreshed, since no answer comes.";
}

/**
 * Calls `step` with this pause in between, until `signal` is aborted. A hidden page rests until it is shown.
 * @param {number} pauseMs
 * @param {AbortSignal | null} signal
 * @param {() => Promise<void>} step
 */
export async function repeat(pauseMs, signal, step) {
  while (!signal?.aborted) {
    await step();
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
    if (document.hidden) await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
  }
}
