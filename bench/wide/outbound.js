// The cases in which the leader calls out. wide.js describes a case.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { until } from '../scenario.js';
import { prose, times } from './inputs.js';
import { pipeline } from './interfaces.js';
import { collection } from './services.js';

const SAGAS_AT_ONCE = 32;

/** `play` gets the URL of a destination that accepts every call, and the bodies of those so far. */
const withDestination = (participants, play) => async (trial) => {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(await json(request));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}/${trial.d}`;
  try {
    await trial.rest.call('PUT', `destinations/${trial.d}`, { url, participants });
    await play(trial, url, bodies);
  } finally {
    server.close().closeAllConnections();
  }
};

const webhook = withDestination(false, async (trial, url, bodies) => {
  const { run, via, d, size, timed } = trial;
  const after = await collection(trial);
  const events = () => bodies.flatMap((body) => body.events);
  await timed(async () => {
    await via.call('PUT', `webhooks/${d}`, { url, collections: [d], after });
    await until(run, 'the events', () => events().length >= size);
  });
  await via.call('DELETE', `webhooks/${d}`);
  assert.deepEqual(events().map(({ create }) => create.data.n), times(size, Number));
});

const runSaga = (via, id, url, payloads) =>
  via.call('PUT', `coordinated/${id}?wait=60000`, { pattern: 'saga', steps: payloads.map((payload) => ({ action: url, payload })) });

const sagas = withDestination(true, async ({ via, d, size, timed }, url, bodies) => {
  const records = await timed(() => pipeline(size, (n) => runSaga(via, `${d}-${n}`, url, [2 * n, 2 * n + 1]), SAGAS_AT_ONCE));
  assert.ok(records.every(({ state }) => state === 'committed'));
  assert.deepEqual(bodies.sort((a, b) => a - b), times(2 * size, Number));
});

const largeSaga = withDestination(true, async ({ via, d, size, timed }, url, bodies) => {
  const payloads = times(32, () => prose(size / 32));
  assert.equal((await timed(() => runSaga(via, d, url, payloads))).state, 'committed');
  assert.deepEqual(bodies, payloads);
});

export const OUTBOUND_CASES = [
  ['webhook', webhook, ['rest'], 20_000, 'events'],
  ['sagas', sagas, ['rest', 'rest+tls'], 2000, 'sagas'],
  ['the largest saga', largeSaga, ['rest'], 1e6, 'bytes'],
];
