import assert from 'node:assert/strict';
import { it } from 'node:test';

import { at, call, textOf } from '../support/client.js';
import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { clockToPass, until } from '../support/wait.js';

const ask = (node, method, id, view, body, token) =>
  node.request(method, documentPath(id, view), { body: body && JSON.stringify(body), ...(token && { token }) });
const problemOf = ({ status, json }) => [status, json.code];

function fetchPast(client, method, id, moment) {
  return new Promise((resolve, reject) => {
    client.connection[method](COLLECTION, id, moment, (error, snapshot) => (error ? reject(error) : resolve(snapshot)));
  });
}

describeWithCluster('history', {}, (cluster) => {
  const rest = (...args) => ask(cluster.nodes[1], ...args);

  /** A document whose text at version n is `texts[n - 1]`. */
  async function documentWith(...texts) {
    const id = cluster.newDocumentId();
    for (const text of texts) await cluster.nodes[0].putText(id, text);
    return id;
  }

  it('reads each version, by number and by time, over HTTP and with the stock client', async () => {
    const id = cluster.newDocumentId();
    const texts = ['one', 'one two', 'two'];
    for (const text of texts) {
      await cluster.nodes[0].putText(id, text);
      await clockToPass(Date.now() + 2);
    }
    const { ops } = (await rest('GET', id, '/ops')).json;
    const client = cluster.client({ first: 2 });
    for (const [index, text] of texts.entries()) {
      assert.equal((await rest('GET', id, `/text?v=${index + 1}`)).text, text);
      assert.equal((await rest('GET', id, `?ts=${ops[index].ts + 1}`)).json.v, index + 1);
      assert.equal(textOf((await fetchPast(client, 'fetchSnapshot', id, index + 1)).data), text);
      assert.equal((await fetchPast(client, 'fetchSnapshotByTimestamp', id, ops[index].ts - 1)).v, index);
    }
    assert.deepEqual(problemOf(await rest('GET', id, '?v=0')), [404, 'ERR_DOC_DOES_NOT_EXIST']);
    assert.deepEqual(problemOf(await rest('GET', id, '?v=4')), [409, 'ERR_OP_VERSION_NEWER_THAN_CURRENT_SNAPSHOT']);
    for (const query of ['v=-1', 'v=x', 'v=1.5', 'v=', 'v=1&ts=1', 'name=', 'name=%ff']) {
      assert.deepEqual(problemOf(await rest('GET', id, `?${query}`)), [400, 'ERR_MESSAGE_BADLY_FORMED'], query);
    }
  });

  it('lists edits with their authors and times, and what a lock took back', async () => {
    const started = Date.now();
    const id = await documentWith('one\ntwo\n');
    const [ada, bob] = await Promise.all(['ada', 'bob'].map(async (user) => cluster.socket({ token: await cluster.tokenFor(user) })));
    await ada.ask('lock', id, { index: 4 });
    const attempted = [{ insert: '1' }, { retain: 5 }, { insert: '2' }];
    await bob.submit(id, 1, { op: attempted });
    await ada.submit(id, 2, { del: true });

    const { v, oldest, ops } = (await rest('GET', id, '/ops?from=1')).json;
    assert.ok(ops.every(({ ts }) => ts >= started && ts <= Date.now()));
    const { rows } = ops[0].refused;
    assert.deepEqual({ v, oldest, ops }, {
      v: 3,
      oldest: 0,
      ops: [
        { v: 1, ts: ops[0].ts, user: 'bob', src: bob.id, seq: 1, op: { ops: [{ insert: '1' }] }, refused: { code: 'ERR_ROW_LOCKED', holder: 'ada', rows, attempted: { ops: attempted } } },
        { v: 2, ts: ops[1].ts, user: 'ada', src: ada.id, seq: 1, del: true },
      ],
    });
    assert.deepEqual((await rest('GET', id, '/ops?limit=2')).json.ops.map((op) => op.v), [0, 1]);
    assert.deepEqual((await rest('GET', id, '/ops?from=9')).json.ops, []);
  });

  it('names versions, moves a name, and takes it away', async () => {
    const id = await documentWith('draft', 'sent');
    const name = '第 1 稿/a+b';
    const path = `/names/${encodeURIComponent(name)}`;
    assert.equal((await rest('PUT', id, '/names/2024')).status, 201);
    assert.equal((await rest('PUT', id, path, { v: 2 })).status, 201);
    assert.deepEqual((await rest('PUT', id, path, { v: 1 }, await cluster.tokenFor('ada'))).json, { v: 1 });
    const { names } = (await rest('GET', id, '/names')).json;
    assert.deepEqual(names.map((each) => [each.name, each.v]), [[name, 1], ['2024', 2]]);
    assert.equal(names[0].user, 'ada');
    assert.equal((await rest('GET', id, `/text?${new URLSearchParams({ name })}`)).text, 'draft');
    assert.equal((await rest('GET', id, '/text?name=2024')).text, 'sent');
    assert.equal((await (await cluster.socket()).ask('nf', id, { id: 1, name })).v, 1);

    assert.equal((await rest('DELETE', id, path)).status, 200);
    assert.deepEqual(problemOf(await rest('DELETE', id, path)), [404, 'ERR_NOT_FOUND']);
    assert.deepEqual(problemOf(await rest('GET', id, `?name=${encodeURIComponent(name)}`)), [404, 'ERR_NOT_FOUND']);
    assert.equal((await rest('PUT', id, '/names/soon', { v: 3 })).status, 409);
    assert.equal((await rest('PUT', id, `/names/${'n'.repeat(257)}`)).status, 413);
  });

  const RESTORED = {
    'rich-text': [{ ops: [{ insert: 'a' }, { insert: { image: 'x' } }, { insert: 'b😀\n', attributes: { bold: true } }] }, [{ retain: 1 }, { delete: 1 }, { retain: 1, attributes: { bold: null } }]],
    text: ['a😀b', [1, { d: 2 }, '😁']],
    'text-unicode': ['a😀b', [1, { d: 1 }, '😁']],
    json0: [{ list: [1, 2, 3], title: 'a' }, [{ p: ['list', 0], lm: 2 }, { p: ['title'], od: 'a' }, { p: ['new'], oi: {} }]],
  };
  for (const [type, [data, op]] of Object.entries(RESTORED)) {
    it(`restores a version of ${type} as an edit, after a delete, and over another type`, async () => {
      const doc = await cluster.client().subscribe(cluster.newDocumentId());
      const expectRestored = async (v) => {
        assert.deepEqual((await rest('POST', doc.id, '/restore', { v: 1 })).json, { v });
        await until('the client to hear of it', () => doc.version === v);
        assert.deepEqual(JSON.parse(JSON.stringify(doc.data)), data);
        assert.deepEqual((await cluster.nodes[2].snapshot(doc.id)).data, data);
      };
      await call(doc, 'create', structuredClone(data), type);
      await call(doc, 'submitOp', op);
      await expectRestored(3);
      await expectRestored(3);
      await call(doc, 'del');
      assert.deepEqual(problemOf(await rest('POST', doc.id, '/restore', { v: 4 })), [404, 'ERR_DOC_DOES_NOT_EXIST']);
      await expectRestored(5);
      await call(doc, 'del');
      await call(doc, 'create', '', type === 'text' ? 'json0' : 'text');
      await expectRestored(9);
    });
  }

  it('lets only the holder restore a document with a lock in it', async () => {
    const id = await documentWith('one\ntwo\n', 'ONE\ntwo\n');
    const [ada, bob] = await Promise.all(['ada', 'bob'].map(async (user) => cluster.socket({ token: await cluster.tokenFor(user) })));
    await ada.ask('lock', id, { index: 4 });
    assert.deepEqual(problemOf(await rest('POST', id, '/restore', { v: 1 })), [423, 'ERR_ROW_LOCKED']);
    assert.equal((await bob.ask('restore', id, { v: 1 })).error.holder, 'ada');
    assert.equal((await ada.ask('restore', id, {})).error.code, 'ERR_MESSAGE_BADLY_FORMED');

    // What follows a restore on its connection comes after it.
    const restored = ada.ask('restore', id, { id: 5, v: 1 });
    assert.equal((await ada.submit(id, null, { op: [{ insert: '>' }] })).v, 3);
    assert.deepEqual(await restored, { a: 'restore', id: 5, c: COLLECTION, d: id, v: 1, version: 3 });
    assert.equal(await cluster.nodes[2].text(id), '>one\ntwo\n');
  });

  it('purges a document with its history, names and locks, and counts its versions on', async () => {
    const id = await documentWith('secret', 'more secret');
    await rest('PUT', id, '/names/kept', { v: 1 });
    const doc = await cluster.client({ first: 2 }).subscribe(id);
    const socket = await cluster.socket();
    const { fence } = await socket.ask('lock', id, { whole: true });

    assert.deepEqual((await rest('POST', id, '/purge')).json, { v: 3 });
    await until('the subscriber to see the delete', () => doc.version === 3 && !doc.type);
    for (const view of ['?v=1', '?v=2', '/ops?from=0', '?ts=0']) assert.deepEqual(problemOf(await rest('GET', id, view)), [410, 'ERR_HISTORY_TRIMMED'], view);
    assert.deepEqual((await rest('GET', id, '/ops')).json, { v: 3, oldest: 3, ops: [] });
    assert.deepEqual((await rest('GET', id, '/names')).json, { names: [] });
    assert.equal((await rest('POST', id, '/restore', { v: 1 })).status, 410);
    assert.equal((await socket.request({ a: 'unlock', fence })).error.code, 'ERR_STALE_FENCE');
    assert.equal(await cluster.nodes[0].putText(id, 'new'), 4);
    assert.equal((await rest('POST', cluster.newDocumentId(), '/purge')).status, 404);
  });

  it('gives history to viewers, changes to editors, and purging to admins', async () => {
    const id = await documentWith('one', 'two');
    const stranger = await cluster.nodes[0].createToken({ sub: 'eve', grants: { other: 'editor' } });
    const tokens = [stranger, await cluster.tokenFor('vic', 'viewer'), await cluster.tokenFor('ed')];
    const routes = [
      ...['?v=1', '/text?v=1', '/ops', '/names', '/mode'].map((view) => [1, 'GET', view]),
      [2, 'PUT', '/names/n'], [2, 'DELETE', '/names/n'], [2, 'POST', '/restore', { v: 1 }], [2, 'PUT', '/mode', { mode: 'open' }],
      [3, 'POST', '/purge'],
    ];
    for (const [rank, token] of tokens.entries()) {
      for (const [needed, method, view, body] of routes) {
        const { status } = await rest(method, id, view, body, token);
        assert.ok(rank < needed ? status === 403 : status < 300, `${method} ${view} gave ${status} to rank ${rank}`);
      }
      const socket = await cluster.socket({ token });
      for (const [needed, action, fields] of [[1, 'nf', { v: 1 }], [1, 'nt', { ts: 1 }], [2, 'restore', { v: 1 }], [2, 'mode', { mode: 'open' }]]) {
        assert.equal((await socket.ask(action, id, fields)).error?.code, rank < needed ? 'ERR_FORBIDDEN' : undefined);
      }
    }
  });
});

