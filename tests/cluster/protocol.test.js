import assert from 'node:assert/strict';
import { it } from 'node:test';

import richText from 'rich-text';

import { assertConverged, at, call, textOf } from '../support/client.js';
import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { until } from '../support/wait.js';

const create = (text) => ({ create: { type: 'rich-text', data: [{ insert: text }] } });
const snapshotOf = (v, text) => ({ v, type: richText.type.uri, data: { ops: [{ insert: text }] } });

describeWithCluster('the ShareDB protocol', {}, (cluster) => {
  const socketOnEachNode = () => Promise.all(cluster.nodes.map((node) => cluster.socket({ node })));

  it('shakes hands, keeps the id of a client that returns, and answers a ping', async () => {
    const first = await cluster.socket();
    const greeting = { protocol: 1, protocolMinor: 2, id: first.greeting.id, type: 'http://sharejs.org/types/JSONv0' };
    assert.deepEqual([first.greeting, first.handshake], [{ a: 'init', ...greeting }, { a: 'hs', ...greeting }]);
    const second = await cluster.socket({ node: cluster.nodes[1], id: first.id });
    assert.notEqual(second.greeting.id, first.id);
    assert.equal(second.id, first.id);
    assert.deepEqual(await second.request({ a: 'pp' }), { a: 'pp' });
  });

  it('fetches a snapshot, or the ops since a version', async () => {
    const [writer, reader] = await socketOnEachNode();
    const id = cluster.newDocumentId();
    assert.deepEqual((await reader.ask('f', id)).data, { v: 0, type: null });
    await writer.submit(id, null, create('a'));
    await writer.submit(id, 1, { op: at(1, { insert: 'b' }) });
    assert.deepEqual((await reader.ask('f', id)).data, snapshotOf(2, 'ab'));

    assert.deepEqual(await reader.ask('f', id, { v: 0 }), { a: 'f', c: COLLECTION, d: id });
    const about = { a: 'op', c: COLLECTION, d: id, src: writer.id };
    assert.deepEqual(reader.inbox, [
      { ...about, v: 0, seq: 1, create: { type: richText.type.uri, data: { ops: [{ insert: 'a' }] } } },
      { ...about, v: 1, seq: 2, op: { ops: at(1, { insert: 'b' }) } },
    ]);
  });

  it('sends each op once to a subscriber, none to its author, and none after unsubscribing', async () => {
    const [writer, watcher] = await socketOnEachNode();
    const id = cluster.newDocumentId();
    for (const socket of [writer, watcher, watcher]) await socket.ask('s', id);
    await writer.submit(id, 0, create('a'));
    await writer.submit(id, 1, { op: [{ insert: 'b' }] });
    assert.deepEqual((await watcher.drain()).map((op) => op.v), [0, 1]);
    assert.deepEqual(await watcher.ask('u', id), { a: 'u', c: COLLECTION, d: id });
    await writer.submit(id, 2, { op: [{ insert: 'c' }] });
    assert.deepEqual([await writer.drain(), await watcher.drain()], [[], []]);
  });

  it('fetches, subscribes and unsubscribes in bulk', async () => {
    const [a, b, missing] = [await cluster.createDocument('a'), await cluster.createDocument('b'), cluster.newDocumentId()];
    const socket = await cluster.socket({ node: cluster.nodes[1] });
    const bulk = (action, documents) => socket.request({ a: action, c: COLLECTION, b: documents });
    const heard = async () => (await socket.drain()).map(({ d, v }) => [d, v]);
    const data = { [a]: snapshotOf(1, 'a'), [b]: snapshotOf(1, 'b'), [missing]: { v: 0, type: null } };
    assert.deepEqual(await bulk('bf', [a, b, missing]), { a: 'bf', c: COLLECTION, data });

    await cluster.nodes[0].putText(a, 'aa');
    assert.deepEqual(await bulk('bs', { [a]: 1, [b]: 1 }), { a: 'bs', c: COLLECTION, b: { [a]: 1, [b]: 1 } });
    assert.deepEqual(await heard(), [[a, 1]]);
    assert.deepEqual(await bulk('bu', [a, missing]), { a: 'bu', c: COLLECTION, b: [a, missing] });
    for (const id of [a, b]) await cluster.nodes[0].putText(id, 'changed');
    assert.deepEqual(await heard(), [[b, 1]]);
  });

  it('brings all documents of a stock client up to date after a reconnect', async () => {
    const client = cluster.client();
    const ids = await Promise.all(['a', 'b', 'c'].map((text) => cluster.createDocument(text)));
    const docs = await Promise.all(ids.map((id) => client.subscribe(id)));
    await client.goOffline();
    for (const doc of docs) {
      await cluster.nodes[2].putText(doc.id, `>${textOf(doc.data)}`);
      doc.submitOp(at(1, { insert: '<' }));
    }
    await client.goOnline();
    for (const doc of docs) await assertConverged([doc], cluster.nodes);
    assert.deepEqual([docs.map((doc) => textOf(doc.data)), client.errors], [['>a<', '>b<', '>c<'], []]);
  });

  it('lets exactly one of three racing creates win', async () => {
    const sockets = await socketOnEachNode();
    for (const version of [0, null, 0, null]) {
      const id = cluster.newDocumentId();
      const answers = await Promise.all(sockets.map((socket) => socket.submit(id, version, create(socket.id))));
      assert.deepEqual(answers.filter(({ error }) => error).map(({ error }) => error.code), Array(2).fill('ERR_DOC_ALREADY_CREATED'));
      assert.deepEqual(await cluster.nodes[0].snapshot(id), snapshotOf(1, answers.find(({ error }) => !error).src));
    }
  });

  const EDITS = { create: create('new'), edit: { op: [{ insert: 'x' }] }, delete: { del: true } };
  for (const [late, early, code] of [
    ['create', 'create', 'ERR_DOC_ALREADY_CREATED'],
    ['create', 'edit', 'ERR_DOC_ALREADY_CREATED'],
    ['create', 'delete', 'ERR_DOC_WAS_DELETED'],
    ['edit', 'create', 'ERR_DOC_ALREADY_CREATED'],
    ['edit', 'delete', 'ERR_DOC_WAS_DELETED'],
    ['delete', 'create', 'ERR_DOC_ALREADY_CREATED'],
    ['delete', 'edit'],
    ['delete', 'delete'],
  ]) {
    it(`answers ${late} after a concurrent ${early} with ${code ?? 'an ack'}`, async () => {
      const [first, second] = await socketOnEachNode();
      const [id, version] = early === 'create' ? [cluster.newDocumentId(), 0] : [await cluster.createDocument('old'), 1];
      assert.equal((await first.submit(id, version, EDITS[early])).v, version);
      assert.equal((await second.submit(id, version, EDITS[late])).error?.code, code);
      assert.equal((await first.ask('f', id)).data.v, version + (code ? 1 : 2));
    });
  }

  it('counts versions on across a delete, and never reuses a row id', async () => {
    const id = await cluster.createDocument('old');
    const [oldRow] = await cluster.nodes[0].rows(id);
    const [doc, watched] = await Promise.all([0, 1].map((first) => cluster.client({ first }).subscribe(id)));
    await call(doc, 'del');
    assert.equal((await cluster.nodes[2].request('GET', documentPath(id))).status, 404);
    await call(doc, 'create', [{ insert: 'new' }], 'rich-text');
    assert.deepEqual(await assertConverged([doc, watched], cluster.nodes), snapshotOf(3, 'new'));
    assert.notEqual((await cluster.nodes[0].rows(id))[0].id, oldRow.id);
  });

  it('commits a resent create or op once, through whichever node', async () => {
    const first = await cluster.socket();
    const second = await cluster.socket({ node: cluster.nodes[1], id: first.id });
    const id = cluster.newDocumentId();
    for (const [v, message] of [first.opMessage(id, null, create('a')), first.opMessage(id, 1, { op: [{ insert: 'b' }] })].entries()) {
      const acks = await Promise.all([first.request(message), second.request({ ...message, src: first.id })]);
      assert.deepEqual(acks, Array(2).fill({ a: 'op', c: COLLECTION, d: id, v, src: first.id, seq: message.seq }));
    }
    assert.deepEqual(await cluster.nodes[2].snapshot(id), snapshotOf(2, 'ba'));
  });

  it('sends a writer who is not subscribed the ops that it missed, before its ack', async () => {
    const id = await cluster.createDocument('a');
    for (const text of ['ba', 'cba']) await cluster.nodes[0].putText(id, text);
    const writer = await cluster.socket({ node: cluster.nodes[1] });
    writer.send(writer.opMessage(id, 1, { op: at(1, { insert: '!' }) }));
    const heard = (await writer.drain()).map(({ v, op }) => [v, op?.ops]);
    assert.deepEqual(heard, [[1, [{ insert: 'b' }]], [2, [{ insert: 'c' }]], [3, undefined]]);
    assert.equal(await cluster.nodes[2].text(id), 'cba!');
  });

  it('keeps the order of pipelined writes and reads', async () => {
    for (const socket of await socketOnEachNode()) {
      const id = await cluster.createDocument('.');
      const expected = [];
      for (let v = 1; v <= 600; v++) {
        socket.send(socket.opMessage(id, v, { op: [{ insert: '.' }] }));
        expected.push(['op', v]);
        if (v % 300 > 10) continue;
        socket.send({ a: 'f', c: COLLECTION, d: id });
        expected.push(['f', v + 1]);
      }
      for (const answer of expected) {
        const { a, v, data, error } = await socket.next();
        assert.deepEqual(error ?? [a, v ?? data.v], answer);
      }
    }
  });

  it('keeps lone surrogates and U+0000, and joins halves that meet', async () => {
    const id = await cluster.createDocument('😀');
    const [doc, watched] = await Promise.all([0, 1].map((first) => cluster.client({ first }).subscribe(id)));
    await call(doc, 'submitOp', at(1, { insert: '\0' }));
    assert.deepEqual(await assertConverged([doc, watched], cluster.nodes), snapshotOf(2, '\ud83d\0\ude00'));
    assert.equal(await cluster.nodes[2].text(id), '\ufffd\0\ufffd');
    await call(doc, 'submitOp', at(1, { insert: '\ude0e' }, { delete: 2 }));
    await assertConverged([doc, watched], cluster.nodes);
    assert.equal(await cluster.nodes[2].text(id), '😎');
  });

  it('merges an op that is 10,000 versions old', async () => {
    const count = 10_000;
    const id = await cluster.createDocument('old text');
    const client = cluster.client({ first: 1 });
    const doc = await client.subscribe(id);
    await client.goOffline();
    doc.submitOp(at(4, { insert: 'words' }, { delete: 4 }));
    const writer = await cluster.socket();
    for (let v = 1; v <= count; v++) writer.send(writer.opMessage(id, v, { op: [{ insert: '.' }] }));
    for (let v = 1; v <= count; v++) assert.equal((await writer.next()).v, v);
    await client.goOnline();
    assert.deepEqual(await assertConverged([doc], cluster.nodes), snapshotOf(count + 2, `${'.'.repeat(count)}old words`));
    assert.deepEqual(client.errors, []);
  });

  it('sends a large snapshot whole, while ops on it go on', async () => {
    const text = 'a "quoted" row,\twith é and 😀\n'.repeat(100_000);
    const id = await cluster.createDocument(text);
    const writer = await cluster.socket();
    const subscribed = cluster.client({ first: 1 }).subscribe(id);
    for (let v = 1; v <= 50; v++) await writer.submit(id, v, { op: [{ insert: '.' }] });
    const { data } = await assertConverged([await subscribed], cluster.nodes);
    assert.ok(textOf(data) === '.'.repeat(50) + text, 'the text differs');
  });
});

