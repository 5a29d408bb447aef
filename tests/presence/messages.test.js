// The exact messages of presence: versions, rights, limits and bad input.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import { decode, encode } from '@msgpack/msgpack';
import richText from 'rich-text';
import WebSocket from 'ws';

import { lengthAfter, randomOp } from '../differential/deltas.js';
import { generateBatches } from '../differential/random.js';
import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { until } from '../support/wait.js';
import { RICH_TEXT, caret, channelOf, cursorMessage, hear, settlesOn, submit, usersIn, watch } from './people.js';

const codeOf = (answer) => answer.error?.code;
const plain = (ch, id, p, pv = 0) => ({ a: 'p', ch, id, p, pv });
const range = (count) => Array.from({ length: count }, (_, index) => index);

describeWithCluster('presence messages', {}, (cluster) => {
  const tokenOf = (sub, ...collections) => cluster.nodes[0].createToken({ sub, grants: Object.fromEntries(collections.map((name) => [name, 'viewer'])) });

  test('old cursors move as the rich-text package moves them', async () => {
    const LENGTH = 12;
    const CURSORS = 25;
    const make = (random) => {
      let length = LENGTH;
      const edits = random.list(1, 4, () => {
        const op = randomOp(random, length);
        length = lengthAfter(op, length);
        return { op, author: random.below(2) };
      });
      const number = () => (random.chance(90) ? random.below(LENGTH + 2) : random.pick([-1, -7, 2.5, 0.1, 1e15, 2 ** 53, 1e300]));
      const cursor = () => ({ skipped: random.below(edits.length + 1), p: { name: 'x', index: number(), length: random.chance(40) ? 0 : number() } });
      return { edits, cursors: random.list(CURSORS, CURSORS, cursor) };
    };
    const authors = await Promise.all(cluster.nodes.slice(0, 2).map((node) => cluster.socket({ node })));
    const watcher = await cluster.socket({ node: cluster.nodes[2] });
    for (const batch of generateBatches('cursors', 40, make)) {
      for (const { seed, edits, cursors } of batch) {
        const id = await cluster.createDocument('x'.repeat(LENGTH));
        for (const [index, { op, author }] of edits.entries()) assert.equal(codeOf(await authors[author].submit(id, 1 + index, { op })), undefined);
        await watcher.ask('s', id);
        await watcher.request({ a: 'ps', ch: channelOf(id), seq: 1 });
        cursors.forEach(({ skipped, p }, index) => authors[0].send(cursorMessage(id, { id: `${index}`, v: 1 + skipped, p })));
        for (const [index, { skipped, p }] of cursors.entries()) {
          const moved = edits.slice(skipped).reduce((cursor, { op, author }) => richText.type.transformPresence(cursor, op, author === 0), p);
          const expected = cursorMessage(id, { id: `${index}`, v: 1 + edits.length, p: moved, src: authors[0].id });
          const heard = await hear(watcher, `${index}`);
          assert.deepEqual(heard, { ...expected, pv: heard.pv }, `replay with SEED=${seed} CASES=1`);
        }
        await watcher.request({ a: 'pu', ch: channelOf(id), seq: 1 });
        for (const action of ['ps', 'pu']) await authors[0].request({ a: action, ch: channelOf(id), seq: 1 });
        for (const socket of [watcher, ...authors]) socket.inbox.length = 0;
      }
    }
  });

  test('a cursor from ahead follows its op, and one that keeps running ahead still shows', async () => {
    const id = await cluster.createDocument('text');
    const [sender, watcher] = [await cluster.socket(), await watch(cluster, channelOf(id), { node: cluster.nodes[1] })];
    await watcher.ask('s', id);
    await submit(sender, cursorMessage(id, { id: 'never', v: 2 ** 53 - 1, p: caret(0) }));
    await submit(sender, cursorMessage(id, { id: 'now', p: caret(0) }));
    await hear(watcher, 'now');
    for (const v of [2, 3]) await submit(sender, cursorMessage(id, { id: 'fast', v, pv: v, p: caret(v) }));
    await submit(sender, cursorMessage(id, { id: 'now', pv: 1, p: caret(1) }));
    await hear(watcher, 'now');
    for (const v of [1, 2]) {
      assert.deepEqual(watcher.inbox, []);
      await sender.submit(id, v, { op: [{ insert: 'x' }] });
      assert.equal((await watcher.next()).a, 'op');
      const shown = await watcher.next();
      assert.deepEqual([shown.id, shown.v, shown.p], ['fast', v + 1, caret(v + 1)]);
    }
  });

  test('a cursor is moved over 10,000 versions, but not over more, nor past a cut in history', async () => {
    const id = await cluster.createDocument('text');
    const [sender, typist] = [await cluster.socket(), await cluster.socket()];
    for (const index of range(10_001)) typist.send(typist.opMessage(id, 1 + index, { op: [{ insert: 'x' }] }));
    await typist.drain();
    const watcher = await watch(cluster, channelOf(id), { node: cluster.nodes[1] });
    await watcher.ask('s', id);
    for (const [v, expected] of [[2, caret(10_001)], [1, null]]) {
      await submit(sender, cursorMessage(id, { id: 'old', v, p: caret(1) }));
      const shown = await hear(watcher, 'old');
      assert.deepEqual([shown.v, shown.p], [10_002, expected]);
    }
    // A node that starts later gets the cursors as they stand, however long ago they were set.
    await submit(sender, cursorMessage(id, { id: 'idle', v: 2, p: caret(1) }));
    await hear(watcher, 'idle');
    await typist.submit(id, 10_002, { op: [{ insert: 'x' }] });
    await cluster.nodes[2].stop();
    await cluster.startNodes();
    const late = await watch(cluster, channelOf(id), { node: cluster.nodes[2] });
    await late.ask('s', id);
    assert.deepEqual((await hear(late, 'idle')).p, caret(10_002));

    assert.ok((await cluster.nodes[0].request('POST', documentPath(id, '/purge'))).status < 300);
    const { v } = await sender.submit(id, null, { create: { type: 'rich-text', data: [{ insert: 'anew' }] } });
    await submit(sender, cursorMessage(id, { id: 'purged', v: v - 5, p: caret(1) }));
    assert.equal((await hear(watcher, 'purged')).p, null);
  });

  test('`pr` and a repeated `ps` bring the cursors again, at the current version', async () => {
    const id = await cluster.createDocument('text');
    const ch = channelOf(id);
    const [sender, watcher] = [await watch(cluster, ch), await watch(cluster, ch, { node: cluster.nodes[1] })];
    await watcher.ask('s', id);
    await submit(sender, cursorMessage(id, { id: 'a', p: caret(1) }));
    const first = await hear(watcher, 'a');
    await sender.submit(id, 1, { op: [{ insert: 'x' }] });
    await watcher.take(({ a }) => a === 'op');
    for (const [request, answer] of [[{ a: 'pr', ch }, { a: 'pr' }], [{ a: 'ps', ch, seq: 2 }, { a: 'ps', ch, seq: 2 }]]) {
      assert.deepEqual(await watcher.request(request), answer);
      const again = await watcher.next();
      assert.deepEqual(again, cursorMessage(id, { id: 'a', v: 2, pv: again.pv, p: caret(2), src: sender.id }));
      assert.ok(again.pv > first.pv);
    }
    assert.deepEqual(await sender.drain(), []);
  });

  test('a subscribe that is older than the unsubscribe is ignored', async () => {
    const socket = await cluster.socket();
    await socket.request({ a: 'pu', ch: channelOf('order'), seq: 2 });
    await socket.request({ a: 'ps', ch: channelOf('order'), seq: 1 });
    assert.deepEqual(await usersIn(cluster.nodes[0], 'order'), []);
  });

  test('msgpack carries the same, and only clients that ask for additions get `user`', async (t) => {
    const binary = new WebSocket(cluster.nodes[1].socketUrl(), 'rowlock.msgpack');
    t.after(() => binary.terminate());
    const inbox = [];
    binary.on('message', (data) => inbox.push(decode(data)));
    await once(binary, 'open');
    const [bare, full] = await Promise.all([{}, { rowlock: {} }].map((fields) => watch(cluster, 'forms', { node: cluster.nodes[1], ...fields })));
    binary.send(encode({ a: 'ps', ch: 'forms', seq: 1 }));
    const sender = await cluster.socket({ token: await tokenOf('ada') });
    const expected = { ...plain('forms', 'a', { x: [1.5, 'é'] }), src: sender.id };
    assert.deepEqual(await submit(sender, plain('forms', 'a', expected.p)), expected);
    assert.deepEqual(await bare.next(), expected);
    assert.deepEqual(await full.next(), { ...expected, user: 'ada' });
    assert.deepEqual(await until('the binary message', () => inbox.find(({ a }) => a === 'p')), expected);
    binary.send(encode(plain('forms', 'b', { y: 2 })));
    assert.deepEqual((await hear(bare, 'b')).p, { y: 2 });
  });

  test("a user without the right neither sends nor hears a collection's presence", async () => {
    const id = await cluster.createDocument('text');
    const token = await tokenOf('eve', 'other');
    const [eve, ada] = [await watch(cluster, 'hall', { token }), await watch(cluster, 'hall', { token: await tokenOf('ada', COLLECTION) })];
    for (const message of [
      { a: 'ps', ch: channelOf(id), seq: 2 },
      plain(channelOf(id), 'e', 1),
      cursorMessage(id, { id: 'e', p: caret(0) }),
      cursorMessage(id, { id: 'e', p: caret(0), ch: 'hall' }),
      cursorMessage(id, { id: 'e', p: caret(0), c: 'other' }),
      { a: 'who', c: COLLECTION, d: id },
    ]) assert.equal(codeOf(await eve.request(message)), 'ERR_FORBIDDEN', JSON.stringify(message));
    assert.equal((await cluster.nodes[0].request('GET', documentPath(id, '/presence'), { token })).status, 403);

    const viewer = await watch(cluster, 'hall', { token: await tokenOf('bob', COLLECTION) });
    await viewer.ask('s', id);
    await submit(ada, cursorMessage(id, { id: 'cursor', p: caret(0), ch: 'hall' }));
    await hear(viewer, 'cursor');
    await submit(ada, plain('hall', 'greeting', 'hello'));
    assert.equal((await eve.next()).id, 'greeting');
  });

  test('two documents with one channel name stay apart', async () => {
    const [node] = cluster.nodes;
    const people = {};
    for (const [name, c, d] of [['short', 'a', 'b.c'], ['long', 'a.b', 'c']]) {
      await node.request('PUT', `/v1/docs/${c}/${d}/text`, { body: 'text' });
      const token = await tokenOf(name, c);
      people[name] = { c, d, sender: await watch(cluster, 'a.b.c', { token }), watcher: await watch(cluster, 'a.b.c', { token }) };
      await people[name].watcher.request({ a: 's', c, d });
    }
    assert.equal(codeOf(await submit(people.long.sender, plain('a.b.c', 'plain', 1))), 'ERR_FORBIDDEN');
    await submit(people.short.sender, plain('a.b.c', 'plain', 1));
    await hear(people.short.watcher, 'plain');
    for (const pv of [0, 1]) {
      for (const [name, { c, d, sender, watcher }] of Object.entries(people)) {
        await submit(sender, { a: 'p', ch: 'a.b.c', c, d, t: RICH_TEXT, v: 1, pv, id: name, p: caret(pv) });
        assert.equal((await watcher.next()).id, name);
      }
    }
    for (const [name, { c, d }] of Object.entries(people)) {
      const { users } = (await node.request('GET', `/v1/docs/${c}/${d}/presence`)).json;
      assert.deepEqual(users.map(({ user }) => user), [name]);
    }
  });

  test("one user cannot overwrite or clear another's id, and of two at once all nodes keep the same", async () => {
    const sockets = await Promise.all(cluster.nodes.map(async (node, index) => watch(cluster, channelOf('ids'), { node, token: await tokenOf(`user${index}`, COLLECTION) })));
    const [ada, eve] = sockets;
    await submit(ada, plain(channelOf('ids'), 'mine', 'ada'));
    await hear(eve, 'mine');
    for (const p of ['eve', null]) {
      const answer = await submit(eve, plain(channelOf('ids'), 'mine', p, 9));
      assert.deepEqual([codeOf(answer), answer.id, answer.pv], ['ERR_FORBIDDEN', 'mine', 9]);
    }
    for (const id of range(50)) sockets.forEach((socket, index) => socket.send(plain(channelOf('ids'), `${id}`, index)));
    await until('all nodes to agree on one holder for each id', async () => {
      const answers = await Promise.all(sockets.map((socket) => socket.ask('who', 'ids')));
      const held = answers[0].users.flatMap(({ clients }) => clients[0].presence);
      return held.length === 51 && held.some(({ p }) => p === 'ada') && new Set(answers.map((answer) => JSON.stringify(answer))).size === 1;
    });
  });

  test('bad input is refused and changes nothing', async () => {
    const id = await cluster.createDocument('text');
    const socket = await cluster.socket();
    const cursor = (fields) => cursorMessage(id, { id: 'a', p: caret(0), ...fields });
    const refusals = {
      ERR_MESSAGE_BADLY_FORMED: [
        ...[undefined, 1, '', '__proto__', 'a\0b'].flatMap((name) => [cursor({ id: name }), cursor({ ch: name }), cursor({ c: name }), cursor({ d: name })]),
        ...[undefined, -1, 0.5, '1', 2 ** 53].flatMap((number) => [cursor({ v: number }), cursor({ pv: number })]),
        ...['ps', 'pu', 'pr'].map((a) => ({ a, ch: {} })),
        { a: 'ps', ch: channelOf(id), seq: 'first' },
        { a: 'who', c: COLLECTION },
      ],
      ERR_TYPE_DOES_NOT_SUPPORT_PRESENCE: ['text', 'http://sharejs.org/types/JSONv0', 'unknown', null, 1].map((t) => cursor({ t })),
      ERR_LIMIT_EXCEEDED: [cursor({ p: 'x'.repeat(8192) }), cursor({ id: 'x'.repeat(257) }), { a: 'ps', ch: 'x'.repeat(490) }],
    };
    for (const [code, messages] of Object.entries(refusals)) {
      for (const message of messages) assert.equal(codeOf(await socket.request(message)), code, JSON.stringify(message).slice(0, 200));
    }
    assert.deepEqual(await usersIn(cluster.nodes[0], id), []);
  });

  test('what is no range passes unmoved, and a cursor in a document of another type is null', async () => {
    const id = await cluster.createDocument('text');
    const [sender, watcher] = [await cluster.socket(), await watch(cluster, channelOf(id))];
    await sender.submit(id, 1, { op: [{ insert: 'x' }] });
    await sender.submit('plain text', 0, { create: { type: 'text', data: 'text' } });
    await watcher.ask('s', id);
    for (const [p, expected = p] of [['word'], [[1]], [{ index: 'one', length: 1 }], [{ index: 1 }, { index: 2 }]]) {
      await submit(sender, cursorMessage(id, { id: 'odd', p }));
      assert.deepEqual((await hear(watcher, 'odd')).p, expected);
    }
    await submit(sender, cursorMessage(id, { id: 'wrong', d: 'plain text', p: caret(0) }));
    assert.equal((await hear(watcher, 'wrong')).p, null);
  });

  test('ids, channels and the size of a channel are limited, and what ends makes room', async () => {
    const outcomes = async (socket, messages) => {
      for (const message of messages) socket.send(message);
      const answers = (await socket.drain()).filter(({ a }) => a !== 'pr');
      return answers.map(codeOf);
    };
    const fitting = (count) => [...Array(count).fill(undefined), 'ERR_LIMIT_EXCEEDED'];
    const socket = await cluster.socket();
    assert.deepEqual(await outcomes(socket, range(257).map((id) => plain('many', `${id}`, 1))), fitting(256));
    assert.deepEqual(await outcomes(socket, [plain('many', '0', 2), plain('many', '1', null), plain('many', 'a', 1), plain('many', 'b', 1)]), fitting(3));
    const subscribe = (ch) => ({ a: 'ps', ch: `${ch}` });
    assert.deepEqual(await outcomes(socket, range(1025).map(subscribe)), fitting(1024));
    assert.deepEqual(await outcomes(socket, [{ a: 'pu', ch: '0' }, subscribe('a'), subscribe('b')]), fitting(2));

    const large = 'x'.repeat(8192 - 3);
    const codes = [];
    for (const part of range(4)) codes.push(...(await outcomes(await cluster.socket(), range(241).map((id) => plain('full', `${part}/${id}`, large)))));
    assert.deepEqual(codes, fitting(963));
  });

  test('a subscriber that does not read skips to the final state, however many ids end meanwhile', async () => {
    const ch = channelOf('slow');
    const [sender, slow] = [await cluster.socket(), await watch(cluster, ch, { node: cluster.nodes[1] })];
    await submit(sender, plain(ch, 'first to go', 1));
    const seen = { 'first to go': (await slow.next()).p };
    slow.tcp.pause();
    const padding = 'x'.repeat(8000);
    for (const pv of range(12)) {
      for (const id of range(200)) sender.send(plain(ch, `${id}`, [pv, padding], pv));
      await sender.drain();
    }
    sender.send(plain(ch, 'first to go', null));
    // More than a node remembers.
    for (const id of range(10_100)) for (const p of [1, null]) sender.send(plain('churn', `${id}`, p));
    await sender.drain();
    slow.tcp.resume();
    await settlesOn(() => {
      for (const { id, p } of slow.inbox.splice(0)) seen[id] = p?.[0];
      return seen;
    }, Object.fromEntries(range(200).map((id) => [id, 11])));
  });
});
