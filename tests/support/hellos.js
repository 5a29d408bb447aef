// Many TLS handshakes at one instant. Real clients in one process would each take their time to begin.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';

import { HOST } from './ports.js';

const HANDSHAKE_RECORD = 22;

function recordHello() {
  return new Promise((resolve) => {
    const client = connectTls({ socket: new Duplex({ read() {}, write: (hello) => resolve(hello) }) }).on('error', () => {});
    setImmediate(() => client.destroy());
  });
}

export class Hellos {
  answered = 0;

  /** Connects, and sends nothing yet. */
  static async connect(port, count) {
    const hellos = Object.assign(new Hellos(), { hello: await recordHello(), sockets: [] });
    while (hellos.sockets.length < count) await once(hellos.sockets[hellos.sockets.length] = connect(port, HOST), 'connect');
    return hellos;
  }

  /** All are sent when it returns, and answered when it resolves. */
  send() {
    return Promise.all(this.sockets.map(async (socket) => {
      socket.write(this.hello);
      assert.equal((await once(socket, 'data'))[0][0], HANDSHAKE_RECORD);
      this.answered++;
    }));
  }

  close() {
    for (const socket of this.sockets) socket.destroy();
  }
}
