import { StagecrewError } from "./errors.js";

const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 5000;

/**
 * Waits, or throws the signal's reason as soon as it aborts.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function sleep(ms, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    const timer = setTimeout(() => {
      signal.removeEventListener("abort", abort);
      resolve();
    }, ms);
    signal.addEventListener("abort", abort, { once: true });
  });
}

/** Delays that double, with jitter so that a restart doesn't bring every client back at once. */
export class Backoff {
  #delay = FIRST_DELAY_MS;

  reset() {
    this.#delay = FIRST_DELAY_MS;
  }

  /** @param {AbortSignal} signal */
  wait(signal) {
    const ms = this.#delay * (0.5 + Math.random() / 2);
    this.#delay = Math.min(this.#delay * 2, LONGEST_DELAY_MS);
    return sleep(ms, signal);
  }
}

/**
 * Repeats a call for as long as it fails for a temporary cause.
 * @template T
 * @param {() => Promise<T>} call
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export async function retry(call, signal) {
  const backoff = new Backoff();
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof StagecrewError && error.temporary)) throw error;
    }
    await backoff.wait(signal);
  }
}
