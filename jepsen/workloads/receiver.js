// An HTTP service that the cluster calls, on the run's own bridge. Until it is calmed, it fails, stalls
// past the caller's patience, and drops answers to what it has done.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

import { CLIENTS_ADDRESS } from '../cluster/network.js';

const CALL_TIMEOUT_MS = 500;
const CALLS_PER_MISHAP = 6;
const MISHAPS = ['fails', 'stalls', 'drops'];

export class Receiver {
  isCalm = false;

  /** `handle({headers, body, isFailing})` returns the status. With `isFailing` it must do nothing. */
  static async open(caller, name, handle) {
    const receiver = new Receiver();
    const server = createServer((request, response) => receiver.#serve(request, response, caller.random, handle));
    await once(server.listen(0, CLIENTS_ADDRESS), 'listening');
    receiver.url = `http://${CLIENTS_ADDRESS}:${server.address().port}/${name}`;
    await caller.arrange('PUT', `/v1/destinations/${name}`, { url: receiver.url, timeout: CALL_TIMEOUT_MS, participants: name === 'participants' });
    return receiver;
  }

  async #serve(request, response, random, handle) {
    const body = await json(request).catch(() => null);
    if (!body) return;
    const mishap = !this.isCalm && random.oneIn(CALLS_PER_MISHAP) && random.pick(MISHAPS);
    if (mishap === 'stalls') await sleep(random.below(2 * CALL_TIMEOUT_MS));
    const status = handle({ headers: request.headers, body, isFailing: mishap === 'fails' });
    if (mishap === 'drops') response.destroy();
    else response.writeHead(mishap === 'fails' ? 500 : status).end();
  }
}
