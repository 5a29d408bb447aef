// Limits per user and per link. In each test, somebody else goes on working.
import assert from 'node:assert/strict';
import { it } from 'node:test';

import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { Rest, guestToken } from '../support/rest.js';
import { until } from '../support/wait.js';
import { QUOTA, assertOthersWork, bareConnection, editor, head, hits, optionsOf } from './support.js';

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));
const row = (i) => ({ index: i, length: 0 });

async function linkTo(cluster, id) {
  return (await new Rest(cluster.nodes[0]).must('POST', documentPath(id, '/links'), { role: 'editor' })).token;
}

const COUNTS = { 'max-user-connections': 6, 'max-user-subscriptions': 10, 'max-user-sessions': 4, 'max-user-locks': 6, 'link-share': 50, 'session-ttl': '1h' };

describeWithCluster('what a user can have', { settings: optionsOf(COUNTS) }, (cluster) => {
  it('is so many sockets and running requests', async () => {
    const [node] = cluster.nodes;
    const greedy = await editor(cluster, 'many-sockets');
    const sockets = await times(6, () => cluster.socket({ token: greedy.token }));
    await assert.rejects(cluster.socket({ token: greedy.token }), /429/);
    const refusal = await greedy.send('GET', '/v1/me');
    assert.deepEqual([refusal.status, refusal.headers['retry-after'], refusal.json.code], [429, '1', QUOTA]);
    assert.match(refusal.json.detail, /a user can have 6 .*max-user-connections/);
    assert.equal(await hits(node, 'user_connections'), 2);
    await assertOthersWork(cluster);

    sockets[0].close();
    await until('room', async () => (await greedy.send('GET', '/v1/me')).status === 200);
    for (let i = 0; i < 30; i++) assert.equal((await greedy.send('GET', '/v1/me')).status, 200);
    const keptAlive = [];
    for (let i = 0; i < 3; i++) {
      keptAlive.push(await bareConnection(node));
      keptAlive[i].write(head('GET', '/v1/me', greedy.token));
      assert.equal(await keptAlive[i].status(), 200);
    }
    for (const connection of keptAlive) connection.destroy();
  });

  it('is less for a link, whatever names its guests take', async () => {
    const id = await cluster.createDocument('shared');
    const link = await linkTo(cluster, id);
    await times(3, (i) => cluster.socket({ token: guestToken(link, `guest ${i}`) }));
    await assert.rejects(cluster.socket({ token: guestToken(link, 'one more') }), /429/);
    await cluster.socket({ token: await linkTo(cluster, id) });

    const openSession = async (name) => (await new Rest(cluster.nodes[1], guestToken(link, name)).send('POST', '/v1/sessions')).status;
    assert.deepEqual([await openSession('a'), await openSession('b'), await openSession('c')], [201, 201, 429]);
  });

  it('is so many subscriptions over all sockets, pipelined or in bulk', async () => {
    const { token } = await editor(cluster, 'many-subscriptions');
    const [one, other] = await times(2, () => cluster.socket({ token }));
    assert.equal((await one.request({ a: 'bs', c: COLLECTION, b: ['a', 'b', 'c', 'd'] })).error, undefined);
    for (let i = 0; i < 9; i++) other.send({ a: 's', c: COLLECTION, d: `pipelined-${i}` });
    const refused = (await other.drain()).filter((reply) => reply.error?.code === QUOTA);
    assert.deepEqual(refused.map((reply) => reply.d), ['pipelined-6', 'pipelined-7', 'pipelined-8']);
    assert.equal((await one.request({ a: 'qs', id: 1, c: COLLECTION, q: {} })).error.code, QUOTA);
    assert.equal((await one.ask('s', 'a')).error, undefined);
    assert.equal((await one.ask('f', 'e')).error, undefined);
    await assertOthersWork(cluster);

    await one.ask('u', 'a');
    assert.equal((await one.request({ a: 'bs', c: COLLECTION, b: ['e', 'f'] })).error.code, QUOTA);
    assert.equal((await one.ask('s', 'e')).error, undefined);
    other.close();
    await until('room', async () => !(await one.request({ a: 'bs', c: COLLECTION, b: [...'uvwxyz'] })).error);
  });

  it('is so many sessions and locks in the whole cluster, through a restart', async () => {
    const id = await cluster.createDocument('\n'.repeat(20));
    const users = await Promise.all(cluster.nodes.map((node) => editor(cluster, 'many-sessions', node)));
    const sessions = await times(4, (i) => users[i % 3].must('POST', '/v1/sessions'));
    const lock = (i, session) => users[i % 3].send('POST', documentPath(id, '/locks'), row(i), session && { 'rowlock-session': session.secret });
    const granted = await times(6, (i) => lock(i, sessions[i % 2]));
    assert.deepEqual(granted.map(({ status }) => status), Array(6).fill(201));
    await cluster.allMerged();
    await Promise.all(cluster.nodes.map((node) => node.stop()));
    await cluster.startNodes();

    const retry = () => users[0].send('POST', '/v1/sessions', {}, { 'idempotency-key': 'again' });
    assert.match((await retry()).json.detail, /4 sessions \(max-user-sessions\)/);
    const { json, headers } = await lock(10);
    assert.match(json.detail, /max-user-sessions/);
    assert.equal(headers['retry-after'], undefined);
    assert.match((await lock(10, sessions[2])).json.detail, /6 locks \(max-user-locks\)/);
    assert.equal((await lock(0, sessions[0])).json.fence, granted[0].json.fence);
    const socket = await cluster.socket({ token: users[0].token });
    assert.equal((await socket.ask('lock', id, row(10))).error.code, QUOTA);
    const leader = await cluster.leader();
    assert.deepEqual([await hits(leader, 'user_sessions'), await hits(leader, 'user_locks')], [3, 1]);
    await assertOthersWork(cluster);

    await users[1].must('DELETE', `/v1/sessions/${sessions[0].session}`, undefined, { 'rowlock-session': sessions[0].secret });
    assert.equal((await retry()).status, 201);
    assert.equal((await lock(10, sessions[2])).status, 201);
  });

  it('does not include a wait whose client has gone', async () => {
    const [node] = cluster.nodes;
    const id = await cluster.createDocument('row');
    await new Rest(node).must('POST', documentPath(id, '/locks'), row(0));
    const waiter = await editor(cluster, 'impatient');
    const { secret } = await waiter.must('POST', '/v1/sessions');
    const body = JSON.stringify({ ...row(0), wait: 3_600_000 });
    const before = (await node.metrics())['rowlock_writes_total{outcome="committed"}'];
    const connections = await times(6, () => bareConnection(node));
    for (const each of connections) each.write(head('POST', documentPath(id, '/locks'), waiter.token, `Rowlock-Session: ${secret}`, `Content-Length: ${body.length}`) + body);
    await until('all to wait', async () => (await node.metrics())['rowlock_writes_total{outcome="committed"}'] === before + 6);
    assert.equal((await waiter.send('GET', '/v1/me')).status, 429);
    for (const each of connections) each.destroy();
    await until('room', async () => (await waiter.send('GET', '/v1/me')).status === 200);
  });
});

