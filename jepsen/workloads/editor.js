// A user with a stock client, who moves on from document to document. It notes each document's
// stream of ops and its own last copy, for the checks of order and of convergence.
import { setTimeout as sleep } from 'node:timers/promises';

import { at, call, textOf } from '../../tests/support/client.js';
import { until } from '../../tests/support/wait.js';
import { Refusal } from '../history.js';

// The last one is kept too, so that it has usually come to rest when its copy is noted.
const DOCUMENTS_KEPT = 2;
const RETRY_MS = 100;

// One editor creates each document: a stock client that loses that race blames a later op for it.
const creators = new Map();

const sortKeys = (name, value) => (value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value);

/** Equal documents give equal strings. */
const spell = (data) => (data.ops ? textOf(data) : JSON.stringify(data, sortKeys));

/** An error from the server always means a refusal, and has a code. A time-out has none. */
export const asRefusal = (error) => Promise.reject(error.code ? new Refusal(error) : error);

/** The client resends until it is answered, so an unknown outcome means that it is stuck. */
export function answered(op) {
  if (op.type === 'info') throw new Error(`${op.f} of ${op.key}: ${op.error}`);
  return op;
}

/** For `Editor.insert` into rich text. */
export const tokenAt = (index) => (token) => at(index, { insert: `${token};` });

export class Editor {
  /** The last ack that this client got. */
  lastAck;
  #open = new Map();
  #tokenCount = 0;
  #history;

  constructor(name, client, history) {
    Object.assign(this, { name, client });
    this.#history = history;
    client.connection.on('receive', ({ data }) => data && this.#hear(data));
  }

  #hear(message) {
    const record = (key, entry) => this.#open.get(key)?.stream.push(entry);
    if (message.error) return;
    if (message.a === 'op') {
      record(message.d, { v: message.v, op: message.src ? `${message.src}:${message.seq}` : `an HTTP write at ${message.v}` });
      if (message.src === this.client.connection.id) this.lastAck = message;
    } else if (['s', 'f'].includes(message.a) && message.data) {
      record(message.d, { v: message.data.v });
    } else if (['bs', 'bf'].includes(message.a)) {
      for (const [key, { v }] of Object.entries(message.data ?? {})) if (v !== undefined) record(key, { v });
    }
  }

  /** Subscribes, and creates the document if it is the first to come: rich text of a string, else json0. */
  async open(key, content) {
    if (!this.#open.has(key)) {
      if (this.#open.size === DOCUMENTS_KEPT) this.#leave(this.#open.keys().next().value);
      const entry = { stream: [] };
      this.#open.set(key, entry);
      entry.subscribed = this.client.subscribe(key);
    }
    const doc = await this.#open.get(key).subscribed;
    if (!creators.has(key)) creators.set(key, this);
    const creation = typeof content === 'string' ? [[{ insert: content }], 'rich-text'] : [structuredClone(content), 'json0'];
    await until(`${key} to exist`, async () => {
      // After a refusal, the client has no version until it has fetched the document anew.
      if (creators.get(key) === this && doc.version === 0) await call(doc, 'create', ...creation).catch(() => sleep(RETRY_MS));
      return doc.type;
    });
    return doc;
  }

  #leave(key) {
    const doc = this.client.get(key);
    this.#history.note('stream', { process: this.name, key, messages: this.#open.get(key).stream });
    if (doc.type && !doc.hasWritePending()) this.#history.note('copy', { client: this.name, key, v: doc.version, text: spell(doc.data) });
    this.#open.delete(key);
    doc.destroy();
  }

  /** Waits for the subscriptions to bring it to `versions`, by key, and leaves. */
  async finish(versions) {
    for (const key of [...this.#open.keys()]) {
      const doc = this.client.get(key);
      await until(`${key} to reach version ${versions.get(key)}`, () => doc.version >= versions.get(key))
        .catch(({ message }) => this.#history.note('client-error', { process: this.name, message }));
      this.#leave(key);
    }
  }

  /** Inserts a token that is like no other, by the op that `opFor` makes of it. */
  insert(doc, opFor, fields, outcome) {
    const value = `${this.name}.${++this.#tokenCount}`;
    return this.submit(doc, opFor(value), { f: 'insert', value, ...fields }, outcome);
  }

  /** `outcome` may give the operation a result, or refuse it after all. */
  async submit(doc, delta, fields, outcome) {
    const action = () => call(doc, 'submitOp', delta).catch(asRefusal).then(outcome);
    return answered(await this.#history.perform({ process: this.name, key: doc.id, ...fields }, action));
  }
}

/** Notes every node's copy of each of `keys`, and then the editors'. */
export async function noteFinalCopies({ cluster, history }, keys, editors) {
  const versions = new Map();
  for (const key of keys) {
    await Promise.all(cluster.nodes.map(async ({ name, api }) => {
      const [snapshot] = await until(`${name} to serve ${key}`, () => api.read(key).then((found) => [found], () => null));
      history.note('copy', { node: name, key, v: snapshot?.v ?? 0, text: snapshot ? spell(snapshot.data) : '' });
      versions.set(key, snapshot?.v ?? 0);
    }));
  }
  await Promise.all(editors.map((editor) => editor.finish(versions)));
}
