// A document's history, read a page at a time. Showing any version takes one page and one snapshot,
// however long the history is.
import type { DocumentApi, Edit, NamedVersion } from 'rowlock-client';

import { Content } from '../model/content';
import { withMarks } from '../model/marks';
import { type TextType, textType } from '../model/types';

export const PAGE_EDITS = 500;
const MAX_PAGES_KEPT = 16;
const PAUSE_MS = 2 * 60_000;
/** People who type together share an entry, and one who takes over from another starts a new one. */
const HANDOVER_MS = 3000;

/** A stretch of edits that is shown as one. It leads to version `to`. */
export interface Entry {
  edits: Edit<unknown>[];
  to: number;
  ts: number;
  users: string[];
}

export type Picture = { kind: 'text'; type: TextType; content: Content } | { kind: 'json'; data: unknown } | { kind: 'deleted' };

function entryOf(edits: Edit<unknown>[]): Entry {
  const { v, ts } = edits.at(-1)!;
  return { edits, to: v + 1, ts, users: [...new Set(edits.map(({ user }) => user))] };
}

export const pageOf = (version: number) => Math.floor((version - 1) / PAGE_EDITS);

export class Timeline {
  /** The first and the last version that an edit leads to. */
  first = 1;
  last = 0;
  names: NamedVersion[] = [];
  #oldest = 0;
  readonly #api: DocumentApi;
  readonly #signal: AbortSignal;
  readonly #pages = new Map<number, Promise<Edit<unknown>[]>>();

  constructor(api: DocumentApi, signal: AbortSignal) {
    [this.#api, this.#signal] = [api, signal];
  }

  async load(version: number): Promise<void> {
    const [{ v, oldest }] = await Promise.all([this.#api.ops({ from: version, limit: 1 }, { signal: this.#signal }), this.loadNames()]);
    [this.first, this.last] = [Math.min(oldest + 1, v), v];
    this.#oldest = oldest;
  }

  async loadNames(): Promise<void> {
    this.names = await this.#api.names({ signal: this.#signal });
  }

  /** An answer can be cut short for its size. */
  async #fetchPage(page: number): Promise<Edit<unknown>[]> {
    const edits: Edit<unknown>[] = [];
    const end = Math.min((page + 1) * PAGE_EDITS, this.last);
    for (let from = Math.max(page * PAGE_EDITS, this.#oldest); from < end; ) {
      const { ops } = await this.#api.ops<unknown>({ from, limit: end - from }, { signal: this.#signal });
      edits.push(...ops);
      from = (ops.at(-1)?.v ?? end) + 1;
    }
    return edits;
  }

  /** Oldest first. */
  async entriesOf(page: number): Promise<Entry[]> {
    const fetching = this.#pages.get(page) ?? this.#fetchPage(page);
    this.#pages.delete(page);
    const edits = await fetching;
    this.#pages.set(page, fetching);
    for (const old of [...this.#pages.keys()].slice(0, -MAX_PAGES_KEPT)) this.#pages.delete(old);

    const named = new Set(this.names.map(({ v }) => v));
    const stretches: Edit<unknown>[][] = [];
    edits.forEach((edit, i) => {
      const previous = edits[i - 1];
      // Only an editor's ops have a `src`; a restore or a write over HTTP stands alone.
      const goesOn = previous?.op && previous.src && edit.op && edit.src && !named.has(edit.v);
      if (goesOn && edit.ts - previous.ts < (edit.user === previous.user ? PAUSE_MS : HANDOVER_MS)) stretches.at(-1)!.push(edit);
      else stretches.push([edit]);
    });
    return stretches.map(entryOf);
  }

  /** The entry that `version` is in, up to it. There is none if its edits are no longer kept. */
  async entryAt(version: number): Promise<Entry | undefined> {
    const whole = version > this.#oldest ? (await this.entriesOf(pageOf(version))).find(({ to }) => to >= version) : undefined;
    return whole && entryOf(whole.edits.filter(({ v }) => v < version));
  }

  async pictureOf(version: number, entry: Entry | undefined, showsChanges: boolean): Promise<Picture> {
    const [first] = entry?.edits ?? [];
    if (first?.del) return { kind: 'deleted' };
    const edits = showsChanges && first?.op ? entry!.edits : [];
    const snapshotAt = (v: number) => this.#api.snapshot<unknown>({ v }, { signal: this.#signal });
    const snapshot = await snapshotAt(edits[0]?.v ?? version);
    const type = textType(snapshot.type);
    if (!type) return { kind: 'json', data: (edits.length ? await snapshotAt(version) : snapshot).data };

    let data = snapshot.data;
    const changes = edits.map(({ user, op }) => {
      const change = type.toDelta(op, data);
      data = type.after(change, data);
      return { user, change };
    });
    return { kind: 'text', type, content: withMarks(Content.EMPTY.apply(type.contents(snapshot.data)), changes) };
  }
}
