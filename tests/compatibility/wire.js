// A socket for the stock client on which nothing moves until the test moves it.
import { once } from 'node:events';

import WebSocket from 'ws';

import { overMsgpack, SUBPROTOCOL } from '../../examples/msgpack-socket.js';

const BARRIER = { a: 'f', c: 'barriers', d: 'barrier' };
const [OPEN, CLOSED] = [1, 3];

export class Wire {
  readyState = CLOSED;
  holdsOutgoing = false;
  holdsIncoming = false;
  #outgoing = [];
  #incoming = [];
  #webSocket;
  #socket;
  #barrier;

  async open(url, msgpack) {
    this.#webSocket = new WebSocket(url, msgpack ? [SUBPROTOCOL] : []);
    this.#socket = msgpack ? overMsgpack(this.#webSocket) : this.#webSocket;
    this.#socket.onmessage = ({ data }) => {
      const message = msgpack ? data : JSON.parse(data);
      if (message.c === BARRIER.c) this.#barrier.resolve();
      else this.#incoming.push(message);
    };
    this.#socket.onclose = ({ code, reason }) => this.#barrier?.reject(new Error(`the server closed with ${code}: ${reason}`));
    await once(this.#webSocket, 'open');
    this.readyState = OPEN;
    this.onopen?.();
  }

  send(text) {
    this.#outgoing.push(text);
  }

  /** Loses whatever is held. */
  close() {
    if (this.readyState === CLOSED) return;
    this.readyState = CLOSED;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#webSocket.terminate();
    this.#outgoing = [];
    this.#incoming = [];
    this.holdsOutgoing = this.holdsIncoming = false;
    this.onclose?.();
  }

  /** Returns once the server has dealt with all that was sent, and its news so far has come. */
  async synchronize() {
    if (this.readyState === CLOSED) return;
    this.#socket.send(JSON.stringify(BARRIER));
    await new Promise((resolve, reject) => (this.#barrier = { resolve, reject }));
  }

  get hasOutgoing() {
    return !this.holdsOutgoing && this.#outgoing.length > 0;
  }

  sendOutgoing() {
    for (const text of this.#outgoing.splice(0)) this.#socket.send(text);
    return this.synchronize();
  }

  get hasIncoming() {
    return !this.holdsIncoming && this.#incoming.length > 0;
  }

  deliverOne() {
    this.onmessage({ data: this.#incoming.shift() });
  }
}
