import assert from 'node:assert/strict';
import { it } from 'node:test';

import { textOf } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { Rest, restAs } from '../support/rest.js';
import { until } from '../support/wait.js';

const DOCS = `/v1/docs/${COLLECTION}`;

describeWithCluster('documents over HTTP', {}, (cluster) => {
  const admin = (node = 0) => new Rest(cluster.nodes[node]);
  const editor = (sub) => restAs(cluster, { sub, grants: { [COLLECTION]: 'editor' } });

  it('creates a document under an opaque id, and describes it', async () => {
    const [ada, bob] = [await editor('ada'), await editor('bob')];
    const before = Date.now();
    const response = await ada.send('POST', DOCS, { title: 'Plans 计划', folder: '/a/b/', type: 'text', text: 'one\ntwo é' });
    const { d } = response.json;
    assert.deepEqual([response.status, response.json.v, response.headers.location], [201, 1, documentPath(d)]);
    assert.match(d, /^\w[\w-]{21}$/);
    await bob.must('POST', documentPath(d, '/ops'), { op: ['> '] });
    const { created, changed, ...meta } = await ada.must('GET', documentPath(d, '/meta'));
    assert.ok(before <= created && created <= changed && changed <= Date.now());
    assert.deepEqual(meta, { c: COLLECTION, d, title: 'Plans 计划', folder: 'a/b', owner: 'ada', type: 'text', v: 2, size: 12, rows: 2, mode: 'open', editor: 'bob', trashed: null, role: 'owner' });
  });

  it('refuses a bad title, folder or body, and changes nothing', async () => {
    const id = await cluster.createDocument('kept');
    const before = await admin().must('GET', documentPath(id, '/meta'));
    for (const body of [{}, { title: 7 }, { title: 'a\nb' }, { title: 'x'.repeat(513) }, { folder: 'a//b' }, { folder: '../a' }, { folder: 'f'.repeat(201) }, { owner: '' }]) {
      assert.ok([400, 413].includes((await admin().send('PATCH', documentPath(id, '/meta'), body)).status), JSON.stringify(body));
    }
    assert.deepEqual(await admin().refusal('PUT', documentPath(id), { txet: 'misspelt' }), [409, 'ERR_DOC_ALREADY_CREATED']);
    assert.deepEqual(await admin().refusal('PUT', documentPath(id), { text: 'a', data: [] }), [400, 'ERR_MESSAGE_BADLY_FORMED']);
    assert.deepEqual(await admin().refusal('PUT', documentPath(id), { type: 'json0', data: 1 }), [409, 'ERR_WRONG_TYPE']);
    assert.deepEqual(await admin().must('GET', documentPath(id, '/meta')), before);
  });

  it('sends replacements, ops, renames and the trash to subscribers', async () => {
    const id = cluster.newDocumentId();
    await admin().must('PUT', documentPath(id), { type: 'json0', data: { list: [1], kept: true }, title: 'First' });
    const doc = await cluster.client({ first: 1 }).subscribe(id);
    const socket = await cluster.socket({ node: cluster.nodes[2], rowlock: {} });
    await socket.ask('s', id);
    await admin().must('PUT', documentPath(id), { data: { list: [1, 2], kept: true }, title: 'Second' });
    assert.deepEqual(await admin().must('POST', documentPath(id, '/ops'), { v: 1, op: [{ p: ['list', 0], li: 0 }] }), { v: 3 });
    await until('the edits', () => doc.version === 3);
    assert.deepEqual(doc.data, { list: [0, 1, 2], kept: true });
    assert.equal((await socket.take(({ a }) => a === 'title')).title, 'Second');

    assert.deepEqual(await admin().must('DELETE', documentPath(id)), { v: 4 });
    await until('the delete', () => !doc.type);
    assert.deepEqual(await admin().refusal('GET', documentPath(id)), [404, 'ERR_DOC_DOES_NOT_EXIST']);
    assert.deepEqual(await admin().refusal('DELETE', documentPath(id)), [404, 'ERR_DOC_DOES_NOT_EXIST']);
    assert.ok((await admin().must('GET', documentPath(id, '/meta'))).trashed);
    await admin().must('POST', documentPath(id, '/undelete'));
    await until('the create', () => doc.type);
    assert.deepEqual(doc.data, { list: [0, 1, 2], kept: true });
    assert.equal((await admin().must('GET', documentPath(id, '/meta'))).title, 'Second');
    assert.deepEqual(await admin().refusal('POST', documentPath(id, '/undelete')), [404, 'ERR_NOT_FOUND']);
  });

  it('copies content and description, but neither history nor sharing', async () => {
    const [ada, bob] = [await editor('ada'), await editor('bob')];
    const data = { ops: [{ insert: 'bold', attributes: { bold: true } }, { insert: '\n' }] };
    const { d } = await ada.must('POST', DOCS, { data, title: 'Original', folder: 'here' });
    await ada.must('POST', documentPath(d, '/links'), { role: 'viewer' });
    const copy = await bob.must('POST', documentPath(d, '/copy'));
    assert.deepEqual((await bob.must('GET', documentPath(copy.d))).data, data);
    const { title, folder, v } = await bob.must('GET', documentPath(copy.d, '/meta'));
    assert.deepEqual([title, folder, v], ['Original', 'here', 1]);
    assert.deepEqual(await bob.must('GET', documentPath(copy.d, '/access')), { owner: 'bob', members: [], links: [] });
    assert.deepEqual(await bob.refusal('POST', documentPath(d, '/copy'), { d: copy.d }), [409, 'ERR_DOC_ALREADY_CREATED']);
    assert.deepEqual(await bob.refusal('POST', documentPath(d, '/copy'), { c: 'elsewhere' }), [403, 'ERR_FORBIDDEN']);
    const named = await admin().send('POST', documentPath(d, '/copy'), { c: 'else where', d: 'é/😀' });
    assert.equal(textOf((await admin().must('GET', named.headers.location)).data), 'bold\n');
  });

  it('writes only under a condition that holds', async () => {
    const path = documentPath(cluster.newDocumentId(), '/text');
    const failed = [412, 'ERR_PRECONDITION_FAILED'];
    assert.deepEqual(await admin().refusal('PUT', path, 'a', { 'if-match': '*' }), failed);
    const { etag } = (await admin().send('PUT', path, 'a', { 'if-none-match': '*' })).headers;
    assert.deepEqual(await admin().refusal('PUT', path, 'b', { 'if-none-match': '*' }), failed);
    const unchanged = await admin(1).send('GET', path, undefined, { 'if-none-match': `"x", W/${etag}` });
    assert.deepEqual([unchanged.status, unchanged.text], [304, '']);

    const racers = await Promise.all([0, 1, 2].map((node) => admin(node).send('PUT', path, `by ${node}`, { 'if-match': etag })));
    assert.deepEqual(racers.map(({ status }) => status).sort(), [200, 412, 412]);
    assert.equal((await admin().send('GET', path, undefined, { 'if-none-match': etag })).text, `by ${racers.findIndex(({ status }) => status === 200)}`);
    assert.deepEqual(await admin().refusal('PUT', path, 'c', { 'if-match': '"2-1"' }), failed);
    assert.deepEqual(await admin().refusal('PUT', path, 'c', { 'if-match': '' }), [400, 'ERR_MESSAGE_BADLY_FORMED']);
    assert.deepEqual(await admin().must('PUT', path, 'c', { 'if-match': '"2"' }), { v: 3 });
  });

  it('answers a retry as it did the first time, on any node and under a new leader', async () => {
    const id = await cluster.createDocument('one\n');
    const requests = [
      ['POST', DOCS, { title: 'Once' }],
      ['POST', documentPath(id, '/ops'), { op: [{ insert: 'x' }] }],
      ['POST', documentPath(id, '/rows'), { text: 'two' }],
      ['POST', documentPath(id, '/links'), { role: 'viewer' }],
      ['POST', documentPath(id, '/copy')],
      ['POST', '/v1/sessions', { ttl: 600_000 }],
      ['POST', documentPath(id, '/undelete')],
      ['DELETE', documentPath(id)],
      ['POST', documentPath(id, '/undelete')],
      ['POST', documentPath(id, '/locks'), { whole: true, ttl: 600_000 }],
    ];
    async function sendAll(node) {
      const answers = [];
      for (const [i, [method, path, body]] of requests.entries()) {
        const { status, json } = await admin(node).send(method, path, body, { 'idempotency-key': `${id} ${i}` });
        answers.push([status, json]);
      }
      return answers;
    }
    const first = await sendAll(0);
    assert.deepEqual(first.map(([status]) => status), [201, 200, 201, 201, 201, 201, 404, 200, 201, 201]);
    assert.deepEqual(await sendAll(1), first);
    await cluster.allMerged();
    await cluster.replaceLeader();
    assert.deepEqual(await sendAll(2), first);
    assert.equal(await cluster.nodes[0].text(id), 'xone\ntwo\n');
    assert.equal((await admin().list(`${DOCS}?prefix=once`)).length, 1);

    const key = { 'idempotency-key': `${id} 0` };
    assert.deepEqual(await admin().refusal('POST', DOCS, { title: 'Other' }, key), [422, 'ERR_IDEMPOTENCY_KEY_REUSED']);
    assert.notEqual((await (await editor('ada')).must('POST', DOCS, { title: 'Once' }, key)).d, first[0][1].d);
  });

  it('takes locks, waits for them and guards writes with their fences', async () => {
    const [ada, bob] = [await editor('ada'), await editor('bob')];
    bob.node = cluster.nodes[1];
    const { d } = await ada.must('POST', DOCS, { text: 'one\ntwo\n' });
    const [, { id: row }] = await cluster.nodes[0].rows(d);
    const locks = documentPath(d, '/locks');
    const held = await bob.must('POST', locks, { row, ttl: 600_000 });
    const asBob = { 'rowlock-session': held.secret, 'rowlock-fence': held.fence };
    assert.deepEqual((await ada.must('GET', locks)).locks, [{ fence: held.fence, holder: 'bob', session: held.session, index: 4, length: 4 }]);
    const { status, json } = await ada.send('PUT', documentPath(d, `/rows/${row}`), { text: 'mine' }, asBob);
    assert.deepEqual([status, json.holder, json.rows], [423, 'bob', [row]]);
    await bob.must('PUT', documentPath(d, `/rows/${row}`), { text: 'deux' }, asBob);

    const { session, secret } = await ada.must('POST', '/v1/sessions', { ttl: 600_000 });
    const asAda = { 'rowlock-session': secret };
    assert.deepEqual(await ada.refusal('POST', locks, { row, wait: 1 }, asAda), [423, 'ERR_ROW_LOCKED']);
    const waiting = ada.must('POST', locks, { row, wait: 600_000 }, asAda);
    await until('the wait', async () => (await ada.list('/v1/sessions', 'sessions')).find((each) => each.session === session).locks.length);
    assert.deepEqual(await bob.refusal('DELETE', `${locks}/${held.fence}?break=true`), [403, 'ERR_FORBIDDEN']);
    await ada.must('DELETE', `${locks}/${held.fence}?break=true`);
    assert.ok((await waiting).fence > held.fence);
    assert.deepEqual(await bob.refusal('PUT', documentPath(d, '/text'), 'one\ndeux\n', asBob), [409, 'ERR_STALE_FENCE']);

    assert.deepEqual(await ada.must('POST', `/v1/sessions/${session}/renew`, undefined, asAda), { session, ttl: 600_000 });
    assert.deepEqual(await bob.refusal('DELETE', `/v1/sessions/${session}`, undefined, asAda), [403, 'ERR_FORBIDDEN']);
    assert.ok((await bob.list('/v1/sessions?limit=1', 'sessions')).every(({ user }) => user === 'bob'));
    await admin().must('DELETE', `/v1/sessions/${session}`);
    assert.deepEqual((await ada.must('GET', locks)).locks, []);
    assert.deepEqual(await ada.refusal('POST', locks, { row }, asAda), [409, 'ERR_SESSION_EXPIRED']);
  });

  it('answers a stale read without a quorum, and never with what has not committed', async () => {
    const id = await cluster.createDocument('committed');
    const leader = await cluster.leader();
    const others = cluster.nodes.filter((node) => node !== leader);
    await leader.text(id);
    await Promise.all(others.map((node) => node.kill()));
    const write = leader.requestOnce('PUT', documentPath(id, '/text'), { body: 'uncommitted' });
    for (let isAnswered = false; !isAnswered; isAnswered = await Promise.race([write, null])) {
      const { text, headers } = await leader.request('GET', documentPath(id, '/text?consistency=stale'));
      assert.deepEqual([text, headers['rowlock-stale']], ['committed', 'true']);
    }
    assert.equal((await leader.requestOnce('GET', documentPath(id))).status, 503);
    assert.equal((await leader.requestOnce('GET', `${DOCS}?consistency=stale`)).status, 200);
    assert.equal((await leader.requestOnce('GET', documentPath(id, '?consistency=old'))).status, 400);
    await cluster.startNodes();
  });
});
