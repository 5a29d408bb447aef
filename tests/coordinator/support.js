// A participant whose answers a test decides, and short ways to submit to it.
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { text } from 'node:stream/consumers';

import { HOST } from '../support/ports.js';
import { Rest } from '../support/rest.js';
import { until } from '../support/wait.js';

/** As an answer, leaves the call open. */
export const NEVER = new Promise(() => {});

let count = 0;
export const newName = (kind) => `${kind}-${++count}`;

export class Participant {
  calls = [];
  connections = 0;
  /** Gives a status, or [status, body, headers]. With null, it has used `call.response` itself. */
  answer = () => 200;

  /** Listens on a port that the kernel picks. `tls` has a `key` and a `cert`. */
  static async listen(cluster, tls) {
    const participant = new Participant();
    const handle = (request, response) => participant.#handle(request, response).catch(() => response.destroy());
    const server = tls ? createSecureServer(tls, handle) : createServer(handle);
    server.keepAliveTimeout = 0;
    server.on('connection', () => participant.connections++);
    await once(server.listen(0, HOST), 'listening');
    cluster.atTearDown(() => server.close().closeAllConnections());
    participant.port = server.address().port;
    participant.origin = participant.url = `${tls ? 'https' : 'http'}://${HOST}:${participant.port}`;
    participant.admin = new Rest(cluster.nodes[0]);
    participant.name = newName('destination');
    return participant;
  }

  /** The same, and allows it as a destination with those members. */
  static async allowed(cluster, members) {
    const participant = await Participant.listen(cluster);
    await participant.allow(members);
    return participant;
  }

  async allow(members) {
    ({ secret: this.secret, url: this.url } = await this.admin.must('PUT', `/v1/destinations/${this.name}`, { url: this.url, ...members }));
  }

  async #handle(request, response) {
    const { headers, url: path } = request;
    const call = { headers, path, response, id: headers['rowlock-transaction'], step: Number(headers['rowlock-step']), phase: headers['rowlock-phase'] };
    call.body = await text(request);
    call.name = `${call.phase} ${call.step}`;
    this.calls.push(call);
    const answer = await this.answer(call);
    if (answer === null) return;
    const [status, body, replyHeaders] = [answer].flat();
    response.writeHead(status, replyHeaders).end(body);
  }

  /** Such as ['action 0', 'compensate 0']. */
  heard(id) {
    return this.calls.filter((call) => call.id === id).map((call) => call.name);
  }

  /** Waits for that call, and returns it. */
  hears(id, name, times = 1) {
    return until(`${name} of ${id}`, () => this.calls.filter((call) => call.id === id && call.name === name)[times - 1]);
  }

  isSigned({ headers, body }) {
    const hmac = createHmac('sha256', Buffer.from(this.secret.replace('whsec_', ''), 'base64'));
    return headers['webhook-signature'] === `v1,${hmac.update(`${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`).digest('base64')}`;
  }

  sagaStep(payload) {
    return { action: `${this.url}/do`, compensate: `${this.url}/undo`, payload };
  }

  twoPhaseStep(payload) {
    return { prepare: `${this.url}/prepare`, commit: `${this.url}/commit`, abort: `${this.url}/abort`, payload };
  }

  saga(stepCount, members) {
    return { pattern: 'saga', steps: Array.from({ length: stepCount }, () => this.sagaStep()), ...members };
  }

  twoPhase(stepCount, members) {
    return { pattern: 'two-phase', timeout: 600_000, steps: Array.from({ length: stepCount }, () => this.twoPhaseStep()), ...members };
  }
}

export const pathOf = (id, rest = '') => `/v1/coordinated/${id}${rest}`;

/** Returns its id. */
export async function submit(rest, body) {
  return (await rest.must('PUT', pathOf(newName('t')), body)).id;
}

export const recordWhen = (rest, id, condition) =>
  until(`the record of ${id} to meet ${condition}`, async () => {
    const record = await rest.must('GET', pathOf(id));
    return condition(record) && record;
  });

export const ended = (rest, id) =>
  until(`${id} to end`, async () => {
    const response = await rest.send('GET', pathOf(id, '?wait=5000'));
    return response.status !== 202 && response.json;
  });

export const carryOut = async (rest, body) => ended(rest, await submit(rest, body));

/** The transaction's state, and then each step's. */
export const states = (record) => [record.state, ...record.steps.map((step) => step.state)];
