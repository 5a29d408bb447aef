// An editor with a session, who locks a part of documents.
import { Session } from '../../tests/support/session.js';
import { Editor, answered, asRefusal } from './editor.js';

export const FIRST_ROW = { index: 0, length: 0 };

export class Holder extends Editor {
  #session;
  #history;
  #sendCount = 0;

  constructor(name, client, history, ttl) {
    super(name, client, history);
    this.#history = history;
    this.#session = new Session(client, { ttl });
    client.connection.on('send', ({ a }) => ['lock', 'unlock'].includes(a) && this.#sendCount++);
  }

  /** The server does not recognize a resent lock request. So each lost attempt is an operation too. */
  async #request(fields, send) {
    const call = { process: this.name, ...fields };
    this.#sendCount = 0;
    const op = await this.#history.perform(call, () => send().catch(asRefusal));
    for (let lost = this.#sendCount - 1; lost > 0; lost--) {
      await this.#history.perform({ ...call, start: op.start }, () => Promise.reject(new Error('the connection was lost')));
    }
    return answered(op);
  }

  acquire(doc, fields, target = FIRST_ROW) {
    return this.#request({ f: 'acquire', key: doc.id, ...fields }, async () => {
      const { fence, session, range } = await this.#session.request({ a: 'lock', c: doc.collection, d: doc.id, v: doc.version, ...target });
      return { fence, session, v: range.v };
    });
  }

  release(key, fence) {
    return this.#request({ f: 'release', key, fence }, () => this.#session.unlock(fence).then(() => {}));
  }

  renew() {
    return this.#request({ f: 'renew' }, () => this.#session.request({ a: 'renew' }).then(({ session, ttl }) => ({ session, ttl })));
  }
}
