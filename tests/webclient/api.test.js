import assert from 'node:assert/strict';
import { test } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION } from '../support/node.js';
import { HOST } from '../support/ports.js';
import { rowlock } from './support.js';

const { createApi, guestToken, linkUrl, RowlockError } = rowlock;

describeWithCluster('the HTTP routes', {}, (cluster) => {
  const apiOf = (options) => createApi({ endpoints: cluster.nodes.map(({ url }) => url), token: cluster.token, ...options });
  const losingAnswers = (count) => async (url, init) => {
    const response = await fetch(url, init);
    if (init.method !== 'GET' && count-- > 0) throw new TypeError('the answer was lost');
    return response;
  };

  test('content, metadata, listings and the trash', async () => {
    const api = apiOf();
    const text = '\ufeffone\r\n二\n';
    const document = api.document('a/b c', '计划 ?#%&+');
    assert.deepEqual(await document.putText(text, { title: 'A + B & C', folder: 'plans/2027' }, { ifAbsent: true }), { v: 1 });
    assert.equal(await document.text(), text);
    assert.equal(await document.text(undefined, { stale: true }), text);
    assert.match((await document.export('html')).type, /^text\/html/);
    assert.deepEqual(await document.submit({ op: { ops: [{ insert: '>' }] }, v: 1 }, { ifMatch: 1 }), { v: 2 });
    await assert.rejects(document.putText('late', {}, { ifMatch: 1 }), { status: 412, outcome: 'refused' });
    assert.deepEqual((await document.snapshot()).data.ops, [{ insert: `>${text}` }]);

    const copy = await document.copy({ title: 'Copy' });
    const made = await api.create('a/b c', { text: 'new', title: 'New' });
    await api.document(made.c, made.d).setMeta({ title: 'Renamed' });
    const page = await api.list('a/b c', { limit: 2 });
    const rest = await api.list('a/b c', { after: page.next });
    assert.deepEqual([...page.docs, ...rest.docs].map(({ title }) => title), ['A + B & C', 'Copy', 'Renamed']);
    assert.ok((await api.folders('a/b c')).folders.includes('plans/2027'));
    assert.ok((await api.collections()).collections.includes('a/b c'));

    const trashed = api.document(copy.c, copy.d);
    await trashed.delete();
    assert.deepEqual((await api.list('a/b c', { trash: true })).docs.map(({ d }) => d), [copy.d]);
    await trashed.undelete();
    assert.equal((await trashed.meta()).trashed, null);
    await trashed.purge();
    await assert.rejects(trashed.text(), (error) => error instanceof RowlockError && error.status === 404);
    await assert.rejects(document.deleteName('..'), { code: 'ERR_MESSAGE_BADLY_FORMED' });
  });

  test('rows, locks, sessions and history', async () => {
    const api = apiOf();
    const document = api.document(COLLECTION, await cluster.createDocument('one\ntwo\n'));
    await document.setName('first draft');
    const { id } = await document.insertRows({ text: 'zero', before: (await document.rows({ limit: 1 })).rows[0].id });
    const { session, secret } = await api.openSession({ ttl: 60_000 });
    const { fence } = await document.lock({ row: id }, { session: secret });
    await assert.rejects(document.setRow(id, 'theirs'), { code: 'ERR_ROW_LOCKED', status: 423, holder: 'admin', rows: [id] });
    await document.setRow(id, 'mine', { session: secret, fence });
    assert.equal((await document.row(id)).text, 'mine\n');
    assert.deepEqual([(await document.locks()).locks[0].fence, (await document.presence()).locks[0].fence], [fence, fence]);
    assert.equal((await api.renewSession(session, secret)).ttl, 60_000);
    assert.ok((await api.sessions()).sessions.some((other) => other.session === session));
    await document.unlock(fence, secret);
    await document.breakLock((await document.lock({ whole: true }, { session: secret })).fence);
    await api.endSession(session);
    await document.deleteRow(id);

    assert.deepEqual((await document.ops({ from: 1 })).ops.map(({ v }) => v), [1, 2, 3]);
    assert.deepEqual((await document.names()).map(({ name, v }) => [name, v]), [['first draft', 1]]);
    await document.restore({ v: 3 });
    assert.deepEqual([await document.text(), await document.text({ name: 'first draft' })], ['mine\none\ntwo\n', 'one\ntwo\n']);
    await document.deleteName('first draft');
    await document.setMode('strict');
    assert.deepEqual([await document.names(), await document.mode()], [[], 'strict']);
  });

  test('tokens, members, links and the reads of a cluster page', async () => {
    const api = apiOf();
    const id = await cluster.createDocument('text');
    const document = api.document(COLLECTION, id);
    const { token } = await api.createToken({ sub: 'eve' });
    await document.setMember('eve', 'viewer');
    const link = await document.createLink({ role: 'viewer' });
    const { members, links } = await document.access();
    assert.deepEqual([members, links.map(({ token }) => token)], [[{ user: 'eve', role: 'viewer' }], [link.token]]);
    assert.deepEqual((await apiOf({ token }).shared()).docs.map(({ d }) => d), [id]);
    await assert.rejects(apiOf({ token: link.token }).document(COLLECTION, id).putText('no'), { code: 'ERR_FORBIDDEN', outcome: 'refused' });
    await api.revokeToken({ token });
    await assert.rejects(apiOf({ token }).me(), { code: 'ERR_UNAUTHORIZED' });

    assert.equal((await api.members()).members.length, 3);
    for (const { id, url } of cluster.nodes) assert.equal((await api.status({ endpoint: url })).id, id);
    const metrics = await api.metrics({ endpoint: cluster.nodes[0].url });
    assert.ok(metrics.rowlock_members === 3 && metrics['rowlock_writes_total{outcome="committed"}'] > 0);
  });

  test('a write whose answers are lost happens once, and an unknown outcome can be settled', async () => {
    const id = await cluster.createDocument('');
    const documentOf = (options) => apiOf(options).document(COLLECTION, id);
    await documentOf({ fetch: losingAnswers(4) }).insertRows({ text: 'once' });
    const error = await documentOf({ fetch: losingAnswers(Infinity) }).insertRows({ text: 'settled' }, { timeoutMs: 0 }).catch((error) => error);
    assert.deepEqual([error.code, error.outcome], ['ERR_OUTCOME_UNKNOWN', 'unknown']);
    await documentOf().insertRows({ text: 'settled' }, { idempotencyKey: error.idempotencyKey });
    assert.equal(await documentOf().text(), 'once\nsettled\n');
  });

  test('a limit on the rate is waited out, and does not pass for the answer to an earlier attempt', async () => {
    const id = await cluster.createDocument('');
    const limited = () => Response.json({ code: 'ERR_QUOTA_EXCEEDED', detail: '', outcome: 'refused' }, { status: 429, headers: { 'retry-after': '1' } });
    const answeredBy = (...answers) => apiOf({ discover: false, fetch: (url, init) => (answers.shift() ?? fetch)(url, init) }).document(COLLECTION, id);
    await answeredBy(limited).insertRows({ text: 'waited' });
    await assert.rejects(answeredBy(limited).insertRows({ text: 'hurried' }, { timeoutMs: 0 }), { outcome: 'refused', retryAfterMs: 1000 });
    await assert.rejects(answeredBy(losingAnswers(1), limited).insertRows({ text: 'lost' }, { timeoutMs: 0 }), { outcome: 'unknown' });
    assert.equal(await cluster.nodes[0].text(id), 'waited\nlost\n');
  });

  test('a dead member is passed over, and a write that reached nobody is refused', async () => {
    const id = await cluster.createDocument('text');
    const [node] = cluster.nodes;
    const api = apiOf({ endpoints: [node.url] });
    assert.equal((await api.discover()).length, 3);
    await node.kill();
    await api.document(COLLECTION, id).putText('changed');
    const alone = apiOf({ endpoints: [node.url] }).document(COLLECTION, id);
    await assert.rejects(alone.putText('never', {}, { timeoutMs: 0 }), { code: 'ERR_UNREACHABLE', outcome: 'refused' });
    await assert.rejects(alone.text(undefined, { signal: AbortSignal.timeout(20) }), { code: 'ERR_ABORTED' });
    await cluster.startNodes();
    assert.equal(await node.text(id), 'changed');
  });
});

