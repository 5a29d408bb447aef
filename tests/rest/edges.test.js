// Where rights, retries and conditions meet slow requests, lagging nodes and other features.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { it } from 'node:test';

import { describeWithCluster, testWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { HOST } from '../support/ports.js';
import { Rest, restAs } from '../support/rest.js';
import { clockToPass, within } from '../support/wait.js';

const FORBIDDEN = [403, 'ERR_FORBIDDEN'];
const UPGRADE = ['Connection: Upgrade', 'Upgrade: websocket', 'Sec-WebSocket-Version: 13', `Sec-WebSocket-Key: ${'A'.repeat(22)}==`];

describeWithCluster('the edges of the REST API', {}, (cluster) => {
  const admin = () => new Rest(cluster.nodes[0]);
  const editor = (sub, claims) => restAs(cluster, { sub, grants: { [COLLECTION]: 'editor' }, ...claims });

  /** Once the request has been let in, returns a function that sends its body and gives the status. Null if it was not. */
  async function holdBackBody(line, token, headers = []) {
    const socket = connect(cluster.nodes[0].port, HOST);
    async function statusAfter(text) {
      socket.write(text);
      return Number(String(await within('an answer', once(socket, 'data'))).split(' ')[1]);
    }
    const head = [`${line} HTTP/1.1`, 'Host: test', `Authorization: Bearer ${token}`, 'Content-Length: 1', 'Expect: 100-continue', ...headers];
    if ((await statusAfter(`${head.join('\r\n')}\r\n\r\n`)) === 100) return () => statusAfter('x').finally(() => socket.destroy());
    socket.destroy();
    return null;
  }

  it('opens no socket for a token that was revoked during the handshake', async () => {
    const { token } = await editor('slow');
    const finish = await holdBackBody('GET /ws', token, UPGRADE);
    await admin().must('POST', '/v1/tokens/revoke', { token });
    assert.equal(await finish(), 401);
  });

  it('refuses a write whose token expired while its body came', async () => {
    const id = await cluster.createDocument('kept');
    let finish, token;
    for (let seconds = 1; !finish; seconds *= 2) {
      ({ token } = await editor('brief', { expires_in: seconds }));
      finish = await holdBackBody(`PUT ${documentPath(id, '/text')}`, token);
    }
    await clockToPass(JSON.parse(Buffer.from(token.split('.')[1], 'base64url')).exp * 1000);
    assert.equal(await finish(), 401);
    assert.equal(await cluster.nodes[0].text(id), 'kept');
  });

  it('copies to another collection by the rights on the original, and takes no folder along', async () => {
    const id = await cluster.createDocument('original');
    await admin().must('PUT', `/v1/docs/other/${id}`, { folder: 'of the namesake' });
    const narrow = await restAs(cluster, { sub: 'narrow', documents: { [COLLECTION]: { [id]: 'viewer' }, other: { copy: 'editor' } } });
    assert.deepEqual(await narrow.must('POST', documentPath(id, '/copy'), { c: 'other', d: 'copy' }), { c: 'other', d: 'copy', v: 1 });
    const { d } = await admin().must('POST', documentPath(id, '/copy'), { c: 'other' });
    assert.equal((await admin().must('GET', `/v1/docs/other/${d}/meta`)).folder, '');
  });

  it('lets no removed member copy through a node that is behind', async () => {
    const id = await cluster.createDocument('shared');
    const leader = new Rest(await cluster.leader());
    const behind = cluster.nodes.find((node) => node !== leader.node);
    await leader.must('PUT', documentPath(id, '/members/gone'), { role: 'viewer' });
    const gone = await restAs(cluster, { sub: 'gone', grants: { own: 'editor' } }, behind);
    behind.signal('SIGSTOP');
    // So much that it takes many turns to catch up.
    await leader.node.putText(cluster.newDocumentId(), 'x'.repeat(4_000_000));
    await leader.must('DELETE', documentPath(id, '/members/gone'));
    await leader.node.putText(id, 'a secret');
    const answer = gone.refusal('POST', documentPath(id, '/copy'), { c: 'own' });
    await leader.node.text(id);
    behind.signal('SIGCONT');
    assert.deepEqual(await answer, FORBIDDEN);
  });

  it("holds a copy's If-Match against the original", async () => {
    const path = documentPath(await cluster.createDocument('original'), '/copy');
    const statusIf = async (tag) => (await admin().send('POST', path, {}, { 'if-match': tag })).status;
    assert.deepEqual([await statusIf('"1"'), await statusIf('*'), await statusIf('"0"'), await statusIf('')], [201, 201, 412, 400]);
  });

  it('gives the same reason for a failed restore with an idempotency key as without', async () => {
    const path = documentPath(await cluster.createDocument('text'), '/restore');
    for (const key of [{}, { 'idempotency-key': path }]) {
      assert.deepEqual(await admin().refusal('POST', path, { name: 'unknown' }, { 'if-match': '"1"', ...key }), [404, 'ERR_NOT_FOUND']);
    }
  });

  it('answers the retry of a write that ended the right to make it', async () => {
    const [ada, bob] = [await editor('ada'), await restAs(cluster, { sub: 'bob' })];
    const { d } = await ada.must('POST', `/v1/docs/${COLLECTION}`);
    for (const [user, method, view, body] of [[bob, 'PUT', '/members/bob', { role: 'viewer' }], [bob, 'DELETE', '/members/bob'], [ada, 'POST', '/purge']]) {
      await ada.must('PUT', documentPath(d, '/members/bob'), { role: 'owner' });
      const request = (key) => [method, documentPath(d, view), body, { 'idempotency-key': `${d} ${method} ${key}` }];
      const first = await user.must(...request('same'));
      assert.deepEqual(await user.must(...request('same')), first);
      assert.deepEqual(await user.refusal(...request('other')), FORBIDDEN);
    }
  });

  it("takes a request for another session as another request, and frees a lock only by its document's path", async () => {
    const [id, other] = [await cluster.createDocument('text'), await cluster.createDocument('text')];
    const session = { 'rowlock-session': (await admin().must('POST', '/v1/sessions', { ttl: 600_000 })).secret };
    const lock = (headers) => ['POST', documentPath(id, '/locks'), { whole: true }, { 'idempotency-key': id, ...headers }];
    const { fence } = await admin().must(...lock(session));
    assert.deepEqual(await admin().refusal(...lock()), [422, 'ERR_IDEMPOTENCY_KEY_REUSED']);
    assert.deepEqual(await admin().refusal('DELETE', documentPath(other, `/locks/${fence}`), undefined, session), [409, 'ERR_STALE_FENCE']);
    await admin().must('DELETE', documentPath(id, `/locks/${fence}`), undefined, session);
  });

  it('does not make an editor the owner of an imported document for deleting it and bringing it back', async () => {
    const mallory = await editor('mallory');
    for (const [method, view] of [['POST', '/undelete'], ['PUT', '/text']]) {
      const d = cluster.newDocumentId();
      await admin().must('POST', '/v1/import', { edits: [{ c: COLLECTION, d, v: 0, ts: 1, create: { type: 'text', data: 'old' } }] });
      await mallory.must('DELETE', documentPath(d));
      await mallory.must(method, documentPath(d, view));
      assert.deepEqual(await mallory.refusal('POST', documentPath(d, '/purge')), FORBIDDEN);
      await admin().must('POST', documentPath(d, '/purge'));
      await mallory.must('PUT', documentPath(d, '/text'), 'new');
      assert.equal((await mallory.must('GET', documentPath(d, '/meta'))).owner, 'mallory');
    }
  });

  it('neither passes over a fence in the body of an op, nor empties a text for null', async () => {
    const id = await cluster.createDocument('kept');
    assert.deepEqual(await admin().refusal('POST', documentPath(id, '/ops'), { op: [{ insert: 'x' }], fence: 1 }), [400, 'ERR_MESSAGE_BADLY_FORMED']);
    assert.deepEqual(await admin().refusal('PUT', documentPath(id), { data: null }), [409, 'ERR_DOC_ALREADY_CREATED']);
    assert.equal(await cluster.nodes[0].text(id), 'kept');
    const json = documentPath(cluster.newDocumentId());
    for (const data of [1, null]) await admin().must('PUT', json, { type: 'json0', data });
    assert.equal((await admin().must('GET', json)).data, null);
  });

  it('gives a purged document no members', async () => {
    const id = await cluster.createDocument('text');
    await admin().must('POST', documentPath(id, '/purge'));
    assert.deepEqual(await admin().refusal('PUT', documentPath(id, '/members/ada'), { role: 'viewer' }), [404, 'ERR_DOC_DOES_NOT_EXIST']);
  });

  it('pages the collections that a token names, in order', async () => {
    for (const name of ['p1', 'p2', 'p3', 'p4']) await admin().must('POST', `/v1/docs/${name}`);
    const user = await restAs(cluster, { sub: 'ada', grants: { p4: 'viewer', p0: 'viewer', p1: 'editor', p3: 'viewer' } });
    assert.deepEqual((await user.must('GET', '/v1/docs?limit=2')).collections, ['p1', 'p3']);
    assert.deepEqual(await user.list('/v1/docs?limit=1', 'collections'), ['p1', 'p3', 'p4']);
  });
});

testWithCluster('holds only a few of many copies of a large document in memory at once', { size: 1 }, async (cluster) => {
  const [COPIES, SIZE_BYTES] = [100, 1_000_000];
  const [node] = cluster.nodes;
  await node.stop();
  node.environment = { ASAN_OPTIONS: 'quarantine_size_mb=0' };
  await cluster.startNodes();
  const peakBytes = () => 1024 * readFileSync(`/proc/${node.readFile('pid').trim()}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)[1];
  const d = await cluster.createDocument('x'.repeat(SIZE_BYTES));
  const before = peakBytes();
  const answers = await Promise.all(Array.from({ length: COPIES }, () => new Rest(node).refusal('POST', documentPath(d, '/copy'), { d })));
  assert.deepEqual(new Set(answers.map(String)), new Set(['409,ERR_DOC_ALREADY_CREATED']));
  assert.ok(peakBytes() - before < 1.5 * COPIES * SIZE_BYTES, `it grew by ${peakBytes() - before} bytes`);
});
