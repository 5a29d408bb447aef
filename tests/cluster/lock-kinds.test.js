// Waiting for a lock, strict mode, and locks by row id, by path and on whole documents.
import assert from 'node:assert/strict';
import { it } from 'node:test';

import { assertConverged, at, call } from '../support/client.js';
import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { LONG_TTL_MS, openEditor } from '../support/session.js';

const TEXT = 'one\ntwo\nthree\n';
const LONG = { wait: 600_000 };

const socketsOf = (cluster, ...users) => Promise.all(users.map(async (user, index) =>
  cluster.socket({ node: cluster.nodes[index % 3], token: await cluster.tokenFor(user), rowlock: { ttl: LONG_TTL_MS } })));

/** Returns the `waiting` message. */
function queue(socket, id, fields) {
  socket.send({ a: 'lock', id: 1, c: COLLECTION, d: id, ...LONG, ...fields });
  return socket.take(({ a }) => a === 'waiting');
}

const answerOf = (socket) => socket.take(({ a }) => a === 'lock');
const isStillWaiting = async (socket) => !(await socket.drain()).some(({ a }) => a === 'lock');
const unlock = (socket, fence) => socket.request({ a: 'unlock', fence });

describeWithCluster('kinds of locks', {}, (cluster) => {
  async function jsonDocument(data) {
    const id = cluster.newDocumentId();
    await (await cluster.socket()).submit(id, 0, { create: { type: 'json0', data } });
    return id;
  }

  it('hands a row to those who wait, in the order that they came, wherever it has moved', async () => {
    const id = await cluster.createDocument(TEXT);
    const [ada, bob, cy, dee] = await socketsOf(cluster, 'ada', 'bob', 'cy', 'dee');
    const first = await ada.ask('lock', id, { index: 4, ...LONG });
    const waiting = await queue(bob, id, { index: 4, length: 5 });
    assert.deepEqual(Object.keys(waiting).sort(), ['a', 'c', 'd', 'id', 'secret', 'session', 'ticket', 'ttl']);
    await queue(cy, id, { index: 5 });
    // "three" is free, but Bob asked first. Only the one whom he waits for may go past him.
    assert.equal((await dee.ask('lock', id, { index: 8 })).error.holder, 'bob');
    await unlock(ada, (await ada.ask('lock', id, { index: 8 })).fence);
    assert.equal((await dee.submit(id, 1, { op: [{ insert: 'zero\n' }], fence: waiting.ticket })).error.code, 'ERR_STALE_FENCE');
    await dee.submit(id, 1, { op: [{ insert: 'zero\n' }] });
    await ada.submit(id, 2, { op: at(12, { insert: '!' }) });

    await unlock(ada, first.fence);
    const second = await answerOf(bob);
    assert.deepEqual([second.id, second.range, second.session], [1, { v: 3, index: 9, length: 11 }, waiting.session]);
    assert.ok(await isStillWaiting(cy));
    await bob.request({ a: 'end' });
    const third = await answerOf(cy);
    assert.deepEqual(third.range, { v: 3, index: 9, length: 5 });
    assert.ok(first.fence < second.fence && second.fence < third.fence);
  });

  const ENDINGS = {
    'it runs out': [{ wait: 100 }, () => {}, 'ERR_ROW_LOCKED'],
    'it is given up': [{}, ({ bob, ticket }) => unlock(bob, ticket), 'ERR_ROW_LOCKED'],
    'its session expires': [{ ttl: 500 }, () => {}, 'ERR_SESSION_EXPIRED'],
    'its row is deleted': [{}, ({ ada, id }) => ada.submit(id, 1, { op: at(4, { delete: 4 }) }), 'ERR_NOT_FOUND'],
    'the document is deleted': [{}, ({ ada, id }) => ada.submit(id, 1, { del: true }), 'ERR_NOT_FOUND'],
  };
  for (const [when, [fields, cause, code]] of Object.entries(ENDINGS)) {
    it(`ends a wait with ${code} when ${when}`, async () => {
      const id = await cluster.createDocument(TEXT);
      const [ada, bob] = await socketsOf(cluster, 'ada', 'bob');
      await ada.ask('lock', id, { index: 4 });
      await cause({ ...(await queue(bob, id, { index: 4, ...fields })), ada, bob, id });
      assert.equal((await answerOf(bob)).error.code, code);
    });
  }

  it('locks rows by their ids', async () => {
    const id = await cluster.createDocument(TEXT);
    const [ada, bob] = await socketsOf(cluster, 'ada', 'bob');
    const rows = (await cluster.nodes[0].rows(id)).map((row) => row.id);
    await cluster.nodes[0].putText(id, 'two\nthree\n');
    const [two, three, last] = (await cluster.nodes[0].rows(id)).map((row) => row.id);
    assert.deepEqual([two, three, last], rows.slice(1));
    assert.deepEqual((await ada.ask('lock', id, { row: three, last })).range, { v: 2, index: 4, length: 6 });
    assert.deepEqual((await bob.ask('lock', id, { row: two, last: three })).error.rows, [three]);
    assert.deepEqual((await bob.ask('lock', id, { row: two })).range, { v: 2, index: 0, length: 4 });
    assert.equal((await bob.ask('lock', id, { row: rows[0] })).error.code, 'ERR_NOT_FOUND');
    for (const fields of [{}, { row: 5 }, { row: two, index: 0 }, { row: two, last: 'x' }, { whole: 1 }, { index: 0, wait: -1 }, { index: 0, wait: 3_600_001 }]) {
      assert.equal((await bob.ask('lock', id, fields)).error.code, 'ERR_MESSAGE_BADLY_FORMED', JSON.stringify(fields));
    }
    assert.equal((await bob.ask('lock', id, { path: [] })).error.code, 'ERR_WRONG_TYPE');
  });

  it('lets nobody else add a row to a document that is locked whole', async () => {
    const id = await cluster.createDocument('one');
    const [ada, bob] = await socketsOf(cluster, 'ada', 'bob');
    const { fence, range } = await ada.ask('lock', id, { whole: true });
    assert.deepEqual(range, { v: 1, index: 0, length: 3, whole: true });
    assert.equal((await bob.submit(id, 1, { op: [{ insert: 'a\n' }, { retain: 3 }, { insert: '\nb' }] })).refused.holder, 'ada');
    assert.equal(await cluster.nodes[2].text(id), 'one');
    await ada.submit(id, 2, { op: [{ delete: 3 }] });
    assert.equal((await ada.submit(id, 3, { op: [{ insert: 'a\nb' }], fence })).error, undefined);
    assert.equal((await bob.ask('lock', id, { index: 2 })).error.holder, 'ada');
  });

  it('counts the rows and ranges of text-unicode in code points', async () => {
    const id = cluster.newDocumentId();
    const [node] = cluster.nodes;
    const [ada, bob] = await socketsOf(cluster, 'ada', 'bob');
    assert.equal((await node.request('PUT', documentPath(id, '/text?type=text-unicode'), { body: '😀😀\n😁\n' })).status, 201);
    assert.deepEqual((await ada.ask('lock', id, { index: 3 })).range, { v: 1, index: 3, length: 2 });
    const ack = await bob.submit(id, 1, { op: [1, 'x', 2, { d: '😁' }] });
    assert.deepEqual(ack.fixup[0].op, [4, '😁']);
    await node.putText(id, '😀😂\n😁\n');
    assert.deepEqual((await node.rows(id)).map((row) => [row.text, row.lock?.holder]), [['😀😂\n', undefined], ['😁\n', 'ada'], ['', undefined]]);
    assert.deepEqual((await node.request('GET', documentPath(id, '/ops?from=2'))).json.ops[0].op, [1, '😂', { d: 2 }]);
    assert.equal((await node.request('PUT', documentPath(id, '/text?type=text'), { body: '' })).json.code, 'ERR_WRONG_TYPE');
  });

  it('follows a locked path through inserts and moves, and refuses changes at, in and above it', async () => {
    const id = await jsonDocument({ cards: [{ title: 'a' }, { title: 'b' }], count: 0 });
    const [ada, bob] = await socketsOf(cluster, 'ada', 'bob');
    await bob.ask('s', id);
    await bob.submit(id, 1, { op: [{ p: ['cards', 0], li: { title: 'new' } }] });
    const { fence, range } = await ada.ask('lock', id, { v: 1, path: ['cards', '1'] });
    assert.deepEqual(range, { v: 2, path: ['cards', 2] });

    const intrusions = [
      [{ p: ['cards', 2, 'title', 0], si: 'x' }], [{ p: ['cards', '2', 'title'], od: 'b' }], [{ p: ['cards', 2], ld: null }],
      [{ p: ['cards', 2], ld: null, li: 1 }], [{ p: ['cards'], oi: [] }], [{ p: [], oi: {} }],
      [{ p: ['count'], na: 1 }, { p: ['cards', 2], lm: 0 }, { p: ['cards', 0, 'done'], oi: true }],
    ];
    for (const op of intrusions) {
      const { error } = await bob.submit(id, 2, { op });
      assert.deepEqual([error?.code, error?.holder, error?.path], ['ERR_ROW_LOCKED', 'ada', ['cards', 2]], JSON.stringify(op));
    }
    for (const fields of [{ path: ['cards'] }, { path: ['cards', 2, 'title'] }, { whole: true }]) {
      assert.equal((await bob.ask('lock', id, fields)).error.code, 'ERR_ROW_LOCKED');
    }
    assert.equal((await bob.ask('lock', id, { path: ['nothing'] })).error.code, 'ERR_NOT_FOUND');
    assert.equal((await bob.ask('lock', id, { index: 0 })).error.code, 'ERR_WRONG_TYPE');
    assert.equal((await cluster.nodes[0].request('GET', documentPath(id, '/rows'))).json.code, 'ERR_WRONG_TYPE');

    await queue(bob, id, { path: ['cards', 2, 'title'] });
    await bob.submit(id, 2, { op: [{ p: ['cards', 2], lm: 0 }, { p: ['cards', 2, 'title', 0], si: 'x' }] });
    assert.deepEqual((await bob.take(({ a, v }) => a === 'locks' && v === 3)).held[0].path, ['cards', 0]);
    await ada.submit(id, 3, { op: [{ p: ['cards', 0], ld: { title: 'b' }, li: { title: 'B' } }], fence });
    assert.equal((await answerOf(bob)).error.code, 'ERR_NOT_FOUND');
    await ada.submit(id, 4, { op: [{ p: ['cards', 0], ld: { title: 'B' } }], fence });
    assert.equal((await unlock(ada, fence)).error.code, 'ERR_STALE_FENCE');
    assert.deepEqual((await cluster.nodes[2].snapshot(id)).data, { cards: [{ title: 'new' }, { title: 'xa' }], count: 0 });
  });

  it('in strict mode, keeps only what a stock client types in and beside its own rows', async () => {
    const id = await cluster.createDocument(TEXT);
    const [node] = cluster.nodes;
    const { client, session, doc } = await openEditor(cluster, 'ada', id, { first: 1 });
    assert.equal((await node.request('PUT', documentPath(id, '/mode'), { body: '{"mode":"strict"}' })).status, 200);
    assert.deepEqual((await node.request('GET', documentPath(id, '/mode'))).json, { mode: 'strict' });
    await session.lock(doc, 4);
    assert.deepEqual(session.pushed.map(({ mode }) => mode).filter(Boolean), ['open', 'strict']);

    await call(doc, 'submitOp', [{ insert: 'top\n' }, { retain: 4 }, { insert: '2' }, { retain: 4 }, { insert: 'below\n' }, { retain: 2 }, { delete: 1 }]);
    await assertConverged([doc], cluster.nodes);
    assert.equal(await node.text(id), 'one\n2two\nbelow\nthree\n');
    assert.deepEqual(client.refusals.map(({ refused }) => [refused.code, refused.holder, refused.rows.length]), [['ERR_LOCK_REQUIRED', undefined, 2]]);
    assert.equal((await node.request('PUT', documentPath(id, '/text'), { body: 'x' })).status, 423);
    await assert.rejects(call(doc, 'del'), { code: 'ERR_LOCK_REQUIRED' });
    await session.request({ a: 'lock', c: COLLECTION, d: id, whole: true });
    await call(doc, 'del');
    await node.putText(id, 'again');
    assert.deepEqual((await node.request('GET', documentPath(id, '/mode'))).json, { mode: 'open' });
  });

  it('in strict mode, takes a json0 op only inside its author\'s locks', async () => {
    const id = await jsonDocument({ list: [1, 2], title: 'a' });
    const [ada] = await socketsOf(cluster, 'ada');
    assert.equal((await ada.ask('mode', id, { mode: 'closed' })).error.code, 'ERR_MESSAGE_BADLY_FORMED');
    assert.equal((await ada.ask('mode', id, { mode: 'strict' })).version, 1);
    await ada.ask('lock', id, { path: ['list', 0] });
    const codeOf = async (...op) => (await ada.submit(id, null, { op })).error?.code;
    assert.equal(await codeOf({ p: ['list', 0], na: 1 }), undefined);
    assert.equal(await codeOf({ p: ['list', 0], na: 1 }, { p: ['list', 1], na: 1 }), 'ERR_LOCK_REQUIRED');
    assert.equal(await codeOf({ p: ['list', 0], li: 0 }), 'ERR_LOCK_REQUIRED');
    await ada.ask('lock', id, { path: ['list'] });
    assert.equal(await codeOf({ p: ['list', 0], li: 0 }), undefined);
    assert.deepEqual((await cluster.nodes[2].snapshot(id)).data, { list: [0, 2, 2], title: 'a' });
  });
});

testWithCluster('waiters keep their places through a restart of every node', {}, async (cluster) => {
  const id = await cluster.createDocument(TEXT);
  const users = ['ada', 'bob', 'cy'];
  const before = await socketsOf(cluster, ...users);
  const answers = [await before[0].ask('lock', id, { index: 4 }), await queue(before[1], id, { index: 4 }), await queue(before[2], id, { index: 4 })];
  await cluster.allMerged();
  await Promise.all(cluster.nodes.map((node) => node.kill()));
  await cluster.startNodes();

  const resume = async (index) => {
    const { session, secret } = answers[index];
    return cluster.socket({ node: cluster.nodes[index], token: await cluster.tokenFor(users[index]), rowlock: { session, secret } });
  };
  const [ada, cy] = [await resume(0), await resume(2)];
  assert.equal((await queue(cy, id, { index: 4 })).ticket, answers[2].ticket);
  await unlock(ada, answers[0].fence);
  assert.ok(await isStillWaiting(cy));

  // Bob was away when it became his.
  const bob = await resume(1);
  const { fence } = await bob.ask('lock', id, { index: 4, ...LONG });
  await unlock(bob, fence);
  assert.ok((await answerOf(cy)).fence > fence);
});
