// Requests over a bare WebSocket. Unlike the stock client it never resends, so each call is one attempt.
import { RawSocket } from '../../tests/support/raw-socket.js';
import { within } from '../../tests/support/wait.js';
import { Refusal } from '../history.js';

export const IMPATIENT_MS = 1500;

export class Socket {
  #raw;
  #lastId = 0;

  /** After a failure it connects anew, to the node that `pickNode` gives. `rowlock` goes into each handshake. */
  constructor(pickNode, rowlock) {
    Object.assign(this, { pickNode, rowlock });
  }

  async #connect() {
    const { api } = this.pickNode();
    const raw = new RawSocket(api.socketUrl(api.token));
    // The request has not been sent yet.
    const problem = await within('a handshake', raw.shakeHands({ rowlock: this.rowlock }), IMPATIENT_MS)
      .then(() => raw.handshake.error ?? raw.handshake.rowlock?.error, () => ({ code: 'ERR_UNREACHABLE' }));
    if (!problem) return raw;
    raw.close();
    throw new Refusal(problem);
  }

  /** Returns the answer, which adds the `ticket` if it had to wait. */
  async request(fields, timeoutMs = IMPATIENT_MS) {
    if (!this.#raw || this.#raw.closure) this.#raw = await this.#connect();
    const id = ++this.#lastId;
    this.#raw.send({ ...fields, id });
    const answer = await this.take((message) => message.id === id && message.a === fields.a, timeoutMs);
    if (answer.error) throw new Refusal(answer.error);
    return { ...answer, ticket: this.#raw.inbox.find((message) => message.id === id && message.a === 'waiting')?.ticket };
  }

  take(matches, timeoutMs) {
    return within('a message', this.#raw.take(matches), timeoutMs).catch((error) => {
      this.close();
      throw error;
    });
  }

  close() {
    this.#raw?.close();
    this.#raw = undefined;
  }
}
