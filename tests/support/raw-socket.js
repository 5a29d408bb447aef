// A WebSocket with no client behind it, for tests of the exact messages and their order.
import { EventEmitter, once } from 'node:events';

import WebSocket from 'ws';

import { pack, SUBPROTOCOL, unpack } from '../../examples/msgpack-socket.js';
import { COLLECTION } from './node.js';
import { within } from './wait.js';

const MAX_PAYLOAD_BYTES = 1 << 28;
const BARRIER_ID = 'read-as-a-barrier';

export class RawSocket {
  /** Messages that have come and that nobody has taken. */
  inbox = [];
  /** `{code, reason}`, once it has closed. */
  closure = null;
  #changes = new EventEmitter();
  #format;
  #sequence = 0;
  #problem = '';
  #webSocket;

  constructor(url, { msgpack = false } = {}) {
    this.#format = msgpack ? { write: pack, read: unpack } : { write: JSON.stringify, read: JSON.parse };
    this.#webSocket = new WebSocket(url, msgpack ? [SUBPROTOCOL] : [], { maxPayload: MAX_PAYLOAD_BYTES });
    // The connection underneath, for frames that `ws` would not send and for not reading.
    this.#webSocket.on('upgrade', (response) => (this.tcp = response.socket));
    this.#webSocket.on('error', (error) => (this.#problem = error.message));
    this.#webSocket.on('message', (data) => {
      this.inbox.push(this.#format.read(data));
      this.#changes.emit('change');
    });
    this.#webSocket.on('close', (code, reason) => {
      this.closure = { code, reason: reason.toString() || this.#problem };
      this.#changes.emit('change');
    });
  }

  async shakeHands(fields) {
    this.greeting = await this.next();
    this.handshake = await this.request({ a: 'hs', id: null, protocol: 1, protocolMinor: 2, ...fields });
    this.id = this.handshake.id;
  }

  /** A string goes as it is, and a Buffer as a binary message. */
  send(message) {
    this.#webSocket.send(typeof message === 'string' || Buffer.isBuffer(message) ? message : this.#format.write(message));
  }

  /** Removes and returns the first message that matches. Throws if the socket closes first. */
  async take(matches) {
    for (;;) {
      const index = this.inbox.findIndex(matches);
      if (index >= 0) return index ? this.inbox.splice(index, 1)[0] : this.inbox.shift();
      if (this.closure) throw new Error(`the socket closed with ${this.closure.code}: ${this.closure.reason}`);
      await within(`a message for which ${matches}`, once(this.#changes, 'change'));
    }
  }

  next() {
    return this.take(() => true);
  }

  /** Sends a message and returns its answer. Other messages stay in the inbox. */
  request(message) {
    this.send(message);
    const isOwn = (reply) => reply.seq === message.seq && (reply.error || reply.src === (message.src ?? this.id));
    return this.take((reply) => reply.a === message.a && (message.a !== 'op' || isOwn(reply)));
  }

  /** A request about one document. */
  ask(action, id, fields) {
    return this.request({ a: action, c: COLLECTION, d: id, ...fields });
  }

  /** An `op` message with the next `seq`. `fields` holds `op`, `create` or `del`. */
  opMessage(id, version, fields) {
    return { a: 'op', c: COLLECTION, d: id, v: version, seq: ++this.#sequence, ...fields };
  }

  submit(id, version, fields) {
    return this.request(this.opMessage(id, version, fields));
  }

  /** Empties the inbox, once everything that was committed before now has had its turn to come. */
  async drain() {
    this.send({ a: 'f', c: COLLECTION, d: BARRIER_ID });
    await this.take((message) => message.d === BARRIER_ID);
    return this.inbox.splice(0);
  }

  async closed() {
    while (!this.closure) await within('the socket to close', once(this.#changes, 'change'));
    return this.closure;
  }

  close() {
    this.#webSocket.terminate();
  }
}
