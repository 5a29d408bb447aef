// Records as sharedb-mongo keeps them, and files as mongoexport writes them.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { KINDS } from './edits.js';

export const EXIT_INCOMPLETE = 6;

const FIRST_MS = Date.UTC(2021, 2, 4);
const plain = (data) => (data === undefined ? data : JSON.parse(JSON.stringify(data)));
let objectIds = 0;

/** A document with its ops, and with what it was after each of them. */
export class Exported {
  ops = [];
  versions = [{ v: 0, type: null }];
  #kind;
  #link = null;

  constructor(id, kind = 'text') {
    this.id = id;
    this.#kind = KINDS[kind];
  }

  get now() {
    return this.versions.at(-1);
  }

  /** Adds an op that never commits. */
  orphan(body) {
    const { v } = this.now;
    const _id = { $oid: (0x6040000000000000n + BigInt(++objectIds)).toString(16).padStart(24, '6') };
    this.ops.push({ _id, src: 'c1', seq: objectIds, v, ...plain(body), m: { ts: FIRST_MS + 1000 * v, userId: 'ada' }, c: null, d: this.id, o: this.#link });
    return this;
  }

  #commit(body, type, data) {
    this.#link = this.orphan(body).ops.at(-1)._id;
    this.versions.push({ v: this.now.v + 1, type, data: plain(data) });
    return this;
  }

  create(data = this.#kind.initial()) {
    const { type } = this.#kind;
    return this.#commit({ create: { type: type.uri, data } }, type.uri, type.create(plain(data)));
  }

  edit(op) {
    return this.#commit({ op }, this.now.type, this.#kind.type.apply(plain(this.now.data), plain(op)));
  }

  del() {
    return this.#commit({ del: true }, null);
  }

  /** Some of the edits win a race against another. */
  editRandomly(random, count) {
    for (let i = 0; i < count; i++) {
      if (random.oneIn(4)) this.orphan({ op: this.#kind.op(random, this.now.data) });
      this.edit(this.#kind.op(random, this.now.data));
    }
    return this;
  }

  get snapshot() {
    const { v, type, data } = this.now;
    const spread = data === undefined || data?.constructor === Object ? data : { _data: data };
    return { _id: this.id, ...spread, _type: type, _v: v, _m: { ctime: FIRST_MS, mtime: FIRST_MS + 1000 * (v - 1) }, _o: this.#link };
  }
}

export const asLines = (records, replacer) => records.map((record) => `${JSON.stringify(record, replacer)}\n`).join('');

/** The two files of a collection. `write` turns records into a file's contents. */
export function filesOf(documents, write = asLines, extension = '.json') {
  return {
    [`notes${extension}`]: write(documents.map(({ snapshot }) => snapshot)),
    [`o_notes${extension}`]: write(documents.flatMap(({ ops }) => ops)),
  };
}

/** Returns a new directory under `parent` with those files. */
export function writeFiles(parent, files) {
  const directory = mkdtempSync(join(parent, 'export-'));
  for (const [name, contents] of Object.entries(files)) writeFileSync(join(directory, name), contents);
  return directory;
}
