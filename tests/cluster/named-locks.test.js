// Locks on names, counters and ids, over both protocols. The state machine's rules are in
// tests/unit/named_locks_test.c.
import assert from 'node:assert/strict';
import { it } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { Rest, restAs } from '../support/rest.js';
import { LONG_TTL_MS } from '../support/session.js';
import { until } from '../support/wait.js';

const LONG = { wait: 600_000 };
const GRANTS = { '@locks': 'editor', '@ids': 'editor', [COLLECTION]: 'editor' };
const SNOWFLAKE_EPOCH_MS = 1288834974657;

const lock = (socket, name, fields) => socket.request({ a: 'lock', id: 1, name, ...fields });
const unlock = (socket, fence, holds) => socket.request({ a: 'unlock', fence, holds });
const answerOf = (socket) => socket.take(({ a }) => a === 'lock');
const within = ({ secret }) => ({ 'rowlock-session': secret });
const rises = (values) => values.every((value, i) => !i || value > values[i - 1]);

function queue(socket, name, fields) {
  socket.send({ a: 'lock', id: 1, name, ...LONG, ...fields });
  return socket.take(({ a }) => a === 'waiting');
}

describeWithCluster('named locks, counters and ids', {}, (cluster) => {
  const admin = () => new Rest(cluster.nodes[0]);
  const restOf = (sub, index = 0) => restAs(cluster, { sub, grants: GRANTS }, cluster.nodes[index]);
  const socketsOf = (...users) => Promise.all(users.map(async (sub, index) =>
    cluster.socket({ node: cluster.nodes[index % 3], token: (await restOf(sub)).token, rowlock: { ttl: LONG_TTL_MS } })));

  async function usersAt(name) {
    const { holders, waiters } = await admin().must('GET', `/v1/locks/${name}`);
    return [holders, waiters].map((parties) => parties.map(({ user }) => user).join());
  }

  it('counts holds, makes a repeated request harmless, and lets only the holder release', async () => {
    const [ada, bob] = [await restOf('ada'), await restOf('bob', 1)];
    const path = '/v1/locks/jobs%2Fnightly';
    const first = await ada.must('POST', path, { ttl: LONG_TTL_MS });
    assert.deepEqual(Object.keys(first), ['fence', 'holds', 'session', 'ttl', 'secret']);
    const again = async (body) => (({ fence, holds }) => [fence, holds])(await ada.must('POST', path, body, within(first)));
    assert.deepEqual([await again({}), await again({ holds: 3 }), await again({ holds: 3 })], [[first.fence, 2], [first.fence, 3], [first.fence, 3]]);

    const refused = await bob.send('POST', path);
    assert.deepEqual([refused.status, refused.json.code, refused.json.holder], [423, 'ERR_LOCKED', 'ada']);
    assert.deepEqual(await ada.refusal('POST', path, { owner: 'thread 2' }, within(first)), [423, 'ERR_LOCKED']);
    const held = `${path}/${first.fence}`;
    assert.deepEqual(await bob.refusal('DELETE', held, undefined, within(first)), [403, 'ERR_FORBIDDEN']);
    assert.deepEqual(await ada.refusal('DELETE', `/v1/locks/other/${first.fence}`, undefined, within(first)), [409, 'ERR_STALE_FENCE']);
    assert.deepEqual(await ada.must('GET', path), {
      name: 'jobs/nightly', holders: [{ fence: first.fence, user: 'ada', session: first.session, owner: '', shared: false, holds: 3 }], waiters: [],
    });
    assert.deepEqual((await ada.list('/v1/sessions', 'sessions')).at(-1).locks, [{ name: 'jobs/nightly', fence: first.fence, held: true }]);

    for (const [query, holds] of [['?holds=2', 2], ['?holds=2', 2], ['', 1], ['', 0]]) {
      assert.deepEqual(await ada.must('DELETE', held + query, undefined, within(first)), { holds });
    }
    assert.deepEqual(await ada.refusal('POST', path, { holds: 2 }, within(first)), [409, 'ERR_STALE_FENCE']);
    assert.deepEqual(await usersAt('jobs%2Fnightly'), ['', '']);
  });

  it('serves readers and writers in the order that they came, through a change of leader', async () => {
    let [ada, bob, cy, dee] = await socketsOf('ada', 'bob', 'cy', 'dee');
    const first = await lock(ada, 'order', { shared: true });
    const writing = await queue(bob, 'order');
    assert.deepEqual([writing.name, Object.keys(writing).sort()], ['order', ['a', 'id', 'name', 'secret', 'session', 'ticket', 'ttl']]);
    assert.equal((await lock(cy, 'order', { shared: true })).error.holder, 'bob');
    const sessions = [first, writing, await queue(cy, 'order', { shared: true }), await queue(dee, 'order', { shared: true })];

    await cluster.replaceLeader();
    await cluster.leader();
    [ada, bob, cy, dee] = await Promise.all(['ada', 'bob', 'cy', 'dee'].map(async (user, i) =>
      cluster.socket({ node: cluster.nodes[i % 3], token: (await restOf(user)).token, rowlock: { session: sessions[i].session, secret: sessions[i].secret } })));
    for (const socket of [dee, cy]) await queue(socket, 'order', { shared: true, holds: 1 });
    assert.equal((await queue(bob, 'order', { holds: 1 })).ticket, writing.ticket);
    assert.deepEqual(await usersAt('order'), ['ada', 'bob,cy,dee']);

    assert.deepEqual(await unlock(ada, first.fence), { a: 'unlock', holds: 0 });
    assert.deepEqual(await usersAt('order'), ['bob', 'cy,dee']);
    const second = await answerOf(bob);
    assert.deepEqual([second.holds, second.session], [1, writing.session]);
    await bob.request({ a: 'end' });
    assert.ok(rises([first, second, await answerOf(cy), await answerOf(dee)].map(({ fence }) => fence)));
  });

  it('ends a wait when it runs out or is given up, and answers one over HTTP when the holder expires', async () => {
    const [ada, bob] = await socketsOf('ada', 'bob');
    const first = await lock(ada, 'waits');
    assert.equal((await lock(bob, 'waits', { wait: 20 })).error.code, 'ERR_LOCKED');
    await bob.drain();
    await unlock(bob, (await queue(bob, 'waits')).ticket);
    assert.equal((await answerOf(bob)).error.code, 'ERR_LOCKED');
    await unlock(ada, first.fence);

    const cy = await restOf('cy', 2);
    const session = await cy.must('POST', '/v1/sessions', { ttl: LONG_TTL_MS });
    const brief = await cy.must('POST', '/v1/locks/waits', { ttl: 500 });
    const granted = await cy.must('POST', '/v1/locks/waits', LONG, within(session));
    assert.deepEqual([granted.fence > brief.fence, granted.holds, granted.session], [true, 1, session.session]);
  });

  it('guards a write with its fence, until an owner breaks it', async () => {
    const id = await cluster.createDocument('one');
    const [ada] = await socketsOf('ada');
    const { fence } = await lock(ada, 'guard');
    const put = (text) => admin().send('PUT', documentPath(id, '/text'), text, { 'rowlock-fence': fence });
    assert.equal((await put('two')).status, 200);
    assert.equal((await ada.submit(id, 2, { op: [{ insert: '!' }], fence })).error, undefined);
    assert.equal((await ada.request({ a: 'break', name: 'guard', fence })).error.code, 'ERR_FORBIDDEN');
    assert.equal((await (await cluster.socket()).request({ a: 'break', name: 'guard', fence })).holds, 0);
    assert.equal((await put('three')).json.code, 'ERR_STALE_FENCE');
    assert.equal((await ada.submit(id, 3, { op: [{ insert: '!' }], fence })).error.code, 'ERR_STALE_FENCE');
  });

  it('lists names by prefix in pages, stored or not', async () => {
    const [ada] = await socketsOf('ada');
    const fences = {};
    for (const name of ['list/b', 'list/a', 'list0', 'list/gone', 'list/a-b']) fences[name] = (await lock(ada, name, { shared: true })).fence;
    await cluster.allMerged();
    await unlock(ada, fences['list/gone']);
    await lock(ada, 'list/ä');
    await lock(ada, 'list/a', { shared: true, owner: 'second' });
    const locks = await admin().list('/v1/locks?prefix=list/&limit=2', 'locks');
    assert.deepEqual(locks.map(({ name, holders }) => [name, holders.length]), [['list/a', 2], ['list/a-b', 1], ['list/b', 1], ['list/ä', 1]]);
  });

  it('opens one name to a token for that name', async () => {
    const eve = await restAs(cluster, { sub: 'eve', documents: { '@locks': { hers: 'editor' }, '@ids': { hers: 'editor' } } });
    const socket = await cluster.socket({ token: eve.token });
    assert.ok((await lock(socket, 'hers')).fence);
    assert.equal((await eve.must('POST', '/v1/counters/hers')).value, '1');
    for (const message of [{ a: 'lock', name: 'his' }, { a: 'count', name: 'his' }, { a: 'ids', kind: 'uuid4' }]) {
      assert.equal((await socket.request(message)).error.code, 'ERR_FORBIDDEN');
    }
    for (const request of ['GET /v1/locks', 'POST /v1/locks/his', 'GET /v1/counters', 'DELETE /v1/counters/hers', 'POST /v1/ids']) {
      assert.deepEqual(await eve.refusal(...request.split(' ')), [403, 'ERR_FORBIDDEN'], request);
    }
  });

  it('refuses bad input, and changes nothing', async () => {
    const requests = [
      ...[{ owner: 1 }, { owner: 'a\n' }, { shared: 'yes' }, { holds: 0 }, { holds: 1e6 + 1 }, { wait: -1 }, { wait: 10 }].map((body) => ['POST', '/v1/locks/bad', body]),
      ...[{ by: 1.5 }, { by: '1e3' }, { by: '9223372036854775808' }, { by: 2 ** 60 }, { count: 0 }, { count: 1, by: 1 }].map((body) => ['POST', '/v1/counters/bad', body]),
      ...[{}, { kind: 'uuid1' }, { kind: 'uuid4', count: 0 }, { kind: 'snowflake', count: 10_001 }].map((body) => ['POST', '/v1/ids', body]),
      ['PUT', '/v1/counters/bad', {}], ['POST', '/v1/locks/a%00b'], ['GET', '/v1/counters/a%00b'], ['DELETE', '/v1/locks/bad/1?break=true&holds=x'],
    ];
    for (const request of requests) assert.deepEqual(await admin().refusal(...request), [400, 'ERR_MESSAGE_BADLY_FORMED'], JSON.stringify(request));
    for (const path of ['locks/', 'locks?prefix=', 'counters/', 'counters?after=']) {
      assert.deepEqual(await admin().refusal('GET', `/v1/${path}${'x'.repeat(361)}`), [413, 'ERR_LIMIT_EXCEEDED']);
    }
    assert.deepEqual([await usersAt('bad'), await admin().must('GET', '/v1/counters/bad')], [['', ''], { value: '0' }]);
  });

  it('counts in 64 bits, reserves segments, and repeats an answer for an idempotency key', async () => {
    const [ada] = await socketsOf('ada');
    const path = '/v1/counters/orders';
    assert.deepEqual(await ada.request({ a: 'count', id: 1, name: 'orders' }), { a: 'count', id: 1, value: '1' });
    assert.deepEqual(await ada.request({ a: 'count', name: 'orders', count: 10 }), { a: 'count', first: '2', last: '11', value: '11' });
    for (let i = 0; i < 2; i++) {
      assert.deepEqual(await admin().must('POST', path, { count: '5' }, { 'idempotency-key': 'five' }), { first: '12', last: '16', value: '16' });
    }
    assert.deepEqual(await admin().must('POST', path, { by: -20 }), { value: '-4' });
    for (const [value, by] of [['9223372036854775807', 1], ['-9223372036854775808', -1]]) {
      assert.deepEqual(await admin().must('PUT', path, { value }), { value });
      assert.deepEqual(await admin().refusal('POST', path, { by }), [413, 'ERR_LIMIT_EXCEEDED']);
      assert.deepEqual(await admin().must('GET', path), { value });
    }
    await admin().must('POST', '/v1/counters/orders-2');
    const listed = async () => (await admin().list('/v1/counters?limit=1', 'counters')).map(({ name }) => name).filter((name) => name.startsWith('orders'));
    assert.deepEqual(await listed(), ['orders', 'orders-2']);
    await admin().must('DELETE', path);
    assert.deepEqual([await listed(), await admin().must('GET', path)], [['orders-2'], { value: '0' }]);
  });

  it('keeps a counter that a prepared transaction has reserved', async () => {
    await admin().must('POST', '/v1/transactions/reserving/prepare', { do: [{ counter: 'reserved', by: 5 }] });
    for (const method of ['POST', 'PUT', 'DELETE']) {
      assert.deepEqual(await admin().refusal(method, '/v1/counters/reserved', method === 'PUT' ? { value: 1 } : undefined), [423, 'ERR_LOCKED']);
    }
    await admin().must('POST', '/v1/transactions/reserving/commit');
    assert.deepEqual(await admin().must('POST', '/v1/counters/reserved'), { value: '6' });
  });

  it('gives each node a worker number, and ids that rise through its restart', async () => {
    const take = async (node, kind, count) => (await new Rest(node).must('POST', '/v1/ids', { kind, count })).ids;
    const started = Date.now();
    const batches = await Promise.all(cluster.nodes.map(async (node) => (await take(node, 'snowflake', 10_000)).map(BigInt)));
    const workers = batches.map((ids) => [...new Set(ids.map((id) => (id >> 12n) & 1023n))]);
    assert.deepEqual(workers.flat().sort(), [0n, 1n, 2n]);
    for (const [id] of batches) assert.ok(Number(id >> 22n) + SNOWFLAKE_EPOCH_MS >= started && Number(id >> 22n) + SNOWFLAKE_EPOCH_MS <= Date.now());

    const [node] = cluster.nodes;
    const uuids = await take(node, 'uuid7', 5000);
    await node.kill();
    await cluster.startNodes();
    assert.ok(rises([...batches[0], ...(await take(node, 'snowflake')).map(BigInt)]));
    assert.ok(rises([...uuids, ...(await take(node, 'uuid7'))]));
    assert.ok(parseInt(uuids[0].replace('-', '').slice(0, 12), 16) >= started);
    for (const [version, ids] of [[7, uuids], [4, await take(node, 'uuid4', 1000)]]) {
      const pattern = new RegExp(`^[0-9a-f]{8}-[0-9a-f]{4}-${version}[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`);
      assert.ok(ids.every((id) => pattern.test(id)));
      assert.equal(new Set(ids.map((id) => id.slice(19))).size, ids.length);
    }
  });

  it('answers a burst of requests for ids in order, and survives sockets that leave before theirs', async () => {
    const node = cluster.nodes[1];
    await node.stop();
    await cluster.startNodes();
    const [leaver, socket] = [await cluster.socket({ node }), await cluster.socket({ node })];
    for (let id = 0; id < 300; id++) for (const each of [leaver, socket]) each.send({ a: 'ids', id, kind: 'snowflake', count: 20 });
    leaver.close();
    await until('all answers', () => socket.inbox.length === 300);
    assert.ok(rises(socket.inbox.map(({ id }) => id)) && rises(socket.inbox.flatMap(({ ids }) => ids.map(BigInt))));
  });
});
