import assert from 'node:assert/strict';
import { it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { at } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { LONG_TTL_MS } from '../support/session.js';

const TEXT = 'one\ntwo\nthree\n';
const TWO = { index: 4, length: 0 };
const SHORT_TTL_MS = 500;

describeWithCluster('locks and sessions', {}, (cluster) => {
  const socketOf = async (user, nodeIndex, handshake) =>
    cluster.socket({ node: cluster.nodes[nodeIndex], token: await cluster.tokenFor(user), ...handshake });
  const text = (id) => cluster.nodes[2].text(id);
  const holders = async (id) => (await cluster.nodes[2].rows(id)).map((row) => row.lock?.holder ?? null);

  /** Ada holds the row "two", and Bob is on another node. Both would hear pushed messages. */
  async function lockedDocument({ range = TWO, ttl = LONG_TTL_MS } = {}) {
    const id = await cluster.createDocument(TEXT);
    const ada = await socketOf('ada', 0, { rowlock: { ttl } });
    const bob = await socketOf('bob', 1, { rowlock: { ttl: LONG_TTL_MS } });
    const grant = await ada.ask('lock', id, { v: 1, ...range });
    assert.equal(grant.error, undefined);
    return { id, ada, bob, grant, fence: grant.fence };
  }

  it('grants whole rows, names the holder to others, and repeats a fence to the holder', async () => {
    const { id, ada, bob, grant, fence } = await lockedDocument({ range: { index: 5, length: 4 } });
    assert.deepEqual(grant.range, { v: 1, index: 4, length: 10 });
    const rows = await cluster.nodes[1].rows(id);
    const lock = { fence, holder: 'ada', session: grant.session };
    assert.deepEqual(rows.map((row) => row.lock), [null, lock, lock, null]);

    const refusal = await bob.ask('lock', id, { id: 7, v: 1, index: 0, length: 6 });
    assert.deepEqual([refusal.id, refusal.error.code, refusal.error.holder, refusal.error.rows], [7, 'ERR_ROW_LOCKED', 'ada', [rows[1].id]]);
    const again = await ada.ask('lock', id, { v: 1, index: 4, length: 10 });
    assert.deepEqual([again.fence, again.session, again.secret], [fence, grant.session, undefined]);
  });

  it('grants a contested row to exactly one', async () => {
    const id = await cluster.createDocument(TEXT);
    const sockets = await Promise.all([0, 1, 2, 0, 1, 2].map((node, i) => socketOf(`user${i}`, node)));
    const answers = await Promise.all(sockets.map((socket) => socket.ask('lock', id, { ...TWO, ttl: LONG_TTL_MS })));
    const winner = answers.findIndex((answer) => answer.fence);
    assert.deepEqual(answers.map((answer) => answer.error?.holder), answers.map((_, i) => (i === winner ? undefined : `user${winner}`)));
  });

  it('lets only the holding session unlock, and only once', async () => {
    const { id, ada, bob, fence } = await lockedDocument();
    const adaElsewhere = await socketOf('ada', 2);
    for (const other of [bob, adaElsewhere]) assert.equal((await other.request({ a: 'unlock', fence })).error.code, 'ERR_FORBIDDEN');
    assert.deepEqual(await ada.request({ a: 'unlock', id: 1, fence }), { a: 'unlock', id: 1 });
    assert.equal((await ada.request({ a: 'unlock', fence })).error.code, 'ERR_STALE_FENCE');
    assert.deepEqual(await holders(id), [null, null, null, null]);
  });

  it('locks the row that an old version meant', async () => {
    const id = await cluster.createDocument(TEXT);
    await cluster.nodes[0].putText(id, `zero\nhalf\n${TEXT}`);
    const ada = await socketOf('ada', 1, { rowlock: { ttl: LONG_TTL_MS } });
    assert.deepEqual((await ada.ask('lock', id, { v: 1, index: 4, length: 3 })).range, { v: 2, index: 14, length: 4 });
    assert.deepEqual(await holders(id), [null, null, null, 'ada', null, null]);
  });

  it('adds the rows that the holder adds, and ends when the holder deletes them all', async () => {
    const { id, ada, fence } = await lockedDocument();
    await ada.submit(id, 1, { op: at(5, { insert: '\n' }), fence });
    assert.deepEqual(await holders(id), [null, 'ada', 'ada', null, null]);
    await ada.submit(id, 2, { op: at(4, { delete: 5 }), fence });
    assert.deepEqual(await holders(id), [null, null, null]);
    assert.equal((await ada.submit(id, 3, { op: [{ insert: 'x' }], fence })).error.code, 'ERR_STALE_FENCE');
  });

  it('fails a fenced op once the session has expired, and gives the next holder a higher fence', async () => {
    const { id, ada, bob, grant, fence } = await lockedDocument({ ttl: SHORT_TTL_MS });
    assert.deepEqual(await ada.next(), { a: 'session', session: grant.session, reason: 'expired' });
    assert.equal((await ada.submit(id, 1, { op: at(4, { insert: 'x' }), fence })).error.code, 'ERR_STALE_FENCE');
    assert.equal((await ada.request({ a: 'renew' })).error.code, 'ERR_SESSION_EXPIRED');
    assert.ok((await bob.ask('lock', id, TWO)).fence > fence);
    assert.notEqual((await ada.ask('lock', id, { index: 0 })).session, grant.session);
    assert.equal(await text(id), TEXT);
  });

  it('keeps a session for as long as it is renewed, which typing does not do', async () => {
    const ttl = 3000;
    const { id, ada, grant, fence } = await lockedDocument({ ttl });
    let renewedAt;
    for (const end = performance.now() + 1.2 * ttl; performance.now() < end; await sleep(100)) {
      renewedAt = performance.now();
      assert.deepEqual(await ada.request({ a: 'renew' }), { a: 'renew', session: grant.session, ttl });
    }
    let answer = { v: 0 };
    for (; !answer.error && performance.now() < renewedAt + 10 * ttl; await sleep(50)) {
      answer = await ada.submit(id, answer.v + 1, { op: at(4, { insert: 'x' }), fence });
    }
    assert.equal(answer.error?.code, 'ERR_STALE_FENCE');
    // The cluster's clock is read once per turn of the loop, so it may lag a little.
    assert.ok(performance.now() - renewedAt > 0.9 * ttl, 'the session ended early');
  });

  it('frees all locks of a session that ends', async () => {
    const { id, ada, bob } = await lockedDocument();
    const otherId = await cluster.createDocument(TEXT);
    await ada.ask('lock', otherId, TWO);
    assert.deepEqual(await ada.request({ a: 'end' }), { a: 'end' });
    assert.equal((await ada.next()).reason, 'ended');
    for (const freed of [id, otherId]) assert.equal((await bob.ask('lock', freed, TWO)).error, undefined);
  });

  it('frees nothing when a socket closes', async () => {
    const { id, ada, bob, grant, fence } = await lockedDocument();
    ada.close();
    await ada.closed();
    // Through the same node, which has therefore seen the close.
    await cluster.createDocument('');
    assert.equal((await bob.ask('lock', id, TWO)).error.code, 'ERR_ROW_LOCKED');
    const resumed = await socketOf('ada', 2, { rowlock: { session: grant.session, secret: grant.secret } });
    assert.deepEqual(resumed.handshake.rowlock, { session: grant.session, ttl: LONG_TTL_MS });
    assert.equal((await resumed.request({ a: 'unlock', fence })).error, undefined);
  });

  for (const [name, user, secretOf] of [
    ['a wrong secret', 'ada', (secret) => `${secret.slice(1)}!`],
    ['no secret', 'ada', () => undefined],
    ['another user who has the secret', 'bob', (secret) => secret],
  ]) {
    it(`does not resume a session for ${name}`, async () => {
      const { id, ada, grant } = await lockedDocument();
      const other = await socketOf(user, 1, { id: ada.id, rowlock: { session: grant.session, secret: secretOf(grant.secret) } });
      assert.equal(other.handshake.rowlock.error.code, 'ERR_SESSION_EXPIRED');
      assert.equal((await other.submit(id, 1, { op: at(5, { insert: 'x' }), src: other.id })).refused.holder, 'ada');
      assert.equal(await text(id), TEXT);
    });
  }

  it('keeps a lock through elections, and fences rise across them', async () => {
    const { id, grant, fence } = await lockedDocument();
    let highest = fence;
    for (let round = 0; round < 3; round++) {
      await cluster.replaceLeader();
      const bob = await socketOf('bob', round);
      assert.equal((await bob.ask('lock', id, TWO)).error.holder, 'ada');
      const next = (await bob.ask('lock', id, { index: 0 })).fence;
      assert.ok(next > highest && Number.isSafeInteger(next));
      highest = next;
      await bob.request({ a: 'end' });
    }
    const ada = await socketOf('ada', 0, { rowlock: { session: grant.session, secret: grant.secret } });
    await ada.submit(id, 1, { op: at(4, { insert: 'still ' }), fence });
    assert.equal(await text(id), 'one\nstill two\nthree\n');
  });

  it('pushes lock changes in order with the ops, and only to those who ask', async () => {
    const { id, ada, bob, grant, fence } = await lockedDocument();
    const plain = await socketOf('carol', 1);
    for (const watcher of [bob, plain]) await watcher.ask('s', id);
    await ada.submit(id, 1, { op: at(5, { insert: 'w' }) });
    await ada.request({ a: 'unlock', fence });
    const second = await ada.ask('lock', id, { index: 0 });
    await ada.request({ a: 'end' });

    const about = { a: 'locks', c: COLLECTION, d: id };
    const owner = { holder: 'ada', session: grant.session };
    const op = { a: 'op', c: COLLECTION, d: id, v: 1, src: ada.id, seq: 1, op: { ops: at(5, { insert: 'w' }) } };
    assert.deepEqual(await bob.drain(), [
      { ...about, v: 1, all: true, mode: 'open', held: [{ fence, ...owner, index: 4, length: 4 }] },
      op,
      { ...about, v: 2, held: [{ fence, ...owner, index: 4, length: 5 }] },
      { ...about, v: 2, freed: [{ fence, ...owner, reason: 'unlocked' }] },
      { ...about, v: 2, held: [{ fence: second.fence, ...owner, index: 0, length: 4 }] },
      { ...about, v: 2, freed: [{ fence: second.fence, ...owner, reason: 'ended' }] },
    ]);
    assert.deepEqual(await plain.drain(), [op]);
  });

  for (const [name, op, result] of [
    ['Enter at the end of the run', at(7, { insert: '\n' }), 'one\ntwo\n\nthree\n'],
    ['a paste that opens with a newline there', at(7, { insert: '\nmore' }), 'one\ntwo\nmore\nthree\n'],
    ['a whole row before the run', at(4, { insert: 'half\n' }), 'one\nhalf\ntwo\nthree\n'],
    ['deleting the whole row before the run', [{ delete: 4 }], 'two\nthree\n'],
    ['typing at the start of the next row', at(8, { insert: 'x' }), 'one\ntwo\nxthree\n'],
  ]) {
    it(`allows another user ${name}`, async () => {
      const { id, bob } = await lockedDocument();
      assert.equal((await bob.submit(id, 1, { op })).refused, undefined);
      assert.equal(await text(id), result);
      assert.deepEqual((await cluster.nodes[0].rows(id)).filter((row) => row.lock).map((row) => row.text), ['two\n']);
    });
  }

  for (const [name, op] of [
    ['typing at the start of the run', at(4, { insert: 'x' })],
    ['typing at the end of the run', at(7, { insert: 'x' })],
    ['Enter inside the run', at(5, { insert: '\n' })],
    ['formatting the run', at(4, { retain: 2, attributes: { bold: true } })],
    ['making the run a header', at(7, { retain: 1, attributes: { header: 1 } })],
    ['merging the next row into the run', at(7, { delete: 1 })],
    ['merging the run into the row before', at(3, { delete: 1 })],
  ]) {
    it(`takes back another user's ${name}`, async () => {
      const { id, bob } = await lockedDocument();
      const rows = await cluster.nodes[0].rows(id);
      const { refused } = await bob.submit(id, 1, { op });
      assert.deepEqual(refused, { code: 'ERR_ROW_LOCKED', holder: 'ada', rows: [rows[1].id] });
      assert.deepEqual((await cluster.nodes[0].snapshot(id)).data.ops, [{ insert: TEXT }]);
      assert.deepEqual(await cluster.nodes[0].rows(id), rows);
    });
  }

  it('takes back a row added between the rows of a run', async () => {
    const { id, bob } = await lockedDocument({ range: { index: 0, length: 8 } });
    assert.equal((await bob.submit(id, 1, { op: at(4, { insert: 'half\n' }) })).refused.holder, 'ada');
    assert.equal(await text(id), TEXT);
  });

  it('allows Backspace on the empty row after the run', async () => {
    const { id, bob } = await lockedDocument();
    await bob.submit(id, 1, { op: at(7, { insert: '\n' }) });
    assert.equal((await bob.submit(id, 2, { op: at(7, { delete: 1 }) })).refused, undefined);
    assert.equal(await text(id), TEXT);
    assert.deepEqual(await holders(id), [null, 'ada', null, null]);
  });

  it('allows Enter and Backspace after a locked header, as Quill sends them', async () => {
    const { id, ada, bob } = await lockedDocument();
    const header = { insert: '\n', attributes: { header: 1 } };
    const runs = async () => (await cluster.nodes[0].snapshot(id)).data.ops;
    await ada.submit(id, 1, { op: at(7, { retain: 1, attributes: { header: 1 } }) });

    assert.equal((await bob.submit(id, 2, { op: at(7, header, { retain: 1, attributes: { header: null } }) })).refused, undefined);
    assert.deepEqual(await runs(), [{ insert: 'one\ntwo' }, header, { insert: '\nthree\n' }]);
    assert.deepEqual(await holders(id), [null, 'ada', null, null, null]);

    // Without the format, the plain newline would end the run.
    assert.equal((await bob.submit(id, 3, { op: at(7, { delete: 1 }) })).refused.holder, 'ada');
    assert.equal((await bob.submit(id, 4, { op: at(7, { delete: 1 }, { retain: 1, attributes: { header: 1 } }) })).refused, undefined);
    assert.deepEqual(await runs(), [{ insert: 'one\ntwo' }, header, { insert: 'three\n' }]);
  });

  it('takes a fence as a condition, with no rights and no partial commit', async () => {
    const { id, bob, fence } = await lockedDocument();
    const op = [{ insert: 'free' }, { retain: 5 }, { insert: 'locked' }];
    assert.equal((await bob.submit(id, 1, { op, fence })).error.code, 'ERR_ROW_LOCKED');
    assert.equal((await cluster.nodes[0].snapshot(id)).v, 1);
  });

  it('keeps the refusal of a resend for its delayed original, even after an election', async () => {
    const { id, ada, bob, fence } = await lockedDocument();
    const original = bob.opMessage(id, 1, { del: true });
    const reconnected = await socketOf('bob', 2, { id: bob.id });
    assert.equal((await reconnected.request({ ...original, src: bob.id })).error.code, 'ERR_ROW_LOCKED');
    await ada.request({ a: 'unlock', fence });
    assert.equal((await bob.request(original)).error?.code, 'ERR_ROW_LOCKED');

    await cluster.replaceLeader();
    assert.equal((await (await socketOf('bob', 0, { id: bob.id })).request(original)).error?.code, 'ERR_ROW_LOCKED');
    assert.equal(await text(id), TEXT);
  });

  it('acknowledges the resend of a committed op although its fence has died', async () => {
    const { id, ada, fence } = await lockedDocument();
    const message = ada.opMessage(id, 1, { op: at(4, { insert: 'x' }), fence });
    const ack = await ada.request(message);
    await ada.request({ a: 'unlock', fence });
    assert.deepEqual(await ada.request({ ...message, src: ada.id }), ack);
    assert.equal(await text(id), 'one\nxtwo\nthree\n');
  });

  it('lets only the holder delete the document, which frees the lock', async () => {
    const { id, ada, bob, fence } = await lockedDocument();
    const { error } = await bob.submit(id, 1, { del: true });
    assert.deepEqual([error.code, error.holder], ['ERR_ROW_LOCKED', 'ada']);
    await bob.ask('s', id);
    assert.equal((await ada.submit(id, 1, { del: true })).error, undefined);
    const { freed } = await bob.take((message) => message.freed);
    assert.deepEqual(freed.map((lock) => [lock.fence, lock.reason]), [[fence, 'deleted']]);
  });

  it('refuses all of a PUT that changes a locked row, and allows one that does not', async () => {
    const { id } = await lockedDocument();
    const [node] = cluster.nodes;
    const rows = await node.rows(id);
    const { status, json } = await node.request('PUT', documentPath(id, '/text'), { body: 'ONE\nTWO\nthree\n' });
    assert.deepEqual([status, json.code, json.outcome, json.holder, json.rows], [423, 'ERR_ROW_LOCKED', 'refused', 'ada', [rows[1].id]]);
    assert.deepEqual(await node.rows(id), rows);

    assert.equal(await node.putText(id, 'one\ntwo\n3\n'), 2);
    assert.deepEqual((await node.rows(id))[1], rows[1]);
  });
});
