// A subscriber notes what a document holds at each version. Readers then ask every node for those
// versions, by number, name and time, while others edit the document and restore its old versions.
import { createHash } from 'node:crypto';
import { promisify } from 'node:util';

import { at, mergedRuns, textOf } from '../../tests/support/client.js';
import { COLLECTION, documentPath } from '../../tests/support/node.js';
import { until, within } from '../../tests/support/wait.js';
import { checkConvergence } from '../checks/convergence.js';
import { checkPast } from '../checks/past.js';
import { checkStreams } from '../checks/streams.js';
import { Keys } from '../generator.js';
import { Editor, asRefusal, noteFinalCopies } from './editor.js';
import { spawnTypists } from './edits.js';

const EDITS_PER_KEY = 500;
const TEXT = 'the first version\n';
const USUAL_LENGTH = 2000;
// Pastes are costly to replay, so that a checkpoint is taken about every hundred edits.
const MAX_PASTE_WORDS = 300;
const RECENT_VERSIONS = 5;

function digestOf(data) {
  const runs = data && mergedRuns(data).map(({ insert, attributes }) => [insert, attributes]);
  return createHash('sha256').update(JSON.stringify(runs ?? null)).digest('base64url').slice(0, 12);
}

function edit(editor, doc, random) {
  const { length } = textOf(doc.data);
  const index = random.below(length + 1);
  const selected = Math.min(random.below(length > USUAL_LENGTH ? USUAL_LENGTH : 4), length - index);
  const text = `${random.below(1000)}${random.pick([' ', '\n'])}`.repeat(random.oneIn(3) ? random.between(1, MAX_PASTE_WORDS) : 1);
  const change = selected && random.oneIn(4) ? [{ retain: selected, attributes: { bold: true } }] : [{ insert: text }, ...(selected ? [{ delete: selected }] : [])];
  return editor.submit(doc, at(index, ...change), { f: 'edit' });
}

class Past {
  /** `{key, v, ts}` for each version that the subscriber has seen, and `{key, v, name}` for each name. */
  versions = [];
  names = [];
  #watched = new WeakSet();
  #nameCount = 0;

  constructor(history) {
    this.history = history;
  }

  watch(doc) {
    if (this.#watched.has(doc)) return;
    this.#watched.add(doc);
    const note = () => {
      this.versions.push({ key: doc.id, v: doc.version, ts: Date.now() });
      this.history.note('version', { key: doc.id, v: doc.version, digest: digestOf(doc.data) });
    };
    note();
    doc.on('op', note);
  }

  /** Often one that a node may have neither merged nor applied yet. */
  pick(random) {
    return random.pick(random.oneIn(3) ? this.versions.slice(-RECENT_VERSIONS) : this.versions);
  }

  #read(process, fields, fetch) {
    return this.history.perform({ process, f: 'read', ...fields }, () => fetch().then(({ v, data }) => ({ v, digest: digestOf(data) })));
  }

  get(process, { api }, { key, v, name }) {
    return this.#read(process, { key, v, name }, () => api.call('GET', documentPath(key, name ? `?name=${name}` : `?v=${v}`)));
  }

  fetch(process, { connection }, { key, v, ts }, byTime) {
    const method = promisify(byTime ? connection.fetchSnapshotByTimestamp : connection.fetchSnapshot).bind(connection);
    return this.#read(process, byTime ? { key, ts } : { key, v }, () => within('a past version', method(COLLECTION, key, byTime ? ts : v)).catch(asRefusal));
  }

  async name(process, { api }, { key, v }) {
    const name = `name${++this.#nameCount}`;
    const { type } = await this.history.perform({ process, f: 'name', key, v, name }, () => api.call('PUT', documentPath(key, `/names/${name}`), { v }));
    if (type === 'ok') this.names.push({ key, v, name });
  }

  restore(process, { api }, { key, v }) {
    return this.history.perform({ process, f: 'restore', key, v }, () => api.call('POST', documentPath(key, '/restore'), { v }));
  }
}

function browse(past, process, node, client, random) {
  const version = past.pick(random);
  if (random.oneIn(20)) return past.name(process, node, version);
  if (random.oneIn(30)) return past.restore(process, node, version);
  if (random.oneIn(2)) return past.fetch(process, client, version, random.oneIn(3));
  return past.get(process, node, past.names.length && random.oneIn(4) ? random.pick(past.names) : version);
}

async function start(context) {
  const { cluster, generator, history } = context;
  const keys = new Keys('history', EDITS_PER_KEY);
  const past = new Past(history);
  const typists = await spawnTypists(context, keys, { count: 2, content: TEXT, edit });
  const subscriber = new Editor('subscriber', await cluster.connect('subscriber', 2), history);
  generator.spawn(subscriber.name, async () => past.watch(await subscriber.open(keys.used.at(-1), TEXT)));
  await until('a first version', () => past.versions.length);
  for (const [index, node] of cluster.nodes.entries()) {
    const name = `historian${index + 1}`;
    const client = await cluster.connect(name, index);
    generator.spawn(name, (random) => browse(past, name, node, client, random));
  }
  return () => noteFinalCopies(context, keys.used, [subscriber, ...typists]);
}

export const past = { start, checks: { 'past versions': checkPast, streams: checkStreams, convergence: checkConvergence } };
