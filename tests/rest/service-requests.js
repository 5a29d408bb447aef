// The part of the tables in requests.js that is about named locks, ids, transactions and the feed.
import { Rest } from '../support/rest.js';
import { LONG_TTL_MS } from '../support/session.js';
import { READ, action, route, withSecret } from './entries.js';

let lastId = 0;
const newName = (s) => `${s.d}-${++lastId}`;

/** A new user each time, since what it holds counts against it. */
const stranger = async (s) => new Rest(s.node, await s.token({ sub: newName(s), admin: true }));

/** The caller if it has that right, so that the thing is its own. */
const maker = (s, right) => (s.may([right]) ? s.caller : s.admin);

async function othersLock(s) {
  const name = newName(s);
  return { name, fence: (await (await stranger(s)).must('POST', `/v1/locks/${name}`, { ttl: LONG_TTL_MS, shared: true })).fence };
}

async function ownLock(s) {
  const [{ secret }, name] = [await s.session(), newName(s)];
  if (!s.may(['locks-edit'])) return { secret, ...(await othersLock(s)) };
  return { secret, name, fence: (await s.caller.must('POST', `/v1/locks/${name}`, {}, { 'rowlock-session': secret })).fence };
}

const NOTHING = { do: [] };
const committed = async (user) => ({ id: (await user.must('POST', '/v1/transactions', NOTHING)).id });
const prepared = async (s, user) => ({ id: (await user.must('POST', `/v1/transactions/${newName(s)}/prepare`, NOTHING)).id });

/** It ends by itself, turned back. */
const SAGA = { pattern: 'saga', steps: [{ transaction: { if: [{ fence: 1 }], do: [] } }] };
const ended = async (user) => ({ id: (await user.must('POST', '/v1/coordinated?wait=40000', SAGA)).id });

const consumer = async (s) => (await maker(s, 'jwt').must('PUT', '/v1/consumers/old', { cursor: 'now' })) && { name: 'old' };

// The node refuses its own calls, and nothing is ever written to that collection.
const destination = (s, name) => s.admin.must('PUT', `/v1/destinations/${name}`, { url: `${s.node.url}/${name}`, participants: name !== 'hooks' });
const hookSettings = async (s) => ({ url: (await destination(s, 'hooks')).url, collections: ['silent'] });
const webhook = async (s) => (await s.admin.must('PUT', '/v1/webhooks/old', await hookSettings(s))) && { name: 'old' };

