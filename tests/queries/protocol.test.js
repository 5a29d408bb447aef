// The messages of queries, what they cost, who may ask, and what is refused.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { decode, encode } from '@msgpack/msgpack';
import WebSocket from 'ws';

import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { COLLECTION } from '../support/node.js';
import { until, within } from '../support/wait.js';
import { JSON0, TEXT } from './cases.js';
import { ask, askAll, fetchAnswer, store, submitAll } from './support.js';

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const idOf = (n) => `d${String(n).padStart(5, '0')}`;
const numbered = (count) => times(count, (n) => ({ id: idOf(n), type: JSON0, data: { n, note: '' } }));
const add = (n, amount) => ({ id: idOf(n), op: [{ p: ['n'], na: amount }] });
const listed = (n, data = { n, note: '' }, v = 1) => ({ d: idOf(n), v, type: JSON0, data });
const updateOf = (socket, { id }) => socket.take((message) => message.a === 'q' && message.id === id);

const HUGE = { id: 'huge', type: JSON0, data: { list: times(20_000, Number) } };
const searches = (count) => ({ $and: times(count, (n) => ({ list: 19_999 - n })) });

const counter = async (node, name) => (await node.metrics())[`rowlock_${name}_total`];
const examined = (node, count) => until(`${count} examinations`, async () => (await counter(node, 'query_documents_examined')) >= count);