testWithCluster('retention cuts old history, keeps named versions, and tells clients from before the cut', { settings: ['--history-retention', '1s'] }, async (cluster) => {
  const [node] = cluster.nodes;
  const [id, untouched] = [await cluster.createDocument('one'), await cluster.createDocument('same')];
  await ask(node, 'PUT', id, '/names/first');
  const [idle, typist] = [cluster.client({ first: 1 }), cluster.client({ first: 2 })];
  const [, current, typed] = await Promise.all([idle.subscribe(id), idle.subscribe(untouched), typist.subscribe(id)]);
  await Promise.all([idle.goOffline(), typist.goOffline()]);
  const submitted = call(typed, 'submitOp', at(3, { insert: '!' })).catch((error) => error);
  for (const text of ['one two', 'one two three']) await node.putText(id, text);
  await cluster.replaceLeader();
  await until('the cut', async () => (await ask(node, 'GET', id, '/ops')).json.oldest === 3);

  assert.equal((await ask(node, 'GET', id, '/text?name=first')).text, 'one');
  assert.deepEqual(problemOf(await ask(node, 'GET', id, '?v=2')), [410, 'ERR_HISTORY_TRIMMED']);
  let reads = 0;
  for (const { connection } of [idle, typist]) connection.on('send', ({ a }) => (reads += /^b?[fs]$/.test(a)));
  await Promise.all([idle.goOnline(), typist.goOnline()]);
  assert.equal((await submitted).code, 'ERR_SUBMIT_TRANSFORM_OPS_NOT_FOUND');
  await until('the idle client to be told', () => idle.errors.length);
  assert.deepEqual(idle.errors.map(({ code }) => code), ['ERR_HISTORY_TRIMMED']);

  // The other document of its bulk request goes on, and the one that was cut can be loaded anew.
  await node.putText(untouched, 'same and more');
  await until('the other document to follow', () => textOf(current.data) === 'same and more');
  await until('the typist to load the document', () => typed.version === 3);
  assert.ok(reads <= 4, `${reads} reads`);
  await call(idle.get(id), 'destroy');
  assert.equal(textOf((await idle.subscribe(id)).data), 'one two three');
});
