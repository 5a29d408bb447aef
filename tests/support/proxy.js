// A TCP proxy on loopback that can lose what passes through it.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

import { HOST } from './ports.js';

export class Proxy {
  #server;
  #sockets = new Set();
  #losing = { toTarget: false, fromTarget: false };

  static async listen(port, targetPort) {
    const proxy = new Proxy();
    proxy.#server = createServer({ noDelay: true }, (socket) => proxy.#accept(socket, targetPort));
    await once(proxy.#server.listen(port, HOST), 'listening');
    return proxy;
  }

  #accept(caller, targetPort) {
    if (this.#losing.toTarget || this.#losing.fromTarget) {
      caller.destroy();
      return;
    }
    const target = connect({ port: targetPort, host: HOST, noDelay: true });
    this.#forward(caller, target, 'toTarget');
    this.#forward(target, caller, 'fromTarget');
  }

  #forward(from, to, direction) {
    this.#sockets.add(from);
    from.on('data', (data) => this.#losing[direction] || to.write(data));
    from.on('error', () => {}); // `close` follows
    from.on('close', () => {
      this.#sockets.delete(from);
      if (!this.#losing[direction]) to.destroy();
    });
  }

  /** Open connections fall silent, as behind a pulled cable, and new ones are turned away. */
  cut({ toTarget = true, fromTarget = true } = {}) {
    this.#losing = { toTarget, fromTarget };
  }

  closeConnections() {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Connections that have lost bytes cannot go on, so they are closed. */
  heal() {
    this.closeConnections();
    this.#losing = { toTarget: false, fromTarget: false };
  }

  close() {
    this.closeConnections();
    return new Promise((resolve) => this.#server.close(resolve));
  }
}