describeWithCluster('queries', { size: 1 }, (cluster) => {
  let collections = 0;

  async function setUp(snapshots) {
    const [writer, reader, collection] = [await cluster.socket(), await cluster.socket(), `collection-${++collections}`];
    await store(writer, collection, snapshots);
    return { reader, collection, edit: (...edits) => submitAll(writer, collection, edits) };
  }

  /** How many scans began, and how many documents were examined, while `work` ran. */
  async function costOf(work) {
    const before = await cluster.nodes[0].metrics();
    await work();
    const after = await cluster.nodes[0].metrics();
    return ['scans', 'documents_examined'].map((name) => after[`rowlock_query_${name}_total`] - before[`rowlock_query_${name}_total`]);
  }

  test('a live query sends diffs, and ops for what it lists, until it is ended', async () => {
    const { reader, collection, edit } = await setUp(numbered(5));
    const query = await ask(reader, 'qs', collection, { $sort: { n: 1 }, $limit: 3 });
    assert.deepEqual(query.data, [0, 1, 2].map((n) => listed(n)));
    await edit(add(0, 2.5));
    assert.deepEqual((await updateOf(reader, query)).diff, [{ type: 'move', from: 0, to: 2, howMany: 1 }]);
    await edit(add(1, 10));
    assert.deepEqual((await updateOf(reader, query)).diff, [{ type: 'remove', index: 0, howMany: 1 }, { type: 'insert', index: 2, values: [listed(3)] }]);
    await edit(add(1, 1), add(3, 0.5), add(4, 1));
    assert.deepEqual((await reader.drain()).map(({ a, d }) => [a, d]), [0, 1, 3].map((n) => ['op', idOf(n)]));

    assert.deepEqual(await reader.request({ a: 'qu', id: query.id }), { a: 'qu', id: query.id });
    await edit(add(0, 100));
    assert.deepEqual(await reader.drain(), []);
  });

  test('an op comes once, however many queries and subscriptions have its document', async () => {
    const { reader, collection, edit } = await setUp(numbered(1));
    const queries = [await ask(reader, 'qs', collection, {}), await ask(reader, 'qs', collection, { n: { $gte: 0 } })];
    await reader.request({ a: 's', c: collection, d: idOf(0), v: 1 });
    const endings = [{ a: 'qu', id: queries[0].id }, { a: 'u', c: collection, d: idOf(0) }, { a: 'qu', id: queries[1].id }, { a: 'pp' }];
    const heard = [];
    for (const ending of endings) {
      await edit(add(0, 1));
      heard.push((await reader.drain()).length);
      await reader.request(ending);
    }
    assert.deepEqual(heard, [1, 1, 1, 0]);
  });

  test('a resubscribe gets the missed ops, a diff against its list, and the documents that it has not loaded', async () => {
    const { reader, collection, edit } = await setUp(numbered(4));
    await edit(add(0, 0.5), { id: idOf(1), del: true });
    const r = [[idOf(0), 1], [idOf(1), 1], [idOf(2), null]];
    reader.send({ a: 'qs', id: 0, c: collection, q: {}, r });
    const [first, second, update, reply] = [await reader.next(), await reader.next(), await reader.next(), await reader.next()];
    assert.deepEqual([first, second].map(({ d, v, op, del }) => [d, v, op ?? del]), [[idOf(0), 1, add(0, 0.5).op], [idOf(1), 1, true]]);
    assert.deepEqual(update, { a: 'q', id: 0, diff: [{ type: 'remove', index: 1, howMany: 1 }, { type: 'insert', index: 2, values: [listed(3)] }] });
    assert.deepEqual(reply, { a: 'qs', id: 0, data: { [idOf(2)]: { v: 1, type: JSON0, data: { n: 2, note: '' } } } });
    await edit(add(2, 1), { id: idOf(1), del: true });
    assert.deepEqual((await reader.drain()).map(({ a, d }) => [a, d]), [['op', idOf(2)]]);
  });

  test('a query looks only at the documents that it has to', async () => {
    const { reader, collection, edit } = await setUp(numbered(500));
    const fetchCost = (source) => costOf(() => fetchAnswer(reader, collection, source));
    assert.deepEqual(await fetchCost({ n: -1 }), [1, 500]);
    assert.deepEqual(await fetchCost({ _id: { $in: [idOf(7), idOf(8)] }, n: -1 }), [0, 2]);
    assert.ok((await fetchCost({ $limit: 3 }))[1] < 100);

    const query = await ask(reader, 'qs', collection, { $sort: { n: 1 }, $skip: 2, $limit: 5 });
    const editThenUpdate = (edits) => costOf(() => edit(...edits).then(() => updateOf(reader, query)));
    const keystrokes = times(50, (n) => ({ id: idOf(n), op: [{ p: ['note', 0], si: 'x' }] }));
    assert.deepEqual(await editThenUpdate([...keystrokes, add(3, 1.5)]), [0, 1], 'typing in another field');
    for (let n = 0; n < 20; n++) assert.deepEqual(await editThenUpdate([add(n, 1000)]), [0, 2], 'one leaves, and one enters');

    await edit(...times(200, (n) => add(20 + n, 1000)));
    let lastInserted;
    while (lastInserted !== idOf(226)) lastInserted = (await updateOf(reader, query)).diff.at(-1).values?.at(-1).d;
  });

  test('times of creation and change can be asked about', async () => {
    const { reader, collection, edit } = await setUp([{ id: 'a', type: TEXT, data: '' }, { id: 'b', type: TEXT, data: '' }]);
    const createdBy = Date.now();
    await until('the clock to move', () => Date.now() > createdBy);
    const query = await ask(reader, 'qs', collection, { '_m.ctime': { $lte: createdBy }, '_m.mtime': { $gt: createdBy } });
    assert.deepEqual(query.data, []);
    await edit({ id: 'b', op: ['x'] });
    assert.deepEqual((await updateOf(reader, query)).diff, [{ type: 'insert', index: 0, values: [{ d: 'b', v: 2, type: TEXT, data: 'x' }] }]);
  });

  test('edits go on while a huge document is matched, and do not disturb the match', async () => {
    const { reader, collection, edit } = await setUp([HUGE]);
    const pushIn = () => edit({ id: 'huge', op: [{ p: ['list', 0], li: 'pushed in' }] });
    let reply;
    ask(reader, 'qf', collection, searches(3)).then((answer) => (reply = answer));
    while (!reply) await pushIn();
    assert.deepEqual(reply.data.map(({ v, data }) => data.list.length - v), [19_999]);

    // Five million comparisons, which are given up long before their end.
    reader.send({ a: 'qs', id: 0, c: collection, q: searches(250) });
    await reader.drain();
    await pushIn();
    await reader.request({ a: 'qu', id: 0 });
    assert.deepEqual(reader.inbox, []);
  });

  test('a user learns nothing of a collection without the right to view it', async () => {
    const { collection } = await setUp(numbered(1));
    await cluster.nodes[0].putText('mine', 'text');
    const viewer = await cluster.socket({ token: await cluster.tokenFor('vera', 'viewer') });
    assert.deepEqual(await fetchAnswer(viewer, COLLECTION, {}), ['mine']);
    assert.deepEqual(await fetchAnswer(viewer, COLLECTION.slice(0, -1), {}), 'ERR_FORBIDDEN');
    for (const [action, source, fields] of [['qf', {}], ['qf', { $count: true }], ['qs', {}, { r: [[idOf(0), 0]] }]]) {
      const [full, empty] = [await ask(viewer, action, collection, source, fields), await ask(viewer, action, 'empty', source, fields)];
      assert.deepEqual(Object.keys(full), ['a', 'id', 'c', 'error']);
      assert.deepEqual(full.error, { code: 'ERR_FORBIDDEN', message: empty.error.message.replace('empty', collection) });
    }
    assert.deepEqual(await viewer.drain(), []);
  });

  test('what is malformed, unsupported or too large is refused by name, before any scan', async () => {
    const socket = await cluster.socket();
    const nested = (depth) => (depth ? { $and: [nested(depth - 1)] } : {});
    const refusals = {
      ERR_NOT_SUPPORTED: [
        ...['$where', '$aggregate', '$distinct', '$text', '$expr', '$not', '$hint'].map((name) => [{ [name]: 1 }, name]),
        [{ a: { $regex: 'x' } }, '$regex'], [{ $or: [{ a: { $not: { $type: 2 } } }] }, '$type'], [{ a: { $gt: 1, plain: 2 } }, 'plain'],
        [{ $and: [{ $limit: 1 }] }, '$limit'], [{ a: { $in: [{ $gt: 1 }] } }, '$gt'], [{ a: { $elemMatch: { $mod: [2, 0] } } }, '$mod'],
      ],
      ERR_QUERY_BADLY_FORMED: [
        ['text', 'object'], [[], 'object'], [{ $or: [] }, '$or'], [{ $and: [1] }, '$and'], [{ a: { $nin: 1 } }, '$nin'], [{ a: { $not: 1 } }, '$not'],
        [{ a: { $size: -1 } }, '$size'], [{ a: { $all: [1, { $elemMatch: {} }] } }, '$all'], [{ a: { $elemMatch: 1 } }, '$elemMatch'],
        [{ $sort: { a: 2 } }, '$sort'], [{ $sort: { $natural: 1 } }, '$natural'], [{ $sort: { a: 1 }, $orderby: { a: 1 } }, '$orderby'],
        [{ $skip: -1 }, '$skip'], [{ $limit: '5' }, '$limit'],
      ],
      ERR_LIMIT_EXCEEDED: [
        [nested(17), 'nesting'], [{ ['a.'.repeat(32)]: 1 }, 'steps'], [{ $or: times(256, (a) => ({ a })) }, 'conditions'],
        [{ a: { $in: times(20_000, Number) } }, 'values'], [{ a: 'x'.repeat(2 ** 20) }, 'bytes'], [{ $skip: 100_001 }, '$skip'],
        [{ $sort: Object.fromEntries(times(9, (n) => [`a${n}`, 1])) }, '$sort'], [{}, 'r lists', { r: times(10_001, (n) => [idOf(n), 1]) }],
      ],
      ERR_MESSAGE_BADLY_FORMED: [
        [{}, 'collection', { c: 5 }], [{}, 'collection', { c: 'a\0b' }], [{}, 'id', { id: 'one' }], [{}, 'r must', { r: {} }], [{}, 'pairs', { r: ['a'] }],
        [{}, 'version', { r: [['a', -1]] }], [{}, 'twice', { r: [['a', 1], ['a', 2]] }],
      ],
    };
    const cost = await costOf(async () => {
      for (const [code, cases] of Object.entries(refusals)) {
        for (const [source, word, fields] of cases) {
          const { error } = await ask(socket, 'qs', COLLECTION, source, fields);
          assert.ok(error?.code === code && error.message.includes(word), `${word}: ${JSON.stringify(error)}`);
        }
      }
    });
    assert.deepEqual(cost, [0, 0]);
  });

  test('a connection has a bounded number of live queries, which end with it', async () => {
    const liveQueries = (count) => until(`${count} live queries`, async () => (await cluster.nodes[0].metrics()).rowlock_live_queries === count);
    const socket = await cluster.socket();
    const replies = await askAll(socket, 'qs', 'empty', times(257, () => ({})));
    assert.deepEqual(replies.map(({ error }) => error?.code), [...times(256, () => undefined), 'ERR_LIMIT_EXCEEDED']);
    assert.deepEqual((await ask(socket, 'qs', 'empty', {}, { id: replies[0].id })).data, []);
    await liveQueries(256);
    socket.close();
    await liveQueries(0);
  });

  test("a connection's queries have bounded memory", async () => {
    const socket = await cluster.socket();
    const source = { ['x'.repeat(10 ** 6)]: 1 };
    let [accepted, reply] = [0, {}];
    for (; !reply.error && accepted < 100; accepted++) reply = await ask(socket, 'qs', 'empty', source);
    assert.match(reply.error.message, /memory/);
    assert.deepEqual(await fetchAnswer(socket, 'empty', {}), []);
  });

  test('a result of more than 10,000 documents is refused, also when a live one grows to it', async () => {
    const { reader, collection, edit } = await setUp(numbered(10_000));
    const query = await ask(reader, 'qs', collection, {});
    assert.equal(query.data.length, 10_000);
    await edit({ id: 'one more', create: { type: JSON0 } });
    assert.equal((await updateOf(reader, query)).error.code, 'ERR_LIMIT_EXCEEDED');
    assert.equal((await ask(reader, 'qf', collection, {})).error.code, 'ERR_LIMIT_EXCEEDED');
    assert.equal(await fetchAnswer(reader, collection, { $count: true }), 10_001);
    await edit(add(0, 1));
    assert.deepEqual(await reader.drain(), []);
  });

  test('msgpack carries the same', async () => {
    const { collection, edit } = await setUp(numbered(2));
    const socket = new WebSocket(cluster.nodes[0].socketUrl(), 'rowlock.msgpack');
    const inbox = [];
    socket.on('message', (data) => inbox.push(decode(data)));
    await within('the socket to open', once(socket, 'open'));
    socket.send(encode({ a: 'qs', id: 1, c: collection, q: { n: { $gt: 0.5 } } }));
    assert.deepEqual((await until('the result', () => inbox.find(({ a }) => a === 'qs'))).data, [listed(1)]);
    await edit(add(0, 7));
    const { diff } = await until('a diff', () => inbox.find(({ a }) => a === 'q'));
    assert.deepEqual(diff, [{ type: 'insert', index: 0, values: [listed(0, { n: 7, note: '' }, 2)] }]);
    socket.terminate();
  });

  for (const name of ['sharedb-3', 'sharedb-4', 'sharedb-5', 'sharedb-6', 'sharedb']) {
    test(`the client of ${name} fetches, follows and resubscribes`, async () => {
      const { collection, edit } = await setUp(numbered(3));
      const { Connection } = (await import(`${name}/lib/client/index.js`)).default;
      const connection = new Connection(new WebSocket(cluster.nodes[0].socketUrl()));
      const [window, count] = [{ $sort: { n: -1 }, $limit: 2 }, { $count: true }].map((source) => connection.createSubscribeQuery(collection, source));
      const fetched = connection.createFetchQuery(collection, { n: 0 });
      const shows = (query, expected) => until(`${expected}`, () => isDeepStrictEqual(query.extra ?? query.results?.map(({ data }) => data?.n), expected));
      await Promise.all([shows(window, [2, 1]), shows(count, 3), shows(fetched, [0])]);
      await edit(add(0, 5));
      await shows(window, [5, 2]);

      connection.close();
      await until('the connection to close', () => !connection.canSend);
      await edit(add(0, 1), { id: idOf(2), del: true });
      connection.bindToSocket(new WebSocket(cluster.nodes[0].socketUrl()));
      await Promise.all([shows(window, [6, 1]), shows(count, 2)]);
      connection.close();
    });
  }
});

