// The least that speaks ShareDB's protocol, so that the client's own work stays out of the figures.
import { once } from 'node:events';
import WebSocket from 'ws';

export class Socket {
  /** Gets the ops of others. */
  onOp = () => {};
  #webSocket;
  #waiting = [];
  #sequence = 0;

  static async open(address, token) {
    const socket = new Socket();
    socket.#webSocket = new WebSocket(`ws://${address}/ws?token=${token}`, { skipUTF8Validation: true });
    await once(socket.#webSocket, 'message');
    socket.#webSocket.on('message', (data) => socket.#receive(data));
    socket.#webSocket.on('close', (code) => socket.#waiting.splice(0).forEach(({ reject }) => reject(new Error(`the socket closed with ${code}`))));
    return socket;
  }

  #receive(data) {
    const arrived = performance.now();
    const message = JSON.parse(data);
    if (message.op) return this.onOp(message);
    const { resolve, reject, sent } = this.#waiting.shift();
    return message.error ? reject(new Error(message.error.message)) : resolve({ ...message, ms: arrived - sent });
  }

  /** Returns the answer, with the `ms` until its last byte. */
  ask(a, d, fields) {
    const sent = performance.now();
    this.#webSocket.send(JSON.stringify({ a, c: 'bench', d, ...fields }));
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject, sent }));
  }

  submit(d, v, fields) {
    return this.ask('op', d, { v, seq: ++this.#sequence, ...fields });
  }

  close() {
    this.#webSocket.terminate();
  }
}
