// Locks and sessions as an add-on to a stock client, through its public hooks alone.
import { within } from './wait.js';

export const LONG_TTL_MS = 3_600_000;

const REQUESTS = new Set(['lock', 'unlock', 'renew', 'end']);
const PUSHES = new Set(['locks', 'session']);

export class Session {
  /** `{session, secret}`, sent in each handshake once a lock has opened the session. */
  credentials = {};
  pushed = [];
  #connection;
  #unanswered = new Map();
  #lastId = 0;

  /** Make it before the client has connected. It never renews by itself. */
  constructor({ connection }, { ttl = LONG_TTL_MS } = {}) {
    this.#connection = connection;
    connection.on('send', (message) => {
      if (message.a === 'hs') message.rowlock = { ttl, ...this.credentials };
    });
    connection.on('connected', () => this.#unanswered.forEach(({ message }) => connection.send(message)));
    connection.on('receive', (request) => {
      if (this.#takes(request.data)) request.data = null;
    });
  }

  #takes(message) {
    if (PUSHES.has(message.a)) this.pushed.push(message);
    if (!REQUESTS.has(message.a)) return PUSHES.has(message.a);
    if (message.secret) this.credentials = { session: message.session, secret: message.secret };
    this.#unanswered.get(message.id)?.resolve(message);
    this.#unanswered.delete(message.id);
    return true;
  }

  /** Returns the answer, or throws an error with the refusal's fields. */
  async request(fields) {
    const message = { ...fields, id: ++this.#lastId };
    const answered = new Promise((resolve) => this.#unanswered.set(message.id, { message, resolve }));
    if (this.#connection.canSend) this.#connection.send(message);
    const answer = await within(`the answer to ${message.a}`, answered);
    if (answer.error) throw Object.assign(new Error(), answer.error);
    return answer;
  }

  lock(doc, index, length = 0) {
    return this.request({ a: 'lock', c: doc.collection, d: doc.id, v: doc.version, index, length });
  }

  unlock(fence) {
    return this.request({ a: 'unlock', fence });
  }
}

/** A stock client of `user`, with the add-on, subscribed to document `id`. */
export async function openEditor(cluster, user, id, { first, ttl } = {}) {
  const client = cluster.client({ first, token: await cluster.tokenFor(user) });
  const session = new Session(client, { ttl });
  return { client, session, doc: await client.subscribe(id) };
}
