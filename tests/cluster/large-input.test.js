// Requests that are read, packed and uploaded as large ones are, with a low threshold for that.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { before, it } from 'node:test';

import WebSocket from 'ws';

import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { Syncs } from '../support/disks.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { HOST } from '../support/ports.js';
import { Rest } from '../support/rest.js';
import { until } from '../support/wait.js';

process.env.TEST_BULK_BYTES = '2000';

const MESSAGE_BYTES = 1 << 20;
const long = (word) => `${word} é😀 `.repeat(400);
const insert = (text) => ({ op: [{ insert: text }] });

describeWithCluster('large input', { settings: ['--max-message-size', MESSAGE_BYTES] }, (cluster) => {
  let follower, rest;

  async function pickFollower() {
    const leader = await cluster.leader();
    follower = cluster.nodes.find((node) => node !== leader);
    rest = new Rest(follower);
  }
  before(pickFollower);

  async function bareSocket() {
    const socket = new WebSocket(follower.socketUrl());
    await once(socket, 'message');
    return socket;
  }

  it('takes each kind of body', async () => {
    const id = cluster.newDocumentId();
    await rest.must('PUT', documentPath(id, '/text'), `${long('text')}\n`);
    await rest.must('POST', documentPath(id, '/ops'), insert(long('op')));
    const row = await rest.must('POST', documentPath(id, '/rows'), { text: long('new') });
    await rest.must('PUT', documentPath(id, `/rows/${row.id}`), { text: long('row') });
    await rest.must('POST', '/v1/transactions', { do: [{ c: COLLECTION, d: id, ...insert(long('step')) }] });
    const text = await follower.text(id);
    assert.equal(text.trimEnd(), `${long('step')}${long('op')}${long('text')}\n${long('row')}`.trimEnd());

    const copy = await rest.must('POST', documentPath(id, '/copy'));
    assert.equal(await follower.text(copy.d), text);
    await rest.must('POST', documentPath(id, '/restore'), { v: 1 });
    assert.equal(await follower.text(id), `${long('text')}\n`);
    await (await cluster.socket({ node: follower })).ask('restore', id, { v: 5 });
    assert.equal(await follower.text(id), text);

    const data = { list: [long('a'), { b: 1.5 }] };
    const posted = await rest.must('POST', `/v1/docs/${COLLECTION}`, { type: 'json0', data });
    assert.deepEqual((await follower.snapshot(posted.d)).data, data);
  });

  it('imports large and small edits in their order', async () => {
    const d = cluster.newDocumentId();
    const words = ['a', long('b'), 'c', long('d'), long('e'), 'f'];
    const edits = [{ create: { type: 'rich-text', data: [] } }, ...words.map(insert)];
    const answer = await rest.must('POST', '/v1/import', { edits: edits.map((edit, v) => ({ c: COLLECTION, d, v, ts: v + 1, after: v, ...edit })) });
    assert.deepEqual(answer, { problems: [], present: 0, written: edits.length });
    assert.equal(await follower.text(d), words.reverse().join(''));
  });

  it('refuses a bad body, and knows a repeated one', async () => {
    const id = await cluster.createDocument('x');
    const ops = documentPath(id, '/ops');
    const badlyFormed = [400, 'ERR_MESSAGE_BADLY_FORMED'];
    assert.deepEqual(await rest.refusal('PUT', documentPath(id, '/text'), Buffer.from([...Buffer.from(long('a')), 0xff])), badlyFormed);
    assert.deepEqual(await rest.refusal('POST', ops, JSON.stringify(insert(long('a'))).slice(0, -1)), badlyFormed);

    const key = { 'idempotency-key': 'once' };
    for (let i = 0; i < 2; i++) assert.equal((await rest.must('POST', ops, insert(long('a')), key)).v, 2);
    assert.equal((await rest.send('POST', ops, insert(long('b')), key)).status, 422);
    assert.equal(await follower.text(id), `${long('a')}x`);
  });

  it('keeps the order of one socket, with refusals and echoes among its edits', async () => {
    const id = await cluster.createDocument('');
    const socket = await cluster.socket({ node: follower });
    const words = [long('a'), 'b', long('c'), long('d'), 'e'];
    words.forEach((word, i) => socket.send(socket.opMessage(id, 1 + i, insert(word))));
    socket.send(socket.opMessage(id, 6, { create: { type: 'no such type', data: long('f') } }));
    socket.send({ a: 'pp', id: long('g') });
    socket.send({ a: 'f', c: COLLECTION, d: id });

    assert.deepEqual((await socket.take(({ a }) => a === 'f')).data.data.ops, [{ insert: words.reverse().join('') }]);
    assert.deepEqual(socket.inbox.filter(({ a, error }) => a === 'op' && !error).map(({ v }) => v), [1, 2, 3, 4, 5]);
    assert.deepEqual(socket.inbox.filter(({ error }) => error).map(({ seq, error }) => [seq, error.code]), [[6, 'ERR_DOC_TYPE_NOT_RECOGNIZED']]);
    assert.deepEqual(socket.inbox.find(({ a }) => a === 'pp'), { a: 'pp', id: long('g') });

    socket.send(`[${JSON.stringify(long('h'))}`);
    assert.equal((await socket.closed()).code, 1007);
  });

  it('counts all fragments of a message against the limit', async () => {
    const socket = await bareSocket();
    for (let i = 0; i < 3; i++) socket.send(' '.repeat(MESSAGE_BYTES / 2), { fin: false });
    assert.equal((await once(socket, 'close'))[0], 1009);
  });

  it('carries out what came just before a goodbye', async () => {
    const id = await cluster.createDocument('');
    const socket = await bareSocket();
    [long('a'), 'b'].forEach((word, i) => socket.send(JSON.stringify({ a: 'op', c: COLLECTION, d: id, v: 1 + i, seq: 1 + i, ...insert(word) })));
    socket.close();
    await once(socket, 'close');
    assert.equal(await follower.text(id), `b${long('a')}`);
  });

  it('outlives clients that vanish at any point', async () => {
    const id = await cluster.createDocument('');
    const body = long('a').repeat(50);
    const head = `PUT ${documentPath(id, '/text')} HTTP/1.1\r\nAuthorization: Bearer ${cluster.token}\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n`;
    for (let delay = 0; delay < 8; delay++) {
      const tcp = connect(follower.port, HOST).on('error', () => {});
      tcp.write(head + body, () => setTimeout(() => tcp.resetAndDestroy(), delay));
      const socket = await cluster.socket({ node: follower });
      socket.send(socket.opMessage(cluster.newDocumentId(), 0, { create: { type: 'text', data: body } }));
      setTimeout(() => socket.close(), delay);
      await socket.closed();
    }
    await follower.stop();
    await cluster.startNodes();
    assert.ok(['', body].includes(await follower.text(id)));
  });

  it('applies each edit once and in order when the leader is killed', async () => {
    await pickFollower();
    const id = await cluster.createDocument('');
    const words = Array.from({ length: 20 }, (_, i) => (i % 3 ? long(i) : `${i} `));
    const messages = words.map((word, i) => ({ a: 'op', c: COLLECTION, d: id, v: 1 + i, src: 'paster', seq: 1 + i, ...insert(word) }));
    const leader = await cluster.leader();
    // A slow election closes the socket, and then a client sends its edits again.
    await until('the last edit to be acknowledged', async () => {
      const socket = await cluster.socket({ node: follower });
      messages.forEach((message) => socket.send(message));
      await socket.take(({ seq }) => seq === 2);
      await leader.kill();
      return socket.take(({ seq, op }) => seq === words.length && !op).catch(() => assert.equal(socket.closure?.code, 1013));
    });
    await cluster.startNodes();
    assert.equal(await leader.text(id), words.reverse().join(''));
  });
});

testWithCluster('a node stops cleanly while an edit is staged and cannot commit', {}, async (cluster) => {
  const syncs = await Promise.all(cluster.nodes.map((node) => Syncs.of(cluster, node)));
  await Promise.all(cluster.nodes.map((node) => node.stop()));
  await cluster.startNodes();
  const leader = await cluster.leader();
  const [survivor, other] = cluster.nodes.filter((node) => node !== leader);
  await cluster.allMerged();
  const { commit } = await survivor.status();
  for (const each of syncs) each.slowDown('segment-');
  const write = leader.requestOnce('PUT', documentPath('staged', '/text'), { body: 'x'.repeat(3000) }).catch((error) => error);
  await until('both pieces to commit', async () => (await survivor.status()).commit >= commit + 2);
  await Promise.all([leader.kill(), other.kill(), write]);
  await survivor.stop();
  assert.deepEqual(survivor.faults, []);
});