export const SERVICE_ROUTES = [
  route('POST /v1/locks/{name}', 'locks-edit', 201, (s) => ({ name: s.d, body: { shared: true, owner: 'thread', holds: 1, ttl: 500 } })),
  route('GET /v1/locks/{name}', 'locks-view', 200, othersLock),
  route('GET /v1/locks', 'locks-view', 200, { query: 'prefix=doc&limit=2' }),
  route('DELETE /v1/locks/{name}/{fence}', 'locks-edit', 200, async (s) => ({ ...withSecret(await ownLock(s)), query: 'holds=0' })),
  route('DELETE /v1/locks/{name}/{fence}', 'locks-own', 200, async (s) => ({ ...(await othersLock(s)), query: 'break=true' })),

  route('POST /v1/counters/{name}', 'ids-edit', 200, { name: 'n', body: { by: '-2' } }),
  route('POST /v1/counters/{name}', 'ids-edit', 200, { name: 'n', body: { count: 10 } }),
  route('GET /v1/counters/{name}', 'ids-view', 200, { name: 'n' }),
  route('GET /v1/counters', 'ids-view', 200, { query: 'limit=2' }),
  route('PUT /v1/counters/{name}', 'ids-own', 200, { name: 'n', body: { value: '7' } }),
  route('DELETE /v1/counters/{name}', 'ids-own', 200, { name: 'n' }),
  route('POST /v1/ids', 'ids-edit', 200, { body: { kind: 'uuid4', count: 2 } }),

  route('POST /v1/read', 'view', 200, ({ c, d }) => ({ body: { documents: [{ c, d }] } }), { isRead: true }),
  route('POST /v1/read', 'ids-view', 200, { body: { counters: ['n'] } }, { isRead: true }),
  route('POST /v1/transactions', 'jwt view', 200, ({ c, d }) => ({ body: { if: [{ c, d, exists: true }], do: [] } })),
  route('POST /v1/transactions', 'jwt edit', 200, ({ c, d }) => ({ body: { do: [{ c, d, op: [{ insert: 'x' }], v: 1 }] } })),
  route('POST /v1/transactions', 'jwt manage', 200, ({ c, d }) => ({ body: { do: [{ c, d, del: true }] } }), { usesUp: true }),
  route('POST /v1/transactions', 'create', 200, ({ c }) => ({ body: { do: [{ c, message: { any: 'thing' }, topic: 'news' }] } })),
  route('POST /v1/transactions', 'ids-edit', 200, { body: { do: [{ counter: 'n', by: 2 }] } }),
  route('GET /v1/transactions/{id}', 'jwt', 200, (s) => committed(maker(s, 'jwt'))),
  route('POST /v1/transactions/{id}/revert', 'jwt', 200, (s) => committed(maker(s, 'jwt'))),
  route('POST /v1/transactions/{id}/prepare', 'transactions-edit', 200, (s) => ({ id: newName(s), body: { ...NOTHING, timeout: 1 } })),
  route('GET /v1/transactions', 'transactions-view', 200, { query: 'limit=1000' }),
  route('POST /v1/transactions/{id}/commit', 'transactions-edit', 200, async (s) => prepared(s, s.may(['transactions-edit']) ? s.caller : await stranger(s))),
  route('POST /v1/transactions/{id}/commit', 'transactions-own', 200, async (s) => prepared(s, await stranger(s))),
  route('POST /v1/transactions/{id}/abort', 'transactions-edit', 200, (s) => ({ id: newName(s) })),

  route('GET /v1/coordinated', 'transactions-view', 200, { query: 'all=true&limit=2' }),
  route('GET /v1/coordinated/{id}', 'transactions-view', 200, (s) => ended(s.admin)),
  route('POST /v1/coordinated', 'transactions-edit', 200, { query: 'wait=40000', body: SAGA }),
  route('PUT /v1/coordinated/{id}', 'transactions-edit', 200, (s) => ({ id: newName(s), query: 'wait=40000', body: SAGA })),
  route('POST /v1/coordinated/{id}/retry', 'transactions-edit', 200, (s) => ended(maker(s, 'transactions-edit'))),
  route('POST /v1/coordinated/{id}/abort', 'transactions-edit', 200, (s) => ended(maker(s, 'transactions-edit'))),
  route('POST /v1/coordinated/{id}/resolve', 'transactions-own', 200, async (s) => ({ ...(await ended(s.admin)), body: { step: 0 } })),
  route('PUT /v1/destinations/{name}', 'admin', 201, (s) => ({ name: s.d, body: { url: `${s.node.url}/${s.d}`, timeout: 1000, concurrency: 2 } })),
  route('PUT /v1/destinations/{name}', 'admin', 200, async (s) => ({ name: (await destination(s, 'old')).name, body: { url: `${s.node.url}/old` } })),
  route('GET /v1/destinations', 'admin', 200),
  route('DELETE /v1/destinations/{name}', 'admin', 200, async (s) => ({ name: (await destination(s, 'old')).name })),

  route('GET /v1/changes', 'token', 200, (s) => ({ query: `collection=${s.c}&after=start&limit=2&wait=0`, headers: { accept: 'application/json' } })),
  route('PUT /v1/consumers/{name}', 'jwt', 201, (s) => ({ name: s.d, body: { cursor: 'start' } })),
  route('PUT /v1/consumers/{name}', 'jwt', 200, async (s) => ({ ...(await consumer(s)), body: { cursor: 'start', rewind: true } })),
  route('GET /v1/consumers', 'jwt', 200),
  route('GET /v1/consumers/{name}', 'jwt', 200, consumer),
  route('DELETE /v1/consumers/{name}', 'jwt', 200, consumer),
  route('PUT /v1/webhooks/{name}', 'admin', 201, async (s) => ({ name: s.d, body: await hookSettings(s) })),
  route('PUT /v1/webhooks/{name}', 'admin', 200, async (s) => ({ ...(await webhook(s)), body: { ...(await hookSettings(s)), after: 'now', limit: 10 } })),
  route('GET /v1/webhooks', 'admin', 200),
  route('GET /v1/webhooks/{name}', 'admin', 200, webhook),
  route('DELETE /v1/webhooks/{name}', 'admin', 200, webhook),
];

export const SERVICE_ACTIONS = [
  action('lock', 'locks-edit', (s, id) => ({ id, name: newName(s) })),
  action('break', 'locks-own', async (s, id) => ({ id, ...(await othersLock(s)) })),
  action('count', 'ids-edit', (_, id) => ({ id, name: 'n' })),
  action('ids', 'ids-edit', (_, id) => ({ id, kind: 'uuid4' })),
  action('feed', 'token', () => ({ id: 'quiet', collections: ['silent'] }), READ),
  action('unfeed', 'token', () => ({ id: 'quiet' }), READ),
];
