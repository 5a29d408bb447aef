// A Redis client that keeps what stock clients hide: each reply's type, and every frame's order.
//
// Bulk strings, integers, arrays and both of RESP2's nulls become strings, numbers, arrays and null.
// All else is an object with one field: status, error, double, text, map or push.
import { once } from 'node:events';
import { connect } from 'node:net';
import { connect as connectTls } from 'node:tls';

import { HOST } from '../support/ports.js';
import { within } from '../support/wait.js';

export const OK = { status: 'OK' };
export const CLOSED = { closed: true };

export const encode = (words) => `*${words.length}\r\n${words.map((word) => `$${`${word}`.length}\r\n${word}\r\n`).join('')}`;

/** Returns the value at `start` and where it ends, or nothing if it is not whole. */
function parse(input, start) {
  const lineEnd = input.indexOf('\r\n', start);
  if (lineEnd < 0) return null;
  const [type, line] = [input[start], input.slice(start + 1, lineEnd)];
  let end = lineEnd + 2;
  if (type === '_' || ('$*'.includes(type) && line === '-1')) return { value: null, end };
  if (type === ':') return { value: Number.isSafeInteger(Number(line)) ? Number(line) : BigInt(line), end };
  if ('+-,'.includes(type)) return { value: { [{ '+': 'status', '-': 'error', ',': 'double' }[type]]: line }, end };
  if ('$='.includes(type)) {
    const text = input.slice(end, (end += Number(line)));
    return end + 2 <= input.length && { value: type === '$' ? text : { text }, end: end + 2 };
  }
  if (!'*%>'.includes(type)) throw new Error(`not RESP: ${input.slice(start, start + 40)}`);
  const items = [];
  while (items.length < Number(line) * (type === '%' ? 2 : 1)) {
    const item = parse(input, end);
    if (!item) return null;
    items.push(item.value);
    end = item.end;
  }
  return { value: type === '*' ? items : { [type === '%' ? 'map' : 'push']: items }, end };
}

/** Each character of a string stands for one byte. */
export class RedisWire {
  #input = '';
  #frames = [];
  #takers = [];

  static async connect(port, { ca } = {}) {
    const wire = new RedisWire();
    wire.socket = (ca ? connectTls({ port, host: HOST, ca }) : connect(port, HOST)).setNoDelay().setEncoding('latin1');
    await once(wire.socket, ca ? 'secureConnect' : 'connect');
    wire.socket.on('data', (data) => wire.#receive(data)).on('error', () => {}).on('close', () => wire.#deliver());
    return wire;
  }

  #receive(data) {
    this.#input += data;
    let start = 0;
    for (let frame; (frame = parse(this.#input, start)); start = frame.end) {
      this.#frames.push({ value: frame.value, bytes: this.#input.slice(start, frame.end) });
    }
    this.#input = this.#input.slice(start);
    this.#deliver();
  }

  #deliver() {
    while (this.#takers.length && (this.#frames.length || this.socket.closed)) {
      this.#takers.shift()(this.#frames.shift() ?? { value: CLOSED, bytes: '' });
    }
  }

  /** The next frame as `{ value, bytes }`. After the last, its value is CLOSED. */
  nextFrame() {
    const frame = new Promise((resolve) => this.#takers.push(resolve));
    this.#deliver();
    return within('a reply', frame);
  }

  async next() {
    return (await this.nextFrame()).value;
  }

  write(text) {
    this.socket.write(text, 'latin1');
  }

  call(...words) {
    this.write(encode(words));
    return this.next();
  }

  /** Sends them in one piece. */
  pipeline(commands) {
    this.write(commands.map(encode).join(''));
    return Promise.all(commands.map(() => this.next()));
  }

  close() {
    this.socket.destroy();
  }
}
