/** One kind of event. */
export class Signal<Details extends unknown[] = []> {
  readonly #listeners: ((...details: Details) => unknown)[] = [];

  on(listener: (...details: Details) => unknown): void {
    this.#listeners.push(listener);
  }

  emit(...details: Details): void {
    for (const listener of this.#listeners) listener(...details);
  }
}

/** Takes what the client's `on` returns. */
export function untilAborted(signal: AbortSignal, ...removers: (() => void)[]): void {
  signal.addEventListener('abort', () => removers.forEach((remove) => remove()));
}

/** Returns a function that has `work` done once before the next paint, however often it is called. */
export function perFrame(work: () => void, signal: AbortSignal): () => void {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      if (!signal.aborted) work();
    });
  };
}

/** A lifetime that ends with `parent` at the latest. */
export function childOf(parent: AbortSignal): AbortController {
  const child = new AbortController();
  parent.addEventListener('abort', () => child.abort(), { signal: child.signal });
  return child;
}
