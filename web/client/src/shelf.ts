// The stored drafts of one user in one document, and who may touch which.
//
//   rowlock.draft/USER/COLLECTION/ID/DRAFT/head   the pending ops; missing while there are none
//   rowlock.draft/USER/COLLECTION/ID/DRAFT/N      the content, and large ops
//   rowlock.unsent/USER/COLLECTION/ID/N           text that was handed back and not yet dismissed
//
// Only the tab that has claimed a draft's name writes to it.
import type { DraftStorage, Unsent } from './interface.js';
import { sleep } from './timing.js';
import { randomSecret } from './tokens.js';

const DRAFTS = 'rowlock.draft/';
const UNSENT = 'rowlock.unsent/';
const RETRY_CLAIM_MS = 50;

export const HEAD = 'head';

export type UnsentRecord = Pick<Unsent, 'code' | 'message' | 'text' | 'maybeSaved'>;

/** A draft's keys, and the claim on them. */
export class Slot {
  readonly #storage: DraftStorage;
  readonly #name: string;
  readonly release: () => void;

  constructor(storage: DraftStorage, name: string, release: () => void) {
    this.#storage = storage;
    this.#name = name;
    this.release = release;
  }

  static async claim(storage: DraftStorage, name: string): Promise<Slot | null> {
    const release = await storage.claim(name);
    return release && new Slot(storage, name, release);
  }

  get(part: string): string | null {
    return this.#storage.get(this.#name + part);
  }

  set(part: string, value: string): void {
    this.#storage.set(this.#name + part, value);
  }

  remove(part: string): void {
    this.#storage.remove(this.#name + part);
  }

  parts(): string[] {
    return this.#storage.keys().flatMap((key) => (key.startsWith(this.#name) ? [key.slice(this.#name.length)] : []));
  }

  erase(): void {
    for (const part of [HEAD, ...this.parts()]) this.remove(part);
  }
}

const namesUnder = (storage: DraftStorage, prefix: string) =>
  new Set(storage.keys().flatMap((key) => (key.startsWith(prefix) ? [key.slice(0, key.lastIndexOf('/') + 1)] : [])));

/** Removes the content that dead tabs kept for edits that were all saved, in any document. */
export async function sweep(storage: DraftStorage): Promise<void> {
  for (const name of namesUnder(storage, DRAFTS)) {
    const slot = storage.get(name + HEAD) === null ? await Slot.claim(storage, name) : null;
    if (slot?.get(HEAD) === null) slot.erase();
    slot?.release();
  }
}

export class Shelf {
  readonly #storage: DraftStorage;
  readonly #path: string;

  constructor(storage: DraftStorage, user: string, collection: string, id: string) {
    this.#storage = storage;
    this.#path = `${[user, collection, id].map(encodeURIComponent).join('/')}/`;
  }

  async newSlot(): Promise<Slot> {
    const slot = await Slot.claim(this.#storage, `${DRAFTS}${this.#path}${randomSecret()}/`);
    if (!slot) throw new Error('the storage refused a claim on a new name');
    return slot;
  }

  /** A dead tab's draft, if there is one. More than one of `tries` is for a page whose forerunner is still on its way out. */
  async orphan(tries = 1): Promise<Slot | null> {
    const names = [...namesUnder(this.#storage, DRAFTS + this.#path)].filter((name) => this.#storage.get(name + HEAD) !== null);
    for (const name of names) {
      const slot = await Slot.claim(this.#storage, name);
      if (slot && slot.get(HEAD) !== null) return slot;
      slot?.release();
    }
    return names.length && tries > 1 ? sleep(RETRY_CLAIM_MS).then(() => this.orphan(tries - 1)) : null;
  }

  /** Returns a function that removes it again. */
  keepUnsent(record: UnsentRecord): () => void {
    const key = `${UNSENT}${this.#path}${Date.now()}${randomSecret()}`;
    this.#storage.set(key, JSON.stringify(record));
    return () => this.#storage.remove(key);
  }

  keptUnsent(): { record: UnsentRecord; remove: () => void }[] {
    const keys = this.#storage.keys().filter((key) => key.startsWith(UNSENT + this.#path));
    return keys.sort().map((key) => ({ record: parseUnsent(this.#storage.get(key) ?? ''), remove: () => this.#storage.remove(key) }));
  }
}

export const damagedRecord = (text: string): UnsentRecord => ({ code: 'ERR_DRAFT_DAMAGED', message: 'stored edits could not be read', text, maybeSaved: true });

function parseUnsent(stored: string): UnsentRecord {
  try {
    return { ...damagedRecord(stored), ...(JSON.parse(stored) as object) };
  } catch {
    return damagedRecord(stored);
  }
}
