// An order's row in PostgreSQL and its document in Rowlock commit together, or not at all.
// Start a cluster with `make run`, and set ROWLOCK_URL and ROWLOCK_TOKEN as it says.
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

import { startDatabase } from './database.js';
import { participant, SCHEMA } from './participant.js';

const { ROWLOCK_URL = 'http://127.0.0.1:7700', ROWLOCK_TOKEN } = process.env;

async function rowlock(method, path, body) {
  const headers = { authorization: `Bearer ${ROWLOCK_TOKEN}` };
  const response = await fetch(ROWLOCK_URL.split(',')[0] + path, { method, headers, body: JSON.stringify(body) });
  if (!response.ok && response.status !== 404) throw new Error(await response.text());
  return response.ok ? response.text() : null;
}

async function placeOrder(pool, url, item, quantity) {
  const id = randomUUID();
  const answer = await rowlock('PUT', `/v1/coordinated/${id}?wait=60000`, {
    pattern: 'two-phase',
    steps: [
      { transaction: { do: [{ c: 'orders', d: id, text: `${quantity} ${item}` }] } },
      { prepare: url, commit: url, abort: url, payload: { id, item, quantity } },
    ],
  });
  const { state, reason } = JSON.parse(answer);
  const { rows } = await pool.query('SELECT item, quantity FROM orders WHERE id = $1', [id]);
  console.log(`${quantity} ${item}: ${state}${reason ? ` (${reason})` : ''}`);
  console.log('  row:     ', rows[0] ?? null);
  console.log('  document:', await rowlock('GET', `/v1/docs/orders/${id}/text`));
}

const { pool, stop } = await startDatabase();
const secret = `whsec_${randomBytes(32).toString('base64')}`;
const server = createServer(participant(pool, secret));
try {
  await pool.query(SCHEMA);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}/orders`;
  await rowlock('PUT', '/v1/destinations/example-orders', { url, secret });
  await placeOrder(pool, url, 'lamps', 2);
  await placeOrder(pool, url, 'chairs', 0);
  await rowlock('DELETE', '/v1/destinations/example-orders');
} finally {
  server.close();
  await stop();
}