test('no learnt address takes the token from TLS, or to this machine from another', async () => {
  const named = ['https://b.invalid:7700/', 'http://c.invalid', `https://${HOST}:7700`, 'https://0.0.0.0', 'https://user:password@d.invalid', 'javascript:1', 7];
  // This `fetch` answers by itself.
  const learntFrom = (endpoint) => createApi({ endpoints: [endpoint], token: 'token', fetch: async () => Response.json({ endpoints: named }) }).discover();
  assert.deepEqual(await learntFrom('https://a.invalid'), ['https://a.invalid', 'https://b.invalid:7700']);
  assert.deepEqual(await learntFrom('http://a.invalid'), ['http://a.invalid', 'https://b.invalid:7700', 'http://c.invalid']);
});

test('bad options and names are refused at once', () => {
  for (const endpoints of [[], ['host:7700'], ['ws://a.invalid']]) assert.throws(() => rowlock.connect({ endpoints, token: 'token' }), TypeError);
  assert.throws(() => rowlock.connect({ endpoints: [`http://${HOST}`], token: 'token', sessionTtlMs: 1 }), /sessionTtlMs/);
  for (const name of ['', '名'.repeat(22), 'two\nlines']) assert.throws(() => guestToken('rl_link', name), RangeError);
  assert.equal(guestToken('rl_link', '名?', 's'.repeat(16)), `rl_link.${'s'.repeat(16)}.${Buffer.from('名?').toString('base64url')}`);
  assert.equal(linkUrl('https://a.invalid:7700', 'rl_link'), 'https://a.invalid:7700/#link=rl_link');
});
