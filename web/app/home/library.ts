// The collections, folders and documents that one user can see, read a page at a time.
import { type Api, type Listing, type Me, type Meta, type Page, type Paging, RowlockError } from 'rowlock-client';

import type { Place } from '../routes';
import { stored } from '../storage';
import { mayCreateAnywhere, mayCreateIn } from './rights';

export const PAGE_SIZE = 50;
/** A list across collections asks each of them. */
export const MAX_MERGED_COLLECTIONS = 50;
const LARGEST_PAGE = 1000;
const MAX_NAMES = 10_000;
const FIRST_COLLECTION = 'documents';

export type Documents = AsyncGenerator<Meta, void>;
type Order = (a: Meta, b: Meta) => number;

const fold = (text: string) => text.toLowerCase();
const byTitle: Order = (a, b) => Number(fold(a.title) > fold(b.title)) - Number(fold(a.title) < fold(b.title));
const byChanged: Order = (a, b) => b.changed - a.changed;
const byTrashed: Order = (a, b) => (b.trashed ?? 0) - (a.trashed ?? 0);
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export const keyOf = ({ c, d }: Pick<Meta, 'c' | 'd'>): string => JSON.stringify([c, d]);

/** A page may be short or empty with more to come. */
async function* paged<Name extends string, Item>(name: Name, limit: number, read: (paging: Paging) => Promise<Page<Name, Item>>): AsyncGenerator<Item, void> {
  for (let after: string | undefined; ; ) {
    const page = await read({ limit, after });
    yield* page[name] as Item[];
    if (page.next === null) return;
    after = page.next;
  }
}

export async function take<Item>(items: AsyncIterator<Item, void>, count: number): Promise<Item[]> {
  const taken = [];
  while (taken.length < count) {
    const next = await items.next();
    if (next.done) break;
    taken.push(next.value);
  }
  return taken;
}

/** Each source is in that order already. A document that two of them have comes once. */
async function* merged(sources: Documents[], order: Order): Documents {
  const headOf = async (source: Documents) => (await take(source, 1)).map((meta) => ({ meta, source }));
  const heads = (await Promise.all(sources.map(headOf))).flat();
  const seen = new Set<string>();
  for (let first; (first = heads.sort((a, b) => order(a.meta, b.meta)).shift()); ) {
    if (!seen.has(keyOf(first.meta))) yield first.meta;
    seen.add(keyOf(first.meta));
    heads.push(...(await headOf(first.source)));
  }
}

const lastCollection = stored<string>('collection');

export class Library {
  /** The last that were read, to show while the next are on their way. */
  collections: string[] = [];
  readonly folders = new Map<string, string[]>();
  #reading: Promise<string[]> | undefined;

  constructor(readonly api: Api, readonly me: Me) {}

  /** Callers that come together share one reading. */
  readCollections(): Promise<string[]> {
    return (this.#reading ??= this.#readCollections().finally(() => (this.#reading = undefined)));
  }

  async #readCollections(): Promise<string[]> {
    const listed = await take(paged('collections', LARGEST_PAGE, (paging) => this.api.collections(paging)), MAX_NAMES);
    const names = new Set([...listed, ...Object.keys(this.me.grants).filter((name) => name !== '*')]);
    if (!names.size && mayCreateAnywhere(this.me)) names.add(FIRST_COLLECTION);
    return (this.collections = [...names].sort(byName));
  }

  /** With those that hold only other folders. */
  async readFolders(c: string): Promise<string[]> {
    const listed = await take(paged('folders', LARGEST_PAGE, (paging) => this.api.folders(c, paging)), MAX_NAMES);
    const paths = [...new Set(listed.flatMap(ancestry))].sort((a, b) => byName(a.replaceAll('/', '\t'), b.replaceAll('/', '\t')));
    this.folders.set(c, paths);
    return paths;
  }

  get writableCollections(): string[] {
    return this.collections.filter((c) => mayCreateIn(this.me, c));
  }

  /** Where a new document goes when no folder is open: the collection that was used last. */
  get defaultPlace(): Place | null {
    const writable = this.writableCollections;
    const c = writable.find((name) => name === lastCollection.get()) ?? writable[0];
    return c === undefined ? null : { c, folder: '' };
  }

  noteUsed(c: string): void {
    lastCollection.set(c);
  }

  list(c: string, listing: Listing): Documents {
    return paged('docs', PAGE_SIZE + 1, (paging) => this.api.list(c, { ...listing, ...paging }));
  }

  shared(): Documents {
    return this.#singles(byChanged, (meta) => !meta.trashed);
  }

  recent(): Documents {
    return this.#everywhere({ sort: 'changed' }, byChanged, (meta) => !meta.trashed);
  }

  trash(): Documents {
    return this.#everywhere({ trash: true }, byTrashed, (meta) => Boolean(meta.trashed));
  }

  search(prefix: string): Documents {
    return this.#everywhere({ prefix, sort: 'title' }, byTitle, (meta) => !meta.trashed && fold(meta.title).startsWith(fold(prefix)));
  }

  async *#everywhere(listing: Listing, order: Order, matches: (meta: Meta) => boolean): Documents {
    const collections = (await this.readCollections()).slice(0, MAX_MERGED_COLLECTIONS);
    yield* merged([...collections.map((c) => this.list(c, listing)), this.#singles(order, matches)], order);
  }

  /** Those that the user is a member of, and those that the token names. No index orders them. */
  async *#singles(order: Order, matches: (meta: Meta) => boolean): Documents {
    const ignoreMissing = (error: unknown) => {
      if (error instanceof RowlockError && error.status === 404) return [];
      throw error;
    };
    const named = Object.entries(this.me.documents).flatMap(([c, roles]) => Object.keys(roles).map((d) => this.api.document(c, d).meta().catch(ignoreMissing)));
    const all = await Promise.all([take(paged('docs', LARGEST_PAGE, (paging) => this.api.shared(paging)), MAX_NAMES), ...named]);
    yield* [...new Map(all.flat().map((meta) => [keyOf(meta), meta])).values()].filter(matches).sort(order);
  }
}

/** `a/b` gives `a` and `a/b`. */
export const ancestry = (folder: string): string[] => (folder ? folder.split('/').map((_, i, names) => names.slice(0, i + 1).join('/')) : []);
export const parentOf = (folder: string): string => folder.slice(0, Math.max(0, folder.lastIndexOf('/')));
export const nameOf = (folder: string): string => folder.slice(folder.lastIndexOf('/') + 1);
export const inside = (folder: string, name: string): string => [folder, name].filter(Boolean).join('/');
export const describePlace = ({ c, folder }: Place): string => inside(c, folder).replaceAll('/', ' / ');
