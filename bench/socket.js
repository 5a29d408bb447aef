// The least that speaks ShareDB's protocol, so that the client's own work stays out of the figures.
import { once } from 'node:events';
import WebSocket from 'ws';
import { pack, SUBPROTOCOL, unpack } from '../examples/msgpack-socket.js';

const JSON_FORMAT = { protocols: [], write: JSON.stringify, read: JSON.parse };
const MSGPACK_FORMAT = { protocols: [SUBPROTOCOL], write: pack, read: unpack };
const PUSHED = ['changes', 'q'];

export class Socket {
  /** Gets the ops of others. */
  onOp = () => {};
  /** Gets the news of feeds and live queries. */
  onPush = () => {};
  #webSocket;
  #format;
  #waiting = [];
  #sequence = 0;

  /** With the certificate `ca`, it speaks TLS. */
  static async open(address, token, { ca, usesMsgpack } = {}) {
    const socket = new Socket();
    socket.#format = usesMsgpack ? MSGPACK_FORMAT : JSON_FORMAT;
    socket.#webSocket = new WebSocket(`${ca ? 'wss' : 'ws'}://${address}/ws?token=${token}`, socket.#format.protocols, { ca, skipUTF8Validation: true, maxPayload: 0 });
    await once(socket.#webSocket, 'message');
    socket.#webSocket.on('message', (data) => socket.#receive(data));
    socket.#webSocket.on('error', () => {}); // `close` follows
    socket.#webSocket.on('close', (code) => socket.#waiting.splice(0).forEach(({ reject }) => reject(new Error(`the socket closed with ${code}`))));
    return socket;
  }

  #receive(data) {
    const arrived = performance.now();
    const message = this.#format.read(data);
    if (message.op) return this.onOp(message);
    if (PUSHED.includes(message.a)) return this.onPush(message);
    if (!this.#waiting.length) return undefined; // it was closed with answers under way
    const { resolve, reject, sent } = this.#waiting.shift();
    return message.error ? reject(new Error(message.error.message)) : resolve({ ...message, ms: arrived - sent });
  }

  /** Returns the answer, with the `ms` until its last byte. */
  ask(a, d, fields) {
    if (this.#webSocket.readyState !== WebSocket.OPEN) return Promise.reject(new Error('the socket is closed'));
    const sent = performance.now();
    this.#webSocket.send(this.#format.write({ a, c: 'bench', ...(d && { d }), ...fields }));
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject, sent }));
  }

  submit(d, v, fields) {
    return this.ask('op', d, { v, seq: ++this.#sequence, ...fields });
  }

  close() {
    this.#webSocket.terminate();
  }
}