testWithCluster('a resubscribe from before the start of history is refused', { size: 1, settings: ['--history-retention', '1s'] }, async (cluster) => {
  const socket = await cluster.socket();
  await store(socket, COLLECTION, numbered(1));
  await submitAll(socket, COLLECTION, [add(0, 1), add(0, 1)]);
  await until('history to be cut', async () => (await socket.ask('f', idOf(0), { v: 1 })).error);
  assert.equal((await ask(socket, 'qs', COLLECTION, {}, { r: [[idOf(0), 1]] })).error.code, 'ERR_HISTORY_TRIMMED');
  assert.equal((await ask(socket, 'qs', COLLECTION, {}, { r: [[idOf(0), 3]] })).error, undefined);

  const other = await cluster.socket();
  const query = await ask(other, 'qs', COLLECTION, { n: 0 }, { r: [[idOf(0), 1]] });
  assert.deepEqual(await other.drain(), [{ a: 'q', id: query.id, diff: [{ type: 'remove', index: 0, howMany: 1 }] }]);
});

testWithCluster('a diff never has a version that has not committed', {}, async (cluster) => {
  const leader = await cluster.leader();
  const followers = cluster.nodes.filter((node) => node !== leader);
  const [writer, reader] = [await cluster.socket({ node: leader }), await cluster.socket({ node: leader })];
  await store(writer, COLLECTION, [HUGE, ...numbered(1)]);
  await ask(reader, 'qs', COLLECTION, { _id: idOf(0), n: { $gt: 0 } });

  // While this one takes its snapshot, which is slow, the other waits with its diff.
  reader.send({ a: 'qs', id: 0, c: COLLECTION, q: { ...searches(250), _id: { $in: [] } }, r: [[HUGE.id, 1]] });
  await examined(leader, 2);
  await submitAll(writer, COLLECTION, [add(0, 1)]);
  await examined(leader, 3);

  const reads = await counter(leader, 'reads');
  for (const node of followers) node.signal('SIGSTOP');
  try {
    writer.send(writer.opMessage(idOf(0), 2, { op: add(0, 1).op }));
    await writer.request({ a: 'pp' });
    await reader.request({ a: 'qu', id: 0 });
    await until('the query to go on', async () => reader.inbox.length || reader.closure || (await counter(leader, 'reads')) > reads);
    // A leader that has stepped down meanwhile has dropped the edit, and may send the version before.
    for (const { diff } of reader.inbox) assert.equal(diff[0].values[0].v, 2);
  } finally {
    for (const node of followers) node.signal('SIGCONT');
  }
  await until('the diff, or a close for lack of a quorum', () => reader.inbox.length || reader.closure?.code === 1013);
});

