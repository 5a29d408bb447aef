// The ways out of an edit that workers encode, read and replay.
import assert from 'node:assert/strict';
import { before, it } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { Feed } from '../feed/support.js';
import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { Rest } from '../support/rest.js';

const BULK_BYTES = 2000;
const QUEUE_BYTES = 1 << 20;

const textOf = (label, size = 300_000) => ''.padEnd(size, `${label} "é"\n`);

// A failed deepEqual would try to print the difference.
const assertSame = (actual, expected, what) => assert.ok(isDeepStrictEqual(actual, expected), `${what} differs`);

describeWithCluster('large edits on their way out', { size: 1, settings: ['--max-client-queue', QUEUE_BYTES] }, (cluster) => {
  let rest;
  const bothFormats = (count = 2) => Promise.all(Array.from({ length: count }, (_, i) => cluster.socket({ msgpack: i % 2 === 1 })));

  /** What was written before is then only in the store. */
  async function restart() {
    await cluster.allMerged();
    await cluster.nodes[0].stop();
    await cluster.startNodes();
  }

  before(async () => {
    cluster.nodes[0].environment = { TEST_BULK_BYTES: BULK_BYTES };
    await restart();
    rest = new Rest(cluster.nodes[0]);
  });

  /** Large and small inserts by turns, with the text at each version. */
  function script(count) {
    const ops = Array.from({ length: count }, (_, i) => [{ insert: i % 2 ? `${i}` : textOf(i, 150_000) }]);
    return { ops, textAt: (version) => ops.slice(0, version - 1).reduce((text, [{ insert }]) => insert + text, 'end') };
  }

  async function write(id, ops) {
    const writer = await cluster.socket();
    const acks = await Promise.all(ops.map((op, i) => writer.submit(id, i + 1, { op })));
    assert.deepEqual(acks.map(({ v, error }) => error ?? v), ops.map((_, i) => i + 1));
  }

  const assertHeard = (messages, ops) => assertSame(messages.map(({ v, op }) => [v, op.ops]), ops.map((op, i) => [i + 1, op]), 'what was heard');

  it('keeps each in its place for subscribers of both formats, while others close', async () => {
    const id = await cluster.createDocument('end');
    const [staying, leaving] = [await bothFormats(4), await bothFormats()];
    await Promise.all([...staying, ...leaving].map((socket) => socket.ask('s', id)));
    const { ops } = script(8);
    const left = leaving.map((socket) => socket.take(({ v }) => v === 2).then(() => socket.close()));
    await Promise.all([write(id, ops), ...left]);
    for (const socket of staying) assertHeard(await socket.drain(), ops);
  });

  it('lets one edit exceed max-client-queue, but not many', async () => {
    const id = await cluster.createDocument('end');
    const [slow, stuck] = await bothFormats();
    for (const socket of [slow, stuck]) {
      await socket.ask('s', id);
      socket.tcp.pause();
    }
    const ops = [[{ insert: 'x'.repeat(12 * QUEUE_BYTES) }], [{ insert: 'a' }], [{ insert: 'b' }]];
    await write(id, ops);
    slow.tcp.resume();
    assertHeard(await slow.drain(), ops);

    for (let v = 4; v < 8; v++) await slow.submit(id, v, { op: [{ insert: 'y'.repeat(QUEUE_BYTES) }] });
    stuck.tcp.resume();
    assert.equal((await stuck.closed()).code, 1006);
  });

  it('reads them from the store for catch-up, history, the feed and past versions', async () => {
    const feed = new Feed(cluster.nodes[0]);
    const id = await cluster.createDocument('end');
    const { cursor } = await feed.page('after=now');
    const { ops, textAt } = script(6);
    await write(id, ops);
    await restart();

    const [staying, leaving] = [await bothFormats(4), await bothFormats(4)];
    for (const [i, socket] of leaving.entries()) {
      socket.send(i < 2 ? { a: 's', c: COLLECTION, d: id, v: 1 } : { a: 'nf', id: 1, c: COLLECTION, d: id, v: 6 });
      setTimeout(() => socket.close(), 2 + i);
    }
    await Promise.all([
      ...staying.map(async (socket) => {
        await socket.ask('s', id, { v: 1 });
        assertHeard(socket.inbox, ops);
      }),
      rest.must('GET', documentPath(id, '/ops?from=1')).then((listing) => assertHeard(listing.ops, ops)),
      feed.page(`after=${cursor}`).then(({ events }) => assertSame(events.map(({ op }) => op.ops), ops, 'the feed')),
      ...[2, 3, 4, 5, 6].map(async (v) => assertSame((await rest.send('GET', documentPath(id, `/text?v=${v}`))).text, textAt(v), `version ${v}`)),
    ]);
    const { ops: [{ ts }] } = await rest.must('GET', documentPath(id, '/ops?from=1&limit=1'));
    assert.ok((await rest.must('GET', documentPath(id, `?ts=${ts}`))).v >= 2);
    assert.equal((await rest.must('GET', documentPath(id, `/ops?from=0&limit=1`))).ops.length, 1);
  });

  it('restores, copies, reverts and undeletes them', async () => {
    const id = await cluster.createDocument('end');
    const { ops, textAt } = script(4);
    await write(id, ops);
    const assertHolds = async (which, version) => assertSame(await cluster.nodes[0].text(which), textAt(version), which);

    await rest.must('POST', documentPath(id, '/restore'), { v: 2 });
    await assertHolds(id, 2);
    await rest.must('POST', documentPath(id, '/revert'), { v: 5 });
    await assertHolds(id, 5);
    await rest.must('POST', documentPath(id, '/copy'), { d: `${id}-copy` });
    await assertHolds(`${id}-copy`, 5);
    assert.equal((await (await cluster.socket()).ask('restore', id, { v: 3 })).error, undefined);
    await rest.must('DELETE', documentPath(id));
    await rest.must('POST', documentPath(id, '/undelete'));
    await assertHolds(id, 3);
  });

  it('sends snapshots with a huge embed, format or key', async () => {
    const huge = textOf('huge');
    const bold = { bold: true };
    const contents = [
      ['rich-text', { ops: [{ insert: textOf(1, 5000), attributes: bold }, { insert: { image: huge } }, { insert: textOf(2, 5000) }, { insert: { image: huge } }] }],
      ['rich-text', { ops: [{ insert: 'a' }, { insert: textOf(3, 5000), attributes: { link: textOf(4, 3000) } }, { insert: 'b' }] }],
      ['json0', { a: [1, 2], [huge]: { b: huge }, c: null }],
    ];
    const sockets = await bothFormats();
    for (const [type, data] of contents) {
      const ids = [cluster.newDocumentId(), cluster.newDocumentId()];
      for (const id of ids) assert.equal((await sockets[0].submit(id, 0, { create: { type, data } })).error, undefined);
      assertSame((await cluster.nodes[0].snapshot(ids[0])).data, data, type);
      for (const socket of sockets) {
        const reply = await socket.request({ a: 'bf', c: COLLECTION, b: ids });
        assertSame(ids.map((id) => reply.data[id].data), [data, data], `${type} in bulk`);
        const found = await socket.request({ a: 'qf', id: 1, c: COLLECTION, q: { _id: { $in: ids } } });
        assertSame(found.data.map((each) => each.data), [data, data], `${type} in a query`);
      }
    }
  });
});
