import assert from 'node:assert/strict';
import { join } from 'node:path';
import { it } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { blankNode, placeOf, startFounder, succeed } from '../support/operator.js';
import { LONG_TTL_MS } from '../support/session.js';
import { until } from '../support/wait.js';
import { Teller, add, c, pathOf } from './support.js';

describeWithCluster('transactions', {}, (cluster) => {
  const teller = (index = 0) => new Teller(cluster.nodes[index]);
  const tellerWith = async (sub, grants) => new Teller(cluster.nodes[1], await cluster.nodes[0].createToken({ sub, grants }));
  const accounts = () => Promise.all([teller().create('json0', { n: 100, other: 0 }), teller().create('json0', { n: 0 })]);
  const balances = async (...ds) => (await teller(2).must('POST', '/v1/read', { documents: ds.map((d) => ({ c, d })) })).documents.map(({ data }) => data.n);
  const lock = async (d, what) => {
    const held = await teller().must('POST', pathOf(d, '/locks'), { ...what, ttl: LONG_TTL_MS });
    return { ...held, headers: { 'rowlock-session': held.secret } };
  };
  const locksOf = async (d) => (await teller().must('GET', pathOf(d, '/locks'))).locks;

  it('commits every kind of step in one entry', async () => {
    const [from, to] = await accounts();
    const [list, old, fresh] = [await teller().create('text', 'a\nb\n'), await teller().create('text', 'x'), cluster.newDocumentId()];
    const [, row] = await cluster.nodes[0].rows(list);
    const { fence, headers } = await lock(list, { row: row.id });
    const { cursor } = await teller().must('GET', '/v1/changes', undefined, { accept: 'application/json' });
    const { results, state } = await teller(1).run({
      if: [{ c, d: from, version: 1 }, { c, d: fresh, exists: false }, { fence }, { counter: 'all', value: 0 }],
      do: [add(from, -5), add(to, 5), { c, d: list, row: row.id, text: 'B' }, { c, d: old, del: true }, { c, d: fresh, create: { type: 'text', data: 'new' } },
        { counter: 'all', by: '9007199254740993' }, { unlock: fence }, { c, message: { moved: 5 }, topic: 'transfer' }],
    }, headers);
    assert.equal(state, 'committed');
    assert.deepEqual(results, [...[from, to, list, old].map((d) => ({ c, d, v: 2 })), { c, d: fresh, v: 1 }, { counter: 'all', value: '9007199254740993' }, {}, {}]);
    assert.deepEqual([await balances(from, to), await teller(2).data(list), await locksOf(list)], [[95, 5], 'a\nB\n', []]);
    const { events } = await teller(2).must('GET', `/v1/changes?after=${cursor}`, undefined, { accept: 'application/json' });
    assert.deepEqual(events.map(({ kind }) => kind), ['op', 'op', 'op', 'delete', 'create', 'message']);
    assert.equal(new Set(events.map(({ commit }) => commit)).size, 1);
  });

  it('changes nothing if any part is refused, and says which', async () => {
    const [from, to] = await accounts();
    const held = await lock(to, { path: ['n'] });
    const first = [add(from, -5), { counter: 'none' }];
    for (const [transaction, expected] of [
      [{ if: [{ c, d: from, exists: true }, { c, d: from, version: 7 }], do: first }, { code: 'ERR_PRECONDITION_FAILED', condition: 1 }],
      [{ if: [{ fence: 1 }], do: first }, { code: 'ERR_STALE_FENCE', condition: 0 }],
      [{ if: [{ counter: 'none', value: 1 }], do: first }, { code: 'ERR_PRECONDITION_FAILED', condition: 0 }],
      [{ do: [...first, add(to, 5)] }, { code: 'ERR_ROW_LOCKED', step: 2 }],
      [{ do: [...first, add('absent', 5)] }, { code: 'ERR_DOC_DOES_NOT_EXIST', step: 2 }],
      [{ do: [...first, add(to, 5, 'absent')] }, { code: 'ERR_OT_OP_NOT_APPLIED', step: 2 }],
      [{ do: [...first, { unlock: held.fence }] }, { code: 'ERR_FORBIDDEN', step: 2 }],
      [{ do: [...first, add(from, 1)] }, { code: 'ERR_MESSAGE_BADLY_FORMED', step: 2 }],
      [{ do: [...first, { counter: 'none' }] }, { code: 'ERR_MESSAGE_BADLY_FORMED', step: 2 }],
      [{ do: Array(101).fill({ c, message: 1 }) }, { code: 'ERR_LIMIT_EXCEEDED' }],
      ...[{}, { do: {} }, { iff: [{ fence: 1 }], do: first }, { do: first, timeout: 5 }, { do: [7] }, { do: [{ ...add(from, 1), version: 7 }] }, { do: [{ c, d: from, op: null }] },
        { if: [{ c, d: from, version: null }], do: first }, { if: [{ c, d: from, exists: 1 }], do: first }, { if: [{ counter: 'none' }], do: first }, { do: [{ counter: 'none', by: 0.5 }] },
      ].map((body) => [body, { code: 'ERR_MESSAGE_BADLY_FORMED' }]),
    ]) assert.deepEqual(await teller(1).refused('', transaction), expected, JSON.stringify(transaction));
    assert.deepEqual(await teller().refused('', { do: [{ unlock: held.fence }, { unlock: held.fence }] }, held.headers), { code: 'ERR_MESSAGE_BADLY_FORMED', step: 1 });
    assert.deepEqual([await balances(from, to), await teller().counter('none')], [[100, 0], '0']);
  });

  it('checks the right for each part', async () => {
    const [from] = await accounts();
    const user = await tellerWith('ada', { mine: 'editor', [c]: 'viewer' });
    const own = { c: 'mine', d: 'a', text: 'x' };
    for (const step of [add(from, 1), { counter: 'n' }, { c, message: 1 }]) assert.deepEqual(await user.refused('', { do: [own, step] }), { code: 'ERR_FORBIDDEN', step: 1 });
    for (const condition of [{ c: 'secret', d: 'a', exists: false }, { counter: 'n', value: 0 }]) {
      assert.deepEqual(await user.refused('', { if: [condition], do: [own] }), { code: 'ERR_FORBIDDEN', condition: 0 });
    }
    for (const body of [{ documents: [{ c, d: from }, { c: 'secret', d: 'a' }] }, { counters: ['n'] }]) assert.deepEqual(await user.refusal('POST', '/v1/read', body), [403, 'ERR_FORBIDDEN']);

    const { id } = await teller().run({ do: [add(from, 1)] });
    assert.deepEqual([await user.refusal('GET', `/v1/transactions/${id}`), await user.refused(`/${id}/revert`)], [[404, 'ERR_NOT_FOUND'], { code: 'ERR_NOT_FOUND' }]);
    assert.equal((await user.say((await user.run({ do: [own] })).id, 'revert')).state, 'reverted');
    const prepared = await teller().prepare({ do: [add(from, 1)] });
    for (const verb of ['commit', 'abort']) assert.deepEqual(await (await tellerWith('bo', { '@transactions': 'editor', [c]: 'editor' })).refused(`/${prepared}/${verb}`), { code: 'ERR_FORBIDDEN' });
    await (await tellerWith('cy', { '@transactions': 'owner' })).say(prepared, 'abort');
  });

  it('transforms ops from far behind, over several turns, and applies a retry once', async () => {
    const ds = await Promise.all([0, 1, 2].map(() => teller().create('text', 'end')));
    const filler = 'x'.repeat(3_000_000);
    for (const d of ds) await teller().must('POST', pathOf(d, '/ops'), { op: [filler] });
    const transaction = { do: ds.map((d) => ({ c, d, v: 1, op: [3, '!'] })) };
    const answer = await teller(1).run(transaction, { 'idempotency-key': 'once' });
    assert.deepEqual(await teller(2).run(transaction, { 'idempotency-key': 'once' }), answer);
    const { documents } = await teller().must('POST', '/v1/read', { documents: [...ds, 'absent'].map((d) => ({ c, d })) });
    assert.deepEqual(documents.map(({ v, data }) => [v, data?.replace(filler, '')]), [...ds.map(() => [3, 'end!']), [0, undefined]]);
  });

  it('hands a freed lock to its waiter, where the edit has moved it', async () => {
    const d = await teller().create('text', 'a\nb\n');
    const { fence, headers } = await lock(d, { whole: true });
    const { secret } = await teller().must('POST', '/v1/sessions', { ttl: LONG_TTL_MS });
    const waiting = teller().must('POST', pathOf(d, '/locks'), { index: 2, wait: LONG_TTL_MS }, { 'rowlock-session': secret });
    await until('the wait', async () => (await teller().list('/v1/sessions', 'sessions')).some(({ locks }) => locks.some((each) => each.d === d && !each.held)));
    await teller().run({ do: [{ c, d, op: ['first\n'] }, { unlock: fence }] }, headers);
    assert.deepEqual((await waiting).range, { v: 2, index: 8, length: 2 });
  });

  it('keeps what is prepared from everyone, and nothing else', async () => {
    const [from] = await accounts();
    const [fresh, doomed] = [cluster.newDocumentId(), await teller().create('text', 'x')];
    const id = await teller().prepare({ do: [add(from, -5), { counter: 'held', by: 2 }, { c, d: fresh, text: 'mine' }, { c, d: doomed, del: true }] });
    const [{ fence, session }] = await locksOf(from);
    for (const [code, ...request] of [
      ['ERR_ROW_LOCKED', 'POST', pathOf(from, '/ops'), { op: add(from, 1).op }],
      ['ERR_ROW_LOCKED', 'POST', pathOf(doomed, '/ops'), { op: ['y'] }],
      ['ERR_ROW_LOCKED', 'DELETE', pathOf(from)],
      ['ERR_ROW_LOCKED', 'POST', '/v1/transactions/rival/prepare', { do: [add(from, 1)] }],
      ['ERR_LOCKED', 'POST', pathOf(from, '/purge')],
      ['ERR_LOCKED', 'DELETE', pathOf(from, `/locks/${fence}?break=true`)],
      ['ERR_LOCKED', 'DELETE', `/v1/sessions/${session}`],
      ['ERR_LOCKED', 'PUT', pathOf(fresh), { text: 'theirs' }],
      ['ERR_LOCKED', 'POST', '/v1/counters/held'],
      ['ERR_LOCKED', 'PUT', '/v1/counters/held', { value: 1 }],
      ['ERR_LOCKED', 'POST', '/v1/transactions', { do: [{ counter: 'held' }] }],
    ]) assert.deepEqual(await teller(1).refusal(...request), [423, code], request[1]);
    await teller().must('POST', pathOf(from, '/ops'), { op: add(from, 1, 'other').op });
    await teller().must('PUT', pathOf(from, '/mode'), { mode: 'strict' });
    assert.deepEqual((await teller(2).list('/v1/transactions?limit=1', 'transactions')).map((each) => each.id), [id]);

    await cluster.allMerged();
    await cluster.replaceLeader();
    await teller(2).say(id, 'commit');
    assert.deepEqual([await teller().data(from), await teller().counter('held'), await cluster.nodes[0].text(fresh)], [{ n: 95, other: 1 }, '2', 'mine']);
    assert.deepEqual([await locksOf(from), await teller().list('/v1/transactions', 'transactions')], [[], []]);
    await teller().must('POST', '/v1/counters/held');
  });

  it('keeps its locks when its user loses the document', async () => {
    const [from] = await accounts();
    await teller().must('PUT', pathOf(from, '/members/mia'), { role: 'editor' });
    const member = await tellerWith('mia', { '@transactions': 'editor' });
    const id = await member.prepare({ do: [add(from, -5)] });
    await teller().must('DELETE', pathOf(from, '/members/mia'));
    assert.deepEqual(await teller().refusal('DELETE', pathOf(from)), [423, 'ERR_ROW_LOCKED']);
    await member.say(id, 'commit');
    assert.deepEqual(await balances(from), [95]);
  });

  it('commits an op that changes nothing, and so holds nothing, whatever becomes of its document', async () => {
    const ds = await Promise.all([0, 1, 2].map(() => teller().create('text', 'x')));
    const id = await teller().prepare({ do: ds.map((d) => ({ c, d, op: [] })) });
    for (const d of ds.slice(1)) await teller().must('DELETE', pathOf(d));
    await teller().must('PUT', pathOf(ds[2]), { type: 'json0', data: {} });
    assert.deepEqual((await teller().say(id, 'commit')).results.map(({ v }) => v), [2, 2, 3]);
  });

  it('refuses what would hold up every node, or every reader of the feed', async () => {
    const ds = await accounts();
    const many = (d, count) => ({ c, d, op: Array(count).fill(add(d, 1).op[0]) });
    assert.deepEqual(await teller().refused('/long/prepare', { do: [many(ds[0], 1000), many(ds[1], 1001)] }), { code: 'ERR_LIMIT_EXCEEDED', step: 1 });
    await teller().say(await teller().prepare({ do: ds.map((d) => many(d, 1000)) }), 'commit');
    assert.deepEqual(await balances(...ds), [1100, 1000]);
    assert.deepEqual(await teller().refused('', { do: [{ c, message: 'x'.repeat(2 ** 20) }] }), { code: 'ERR_LIMIT_EXCEEDED' });
  });

  it('takes two ops that are small but much work, and blames a third', async () => {
    const ds = await Promise.all([0, 1, 2].map(() => teller().create('json0', [{ ops: [{ insert: 'x'.repeat(2 ** 20) }] }])));
    const op = Array.from({ length: 12 }, (_, n) => ({ p: [0], t: 'rich-text', o: { ops: [{ retain: n + 1 }, { insert: 'y' }] } }));
    const steps = ds.map((d) => ({ c, d, op }));
    assert.deepEqual(await teller().refused('', { do: steps }), { code: 'ERR_LIMIT_EXCEEDED', step: 2 });
    assert.deepEqual((await teller().run({ do: steps.slice(1) })).results.map(({ v }) => v), [2, 2]);
  });

  it('leaves out no step of a large one for being far behind', async () => {
    const d = await teller().create('json0', { n: 0, pad: '' });
    for (let i = 0; i < 10; i++) await teller().run({ do: [{ c, d, op: [{ p: ['pad'], od: null, oi: String(i).repeat(900_000) }] }] });
    const steps = [{ c, d: cluster.newDocumentId(), text: 'x'.repeat(300_000) }, { ...add(d, 5), v: 1 }];
    assert.deepEqual((await teller().run({ do: steps })).results.map(({ v }) => v), [1, 12]);
    assert.deepEqual(await balances(d), [5]);
  });

  it('blames the first step that a large one is refused for', async () => {
    const [d, other] = await accounts();
    const large = { c, d: cluster.newDocumentId(), text: 'x'.repeat(300_000) };
    const steps = [large, add(d, 1, 'absent'), { c, d: other, text: 'no rows' }, { counter: 'n' }, { counter: 'n' }];
    assert.equal((await teller().refused('', { do: steps })).step, 1);
    assert.equal((await teller().send('GET', pathOf(large.d))).status, 404);
  });

  it('ends a page of those in doubt early if they are large', async () => {
    const ids = ['large-1', 'large-2'];
    for (const id of ids) await teller().say(id, 'prepare', { do: [{ c, d: cluster.newDocumentId(), text: 'x'.repeat(2 ** 20) }] });
    const { transactions, next } = await teller().must('GET', '/v1/transactions');
    assert.deepEqual([transactions.length, next], [1, ids[0]]);
    assert.deepEqual((await teller().list('/v1/transactions', 'transactions')).map(({ id }) => id), ids);
    for (const id of ids) await teller().say(id, 'abort');
  });

  it('answers every verb the same when it is repeated, in every state', async () => {
    const [from] = await accounts();
    const steps = { do: [add(from, -1)] };
    const answers = async (id, ...calls) => {
      const all = [];
      for (const [verb, body] of calls) {
        const [first, second] = [await teller(1).send('POST', `/v1/transactions/${id}/${verb}`, body), await teller(2).send('POST', `/v1/transactions/${id}/${verb}`, body)];
        assert.deepEqual(second.json, first.json);
        all.push(first.json.state ?? first.json.code);
      }
      return all;
    };
    const [prepare, commit, atOnce, abort, revert] = [['prepare', steps], ['commit'], ['commit', steps], ['abort'], ['revert']];
    const [ABORTED, COMMITTED] = ['ERR_TRANSACTION_ABORTED', 'ERR_TRANSACTION_COMMITTED'];
    assert.deepEqual(await answers('a', commit, prepare, revert, ['prepare', { do: [] }], commit, prepare, abort), ['ERR_NOT_FOUND', 'prepared', 'ERR_CHANGE_REFUSED', 'ERR_IDEMPOTENCY_KEY_REUSED', 'committed', 'committed', COMMITTED]);
    assert.deepEqual(await answers('b', prepare, abort, commit, prepare, revert), ['prepared', 'aborted', ABORTED, ABORTED, ABORTED]);
    assert.deepEqual(await answers('c', abort, prepare, atOnce), ['aborted', ABORTED, ABORTED]);
    assert.deepEqual(await answers('d', atOnce, revert, atOnce, abort), ['committed', 'reverted', 'reverted', COMMITTED]);
    assert.deepEqual(await answers('e', prepare, atOnce), ['prepared', 'committed']);
    assert.deepEqual(await balances(from), [98]);

    // A vote against stands, even once its cause is gone.
    const { fence, headers } = await lock(from, { whole: true });
    assert.deepEqual(await answers('f', prepare), ['ERR_ROW_LOCKED']);
    await teller().must('DELETE', pathOf(from, `/locks/${fence}`), undefined, headers);
    assert.deepEqual(await answers('f', prepare, commit, abort), ['ERR_ROW_LOCKED', ABORTED, 'aborted']);
  });

  it('takes over a lock that it would free', async () => {
    const [from] = await accounts();
    const { fence, headers } = await lock(from, { whole: true });
    assert.deepEqual(await teller().refused('/own/prepare', { do: [add(from, 1)] }, headers), { code: 'ERR_ROW_LOCKED', step: 0 });
    await teller().say(await teller().prepare({ if: [{ fence }], do: [add(from, 1), { unlock: fence }] }, headers), 'commit');
    assert.deepEqual([await balances(from), await locksOf(from)], [[101], []]);
  });

  it('aborts by itself only with a timeout', async () => {
    const [from, to] = await accounts();
    const [patient, hasty] = [await teller().prepare({ do: [add(to, 1)] }), await teller().prepare({ do: [add(from, 1)], timeout: 200 })];
    await until('the timeout', async () => (await locksOf(from)).length === 0);
    assert.match((await teller().must('GET', `/v1/transactions/${hasty}`)).reason, /timeout/);
    assert.deepEqual(await teller().refused(`/${hasty}/commit`), { code: 'ERR_TRANSACTION_ABORTED' });
    await teller().say(patient, 'commit');
    assert.deepEqual(await balances(from, to), [100, 1]);
  });

  it('reverts over what has happened since, or not at all', async () => {
    const [from] = await accounts();
    const [list, old, fresh] = [await teller().create('text', 'a\nb\nc\n'), await teller().create('text', 'x'), cluster.newDocumentId()];
    const { id } = await teller().run({ do: [add(from, -5), { c, d: list, op: [2, { d: 2 }, 'B\n'] }, { c, d: old, del: true }, { c, d: fresh, text: 'new' }, { counter: 'back', by: 3 }] });
    await teller().run({ do: [add(from, -20), { c, d: list, op: ['first\n'] }, { counter: 'back', by: 10 }] });
    const { fence, headers } = await lock(list, { whole: true });
    assert.deepEqual(await teller(1).refused(`/${id}/revert`), { code: 'ERR_ROW_LOCKED', step: 1 });
    assert.deepEqual(await balances(from), [75]);
    await teller().must('DELETE', pathOf(list, `/locks/${fence}`), undefined, headers);
    await Promise.all([teller(1).say(id, 'revert'), teller(2).say(id, 'revert')]);
    assert.deepEqual([await balances(from), await teller().data(list), await teller().data(old), await teller().counter('back')], [[80], 'first\na\nb\nc\n', 'x', '10']);
    assert.deepEqual(await teller().refusal('GET', pathOf(fresh)), [404, 'ERR_DOC_DOES_NOT_EXIST']);
    assert.deepEqual(await teller().refusal('POST', pathOf(list, '/revert'), { v: 99 }), [404, 'ERR_NOT_FOUND']);
    await teller().must('POST', pathOf(list, '/purge'));
    assert.deepEqual(await teller().refusal('POST', pathOf(list, '/revert'), { v: 1 }), [410, 'ERR_HISTORY_TRIMMED']);
  });

  it('is still in doubt after a restore', async () => {
    const [from] = await accounts();
    const id = await teller().prepare({ do: [add(from, -5)] });
    const backup = join(cluster.directory, 'backup');
    await succeed(cluster, ['backup', backup]);
    const node = blankNode(cluster);
    await succeed(cluster, ['restore', backup, ...placeOf(cluster, node), '--counter-jump', '1000']);
    const restored = new Teller(await startFounder(cluster, node));
    assert.deepEqual(await restored.refusal('DELETE', pathOf(from)), [423, 'ERR_ROW_LOCKED']);
    await restored.say(id, 'commit');
    assert.equal((await restored.data(from)).n, 95);
  });
});
