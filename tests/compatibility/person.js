// One party to a conversation: a stock client, or a bare socket, and a record of all that it sees.
import { clientLibrary } from '../support/client.js';
import { Wire } from './wire.js';

const DOC_EVENTS = ['load', 'create', 'del', 'before op', 'op', 'op batch'];
const QUERY_EVENTS = ['insert', 'remove', 'move', 'extra'];
const ROUTING_FIELDS = ['a', 'c', 'd', 'id', 'ch', 'b'];
const JSON0 = 'http://sharejs.org/types/JSONv0';

const failure = (error) => ({ error: error.code ?? null });
const stateOf = (doc) => ({ v: doc.version, type: doc.type?.name, data: doc.data });
const idsOf = (docs) => docs?.map(({ id }) => id);

class Party {
  wire = new Wire();
  #connections = 0;

  /** `first` is the node to start at. */
  constructor(stage, name, first) {
    Object.assign(this, { stage, name, first });
  }

  /** Each time to the next node. */
  async connect() {
    const { urls, msgpack } = this.stage;
    await this.wire.open(urls[(this.first + this.#connections++) % urls.length], msgpack);
  }

  note(subject, ...event) {
    this.stage.note(`${this.name}: ${subject}`, event);
  }

  noteStates() {}
}

export class Person extends Party {
  #watched = new Map();

  constructor(...where) {
    super(...where);
    const library = clientLibrary(this.stage.version);
    library.logger.setMethods({ warn() {} });
    this.connection = new library.Connection(this.wire);
    this.connection.on('doc', (doc) => this.#watchDoc(doc));
    this.#watch(this.connection, 'connection', () => this.connection.state);
    this.connection.on('pong', () => this.note('connection', 'pong'));
  }

  get id() {
    return this.connection.id;
  }

  #watch(target, subject, state) {
    this.#watched.set(target, { subject, state });
    this.stage.owners.set(target, (...event) => this.note(subject, ...event));
    target.on('error', (error) => this.note(subject, 'error event', failure(error)));
    return target;
  }

  #watchDoc(doc) {
    this.#watch(doc, doc.id, () => ({ ...stateOf(doc), subscribed: doc.subscribed, pending: doc.hasPending() }));
    for (const event of DOC_EVENTS) doc.on(event, (...args) => this.note(doc.id, event, ...args, stateOf(doc)));
  }

  noteStates() {
    for (const { subject, state } of this.#watched.values()) this.stage.noteChange(`${this.name}: ${subject}`, 'state', state());
  }

  doc(id = 'doc') {
    return this.connection.get(this.stage.collection, id);
  }

  /** `method` is fetchSnapshot or fetchSnapshotByTimestamp. */
  askForSnapshot(method, id, moment, label = moment) {
    this.connection[method](this.stage.collection, id, moment, (error, snapshot) => {
      this.note(`${method} of ${id} at ${label}`, error ? failure(error) : snapshot);
    });
  }

  /** Of a plain channel, or of a document. Being told the same value again is no news. */
  presence(doc) {
    const { collection } = this.stage;
    const presence = doc ? this.connection.getDocPresence(collection, doc.id) : this.connection.getPresence(`${collection}-room`);
    presence.on('receive', (id, value) => this.stage.noteChange(`${this.name}: presence of ${id}`, 'receive', value, null));
    return this.#watch(presence, 'presence', () => ({ subscribed: presence.subscribed, others: presence.remotePresences }));
  }

  localPresence(presence, id = this.name) {
    return this.#watch(presence.create(id), `own presence ${id}`, () => null);
  }

  /** `method` is createFetchQuery or createSubscribeQuery. */
  query(method, filter, options = {}) {
    const subject = `query ${this.connection.nextQueryId}`;
    const query = this.connection[method](this.stage.collection, filter, options, (error, results, extra) => {
      this.note(subject, 'callback', error ? failure(error) : { results: idsOf(results), extra });
    });
    for (const event of QUERY_EVENTS) {
      query.on(event, (first, ...rest) => this.note(subject, event, event === 'extra' ? first : idsOf(first), ...rest));
    }
    return this.#watch(query, subject, () => ({ results: idsOf(query.results), extra: query.extra }));
  }
}

/** Speaks the protocol itself, as a client in another language would. */
export class Stranger extends Party {
  #asked = 0;

  constructor(...where) {
    super(...where);
    this.wire.onopen = () => this.send({ a: 'hs', id: this.id ?? null, protocol: 1, protocolMinor: 2 });
    this.wire.onmessage = ({ data }) => this.#hear(data);
  }

  #hear(message) {
    if (message.a === 'hs' && !message.error) this.id = message.id;
    // Both of these are the server's choice: the id in `init`, and how much a refusal repeats of its request.
    if (message.a === 'init') delete message.id;
    if (message.error) message = { ...Object.fromEntries(ROUTING_FIELDS.map((field) => [field, message[field]])), ...failure(message.error) };
    // No type means json0.
    const spelledOut = JSON.stringify(message, (key, value) => (key === 'data' && value?.v >= 0 ? { type: JSON0, ...value } : value));
    this.note(`after request ${this.#asked}`, JSON.parse(spelledOut));
  }

  send(message) {
    this.wire.send(JSON.stringify(message));
  }

  /** `c` is filled in. */
  ask(message) {
    this.#asked++;
    this.note(`after request ${this.#asked}`, 'asked', message);
    this.send({ c: this.stage.collection, ...message });
    return this.stage.settleNews();
  }
}
