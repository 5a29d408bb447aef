export interface Listenable<Events extends Record<keyof Events, unknown[]>> {
  /** Returns a function that removes the listener. */
  on<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): () => void;
  off<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): void;
}

export class Emitter<Events extends Record<keyof Events, unknown[]>> implements Listenable<Events> {
  readonly #listeners = new Map<keyof Events, Set<unknown>>();

  on<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): () => void {
    this.#listeners.set(name, (this.#listeners.get(name) ?? new Set()).add(listener));
    return () => this.off(name, listener);
  }

  off<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): void {
    this.#listeners.get(name)?.delete(listener);
  }

  protected isHeard(name: keyof Events): boolean {
    return Boolean(this.#listeners.get(name)?.size);
  }

  /** A listener's exception is thrown later, because inside ShareDB's apply it would cost all unsent edits. */
  emit<Name extends keyof Events>(name: Name, ...args: Events[Name]): void {
    for (const listener of [...(this.#listeners.get(name) ?? [])]) {
      try {
        (listener as (...args: Events[Name]) => void)(...args);
      } catch (error) {
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
}