testWithCluster('a scan leaves little in the cache, and a slow reader gets one diff for many changes', { size: 1 }, async (cluster) => {
  const [node] = cluster.nodes;
  const texts = times(120, (n) => ({ id: idOf(n), type: TEXT, data: 'x'.repeat(100_000) }));
  await store(await cluster.socket(), COLLECTION, texts);
  await cluster.allMerged();
  await node.stop();
  await cluster.startNodes();
  const [writer, reader] = [await cluster.socket(), await cluster.socket()];
  assert.equal(await fetchAnswer(reader, COLLECTION, { _data: { $gt: 'x' }, $count: true }), texts.length);
  assert.ok((await node.metrics()).rowlock_cache_bytes < 5 * 2 ** 20);

  const query = await ask(reader, 'qs', 'small', {});
  reader.tcp.pause();
  reader.send({ a: 'qf', id: 0, c: COLLECTION, q: {} });
  await examined(node, 3 * texts.length);
  for (const snapshot of numbered(10)) await store(writer, 'small', [snapshot]);
  reader.tcp.resume();
  const sizes = [];
  while (sizes.reduce((sum, size) => sum + size, 0) < 10) sizes.push((await updateOf(reader, query)).diff[0].values.length);
  assert.ok(sizes.length <= 2, `diffs of ${sizes} documents`);
});