describeWithCluster('how fast a user can go', { size: 1, settings: optionsOf({ 'max-user-messages': 100, 'max-user-requests': 200, 'link-share': 5 }) }, (cluster) => {
  it('is so many requests a second, refused ones too, on however many connections', async () => {
    const [node] = cluster.nodes;
    const hasty = new Rest(node, await linkTo(cluster, await cluster.createDocument('text')));
    const startedMs = performance.now();
    const answers = await times(100, () => hasty.send('GET', documentPath('forbidden')));
    const refused = answers.filter(({ status }) => status === 429);
    assert.ok(100 - refused.length >= 10 && 100 - refused.length <= 11 + (performance.now() - startedMs) / 100);
    assert.deepEqual([refused[0].headers['retry-after'], refused[0].json.outcome], ['1', 'refused']);
    assert.match(refused[0].json.detail, /a link can have 10 requests a second/);
    assert.equal(await hits(node, 'user_requests'), refused.length);
    await assertOthersWork(cluster);
    await until('another turn', async () => (await hasty.send('GET', '/v1/me')).status === 200);
  });

  it('slows a socket, and refuses none of its ops', async () => {
    const id = await cluster.createDocument('');
    const socket = await cluster.socket({ token: (await editor(cluster, 'fast-typist')).token });
    const startedMs = performance.now();
    for (let i = 0; i < 200; i++) socket.send(socket.opMessage(id, 1 + i, { op: [{ insert: 'x' }] }));
    await assertOthersWork(cluster);
    for (let i = 0; i < 200; i++) assert.deepEqual(await socket.next().then(({ error, v }) => [error, v]), [undefined, 1 + i]);
    assert.ok(performance.now() - startedMs > 900, 'a busy machine can only make this longer');
    assert.equal(await cluster.nodes[0].text(id), 'x'.repeat(200));
  });

  it('leaves a guest their share while another floods the link', async () => {
    const id = await cluster.createDocument('');
    const link = await linkTo(cluster, id);
    const [flooder, guest] = await times(2, (i) => cluster.socket({ token: guestToken(link, `guest ${i}`) }));
    const before = await hits(cluster.nodes[0], 'user_messages');
    for (let i = 0; i < 2000; i++) flooder.send({ a: 'pp' });
    await until('the flood to be slowed', async () => (await hits(cluster.nodes[0], 'user_messages')) > before);
    for (let v = 1; v <= 3; v++) assert.equal((await guest.submit(id, v, { op: [{ insert: 'x' }] })).v, v);
    assert.ok(flooder.inbox.length < 2000);
  });
});

testWithCluster('waits in a long queue count for more, so that beginning and ending them cannot hold a node', { size: 1, settings: ['--session-ttl', '1h'] }, async (cluster) => {
  const id = await cluster.createDocument('\n'.repeat(1000));
  const [holder, waiter] = await times(2, async (i) => cluster.socket({ token: (await editor(cluster, `locker-${i}`)).token }));
  const askForRows = (socket, count, fields) => {
    socket.tcp.cork();
    for (let i = 0; i < count; i++) socket.send({ a: 'lock', c: COLLECTION, d: id, ...row(i), ...fields });
    socket.tcp.uncork();
    return socket.drain();
  };
  await askForRows(holder, 1000);
  assert.equal(await hits(cluster.nodes[0], 'user_messages'), 0);
  await until('the waiter to be slowed', async () => {
    assert.deepEqual((await askForRows(waiter, 300, { wait: 3_600_000 })).map(({ a }) => a), Array(300).fill('waiting'));
    return hits(cluster.nodes[0], 'user_messages');
  });
  await assertOthersWork(cluster);
});