testWithCluster('a client that does not read is dropped, while others go on', { settings: ['--max-client-queue', '1MiB'] }, async (cluster) => {
  const [node] = cluster.nodes;
  const size = 200_000;
  const id = await cluster.createDocument('.'.repeat(size));
  const [slow, keen, writer] = await Promise.all([1, 2, 3].map(() => cluster.socket({ node })));
  for (const socket of [slow, keen]) await socket.ask('s', id);
  slow.tcp.pause();

  // The kernel's buffers fill first, and their size varies.
  let version = 1;
  await until('the slow client to be dropped', async () => {
    await writer.submit(id, version, { op: [{ insert: String(version % 10).repeat(size) }, { delete: size }] });
    assert.equal((await keen.next()).v, version++);
    return node.log.includes('max-client-queue');
  });
  await writer.submit(id, version, { op: [{ delete: 1 }] });
  assert.equal((await keen.next()).v, version);
  slow.tcp.resume();
  assert.equal((await slow.closed()).code, 1006);

  // Its catch-up is larger than the limit, which does not apply to it.
  const returned = await cluster.socket({ node });
  await returned.ask('s', id, { v: 1 });
  assert.deepEqual(returned.inbox.map((op) => op.v), Array.from({ length: version }, (_, i) => i + 1));
});
