// Presence as applications see it, across three nodes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import richText from 'rich-text';
import WebSocket from 'ws';

import { Client, assertConverged, at, call, textOf } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION } from '../support/node.js';
import { Proxy } from '../support/proxy.js';
import { Random } from '../support/random.js';
import { LONG_TTL_MS, openEditor } from '../support/session.js';
import { until } from '../support/wait.js';
import { arrive, caret, join, sees, settlesOn, usersIn, whoIsIn } from './people.js';

const PACKAGES = ['sharedb-3', 'sharedb-4', 'sharedb-5', 'sharedb-6', 'sharedb'];

async function clientOf(t, name, url) {
  const { default: ShareDB } = await import(`${name}/lib/client/index.js`);
  ShareDB.types.register(richText.type);
  const sockets = [];
  const open = (to) => sockets[sockets.push(new WebSocket(to).on('error', () => {})) - 1];
  t.after(() => sockets.forEach((socket) => socket.terminate()));
  const connection = new ShareDB.Connection(open(url));
  const drop = () => sockets.at(-1).terminate();
  return { connection, drop, reconnect: (to) => connection.bindToSocket(open(to)) };
}

describeWithCluster('presence with stock clients', {}, (cluster) => {
  for (const name of PACKAGES) {
    test(`${name}: cursors show, move with edits, clear and return`, async (t) => {
      const id = await cluster.createDocument('hello world');
      const enter = async (who, node) => join(await clientOf(t, name, cluster.nodes[node].socketUrl()), who, { id });
      const [ada, bob] = await Promise.all([enter('ada', 0), enter('bob', 1)]);
      await ada.show({ index: 6, length: 5, color: 'red' });
      await sees(bob, { ada: { index: 6, length: 5, color: 'red' } });
      await call(bob.doc, 'submitOp', at(0, { insert: '>> ' }));
      await bob.show(caret(3));
      const both = { ada: { index: 9, length: 5, color: 'red' }, bob: caret(3) };
      await sees(ada, { bob: both.bob });

      const cy = await enter('cy', 2);
      await sees(cy, both);
      ada.client.drop();
      await sees(cy, { bob: both.bob });
      await until('ada to notice', () => !ada.connection.canSend);
      ada.client.reconnect(cluster.nodes[1].socketUrl());
      await sees(cy, both);
      await call(bob.presence, 'destroy');
      await sees(cy, { ada: both.ada });
      await sees(ada, {});
    });

    test(`${name}: a plain channel carries any JSON`, async (t) => {
      const enter = async (who, node) => join(await clientOf(t, name, cluster.nodes[node].socketUrl()), who, { channel: `lobby of ${name}` });
      const ada = await enter('ada', 0);
      await ada.show(['away', { since: 1.5, half: '\ud83d' }]);
      const bob = await enter('bob', 2);
      await sees(bob, { ada: ['away', { since: 1.5, half: '\ud83d' }] });
      await ada.show(0);
      await sees(bob, { ada: 0 });
      await call(ada.local, 'destroy');
      await sees(bob, {});
      await ada.presence.create('ada').submit('back');
      await sees(bob, { ada: 'back' });
      await call(ada.presence, 'unsubscribe');
      await sees(bob, {});
      await sees(ada, {});
    });
  }

  test('everyone ends with the right cursors after all have typed and moved at once', async () => {
    const id = await cluster.createDocument('ABCD');
    const people = await Promise.all([...'ABCD'].map((name, first) => arrive(cluster, name, { id, first })));
    // Each selects its own letter, which nobody deletes.
    const selection = ({ name, doc }, key) => ({ index: textOf(doc.data).indexOf(name), length: 1, key });
    const seeds = new Random(1);
    await Promise.all(
      people.map(async (person) => {
        const random = seeds.fork();
        person.local.submit(selection(person, -1));
        for (let keys = 0; keys < 60; keys++) {
          const index = random.below(person.doc.data.length());
          const isFiller = textOf(person.doc.data)[index] === '.';
          person.doc.submitOp(at(index, isFiller && random.oneIn(3) ? { delete: 1 } : { insert: '.' }));
          if (random.oneIn(3)) person.local.submit(selection(person, keys));
          await sleep(random.below(15));
        }
      }),
    );
    await assertConverged(people.map(({ doc }) => doc), cluster.nodes);
    // Filler at its ends falls inside a selection or not by the order of the ops, which differs.
    const summary = (doc, { index, length, key }) => [textOf(doc.data).slice(index, index + length).replaceAll('.', ''), key];
    for (const { name, doc, presence } of people) {
      await settlesOn(
        () => Object.entries(presence.remotePresences).sort().map(([, cursor]) => summary(doc, cursor)),
        people.filter((other) => other.name !== name).map((other) => [other.name, other.local.value.key]),
      );
    }
  });

  test('a cursor shows while its owner types without a pause, and nobody is asked to resend', async () => {
    const id = await cluster.createDocument('');
    const [ada, bob] = await Promise.all(['ada', 'bob'].map((name, first) => arrive(cluster, name, { id, first })));
    await ada.show(caret(0));
    let requests = 0;
    ada.connection.on('receive', ({ data }) => (requests += data.a === 'pr'));
    const shown = new Set();
    bob.presence.on('receive', (_, value) => shown.add(value?.key));
    let key = 0;
    await until('many of the moves to show', async () => {
      await call(ada.doc, 'submitOp', at(key++, { insert: 'x' }));
      ada.local.submit({ ...caret(key), key });
      return shown.size > 20;
    });
    await sees(await arrive(cluster, 'cy', { id, first: 2 }), { ada: { ...caret(key), key } });
    await ada.show(null);
    assert.equal(requests, 0);
  });

  test('deleting the document clears its cursors', async () => {
    const id = await cluster.createDocument('text');
    const [ada, bob] = await Promise.all(['ada', 'bob'].map((name, first) => arrive(cluster, name, { id, first })));
    await ada.show(caret(2));
    await sees(bob, { ada: caret(2) });
    await call(ada.doc, 'del');
    await sees(bob, {});
  });

  test('a client that comes back learns who left meanwhile', async () => {
    const id = await cluster.createDocument('text');
    const [ada, bob, cy] = await Promise.all(['ada', 'bob', 'cy'].map((name, first) => arrive(cluster, name, { id, first })));
    await Promise.all([ada.show(caret(1)), cy.show(caret(3))]);
    await sees(bob, { ada: caret(1), cy: caret(3) });
    await bob.client.goOffline();
    ada.client.close();
    await call(cy.doc, 'submitOp', at(0, { insert: 'more ' }));
    await sees(cy, {});
    await bob.client.goOnline();
    await sees(bob, { cy: caret(8) });
  });

  for (const [where, next] of [['the same node', 0], ['another node', 1]]) {
    test(`the late end of a half-open socket leaves the presence that returned to ${where}`, async (t) => {
      const id = await cluster.createDocument('text');
      const [node] = cluster.nodes;
      const port = cluster.ports.spare();
      const proxy = await Proxy.listen(port, node.port);
      const token = await cluster.tokenFor('ada');
      let url = node.socketUrl(token).replace(`:${node.port}`, `:${port}`);
      const client = new Client(() => [url]);
      t.after(() => (client.close(), proxy.close()));
      const [ada, bob] = await Promise.all([join(client, 'ada', { id }), arrive(cluster, 'bob', { id, first: 2 })]);
      // Never sent again, since it is nobody's on the client: its end shows that of the old socket.
      ada.connection.on('receive', (request) => request.data.id === 'witness' && (request.data = null));
      ada.connection.send({ a: 'p', ch: ada.presence.channel, id: 'witness', p: 'old socket', pv: 0 });
      const watcher = await arrive(cluster, 'cy', { channel: ada.presence.channel, first: 2 });
      await watcher.client.subscribe(id);
      bob.connection.on('receive', (request) => request.data.id === 'witness' && (request.data = null));
      await ada.show(caret(1));
      await sees(watcher, { ada: caret(1), witness: 'old socket' });

      proxy.cut();
      await client.goOffline();
      url = cluster.nodes[next].socketUrl(token);
      const repeated = new Promise((resolve) => watcher.presence.once('receive', resolve));
      await client.goOnline();
      assert.equal(await repeated, 'ada');
      proxy.closeConnections();
      await sees(watcher, { ada: caret(1) });
      await sees(bob, { ada: caret(1) });
      for (const each of cluster.nodes) await settlesOn(() => usersIn(each, id), ['ada', 'bob', 'cy']);
    });
  }

  test("a user's new tab takes an id over, although it counts from 0, and the old tab cannot clear it", async () => {
    const enter = (name, first) => arrive(cluster, name, { channel: 'tabs', first });
    const [old, bob] = await Promise.all([enter('ada', 0), enter('bob', 2)]);
    for (const value of ['one', 'two', 'three']) await old.show(value);
    await sees(bob, { ada: 'three' });
    const fresh = await enter('ada', 1);
    const hasHeard = new Promise((resolve) => old.connection.on('receive', ({ data }) => data.p === 'fresh' && resolve()));
    await fresh.show('fresh');
    await hasHeard;
    await call(old.local, 'destroy');
    await call(old.presence.create('later'), 'submit', true);
    await sees(bob, { ada: 'fresh', later: true });
  });

  test('every node says who is in a document and who holds which row, by the names in their tokens', async () => {
    const id = await cluster.createDocument('one\ntwo\n');
    const editor = await openEditor(cluster, 'ada', id);
    const ada = await join(editor.client, 'cursor', { id });
    const [bob, bobAgain] = await Promise.all([1, 2].map((first) => arrive(cluster, 'bob', { id, first })));
    await ada.show({ ...caret(5), user: 'mallory' });
    await call(bob.doc, 'submitOp', at(0, { insert: '1 ' }));
    await assertConverged([ada.doc, bob.doc], cluster.nodes);
    const { fence, session } = await editor.session.lock(ada.doc, 7);
    const rows = await cluster.nodes[0].rows(id);

    const users = [
      { user: 'ada', clients: [{ id: ada.connection.id, presence: [{ id: 'cursor', p: { ...caret(7), user: 'mallory' } }] }] },
      { user: 'bob', clients: [bob.connection.id, bobAgain.connection.id].sort().map((client) => ({ id: client, presence: [] })) },
    ];
    const expected = { v: 2, users, locks: [{ fence, holder: 'ada', session, index: 6, length: 4, row_count: 1, rows: [rows[1].id] }] };
    for (const node of cluster.nodes) {
      await settlesOn(() => whoIsIn(node, id), expected);
      const socket = await cluster.socket({ node });
      assert.deepEqual(await socket.ask('who', id, { id: 7 }), { a: 'who', id: 7, c: COLLECTION, d: id, ...expected });
    }
    await call(bob.presence, 'unsubscribe');
    bobAgain.client.close();
    await settlesOn(() => usersIn(cluster.nodes[0], id), ['ada']);
  });

  test('`who` gives the first rows of a long lock, the last row, and the path of a lock in JSON', async () => {
    const id = await cluster.createDocument('row\n'.repeat(40));
    const [node] = cluster.nodes;
    const socket = await cluster.socket({ rowlock: { ttl: LONG_TTL_MS } });
    await socket.ask('lock', id, { v: 1, index: 0, length: 35 * 4 });
    await socket.ask('lock', id, { v: 1, index: 40 * 4, length: 0 });
    const ids = (await node.rows(id)).map((row) => row.id);
    const { locks } = await whoIsIn(node, id);
    assert.deepEqual(locks.map((lock) => [lock.row_count, lock.rows]), [[35, ids.slice(0, 32)], [1, [ids[40]]]]);

    await socket.submit('tree', 0, { create: { type: 'json0', data: { list: [1] } } });
    await socket.ask('lock', 'tree', { v: 1, path: ['list', 0] });
    assert.deepEqual((await whoIsIn(node, 'tree')).locks.map(({ path, rows }) => [path, rows]), [[['list', 0], []]]);
  });
});
