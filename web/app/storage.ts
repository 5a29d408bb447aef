// What the app remembers in this browser. Where storage is blocked or full, it lasts until a reload.

const PREFIX = 'rowlock.app.';
const unsaved = new Map<string, string | null>();

export interface Stored<Value> {
  key: string;
  get(): Value | undefined;
  /** `undefined` forgets it. */
  set(value: Value | undefined): void;
}

export function stored<Value>(name: string): Stored<Value> {
  const key = PREFIX + name;
  return {
    key,
    get() {
      try {
        return (JSON.parse((unsaved.has(key) ? unsaved.get(key) : localStorage.getItem(key)) ?? 'null') as Value | null) ?? undefined;
      } catch {
        return undefined;
      }
    },
    set(value) {
      const text = value === undefined ? null : JSON.stringify(value);
      try {
        if (text === null) localStorage.removeItem(key);
        else localStorage.setItem(key, text);
        unsaved.delete(key);
      } catch {
        unsaved.set(key, text);
      }
    },
  };
}
