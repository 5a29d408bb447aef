// What each pattern calls, and when. One node, so that no election repeats a call.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { Rest, restAs } from '../support/rest.js';
import { clockToPass } from '../support/wait.js';
import { carryOut, ended, NEVER, newName, Participant, pathOf, recordWhen, states, submit } from './support.js';

const appending = (d, text, conditions) => ({ transaction: { if: conditions, do: [{ c: COLLECTION, d, v: 1, op: [{ retain: 3 }, { insert: text }] }] } });

describeWithCluster('coordinated transactions', { size: 1 }, (cluster) => {
  let node, admin;
  before(() => (admin = new Rest((node = cluster.nodes[0]))));

  /** `answers` are by the call's name; a list is for one attempt after the other. All else is 200. */
  async function scripted(answers = {}, members = { timeout: 300_000 }) {
    const participant = await Participant.allowed(cluster, members);
    participant.script = answers;
    participant.answer = ({ name }) => {
      const answer = participant.script[name];
      return answer === null ? null : ((Array.isArray(answer) ? answer.shift() : answer) ?? 200);
    };
    return participant;
  }

  const userWith = (role, grants, claims) => restAs(cluster, { sub: newName('user'), grants: { '@transactions': role, ...grants }, ...claims });

  test('a saga runs its steps in order, and tries a failed one again', async () => {
    const participant = await scripted({ 'action 1': [500, 425] });
    const { status, json } = await admin.send('PUT', pathOf('first', '?wait=40000'), participant.saga(3));
    assert.equal(status, 200);
    assert.deepEqual(json, { id: 'first', pattern: 'saga', state: 'committed', user: 'admin', time: json.time, steps: Array(3).fill({ state: 'committed' }) });
    assert.deepEqual(participant.heard('first'), ['action 0', 'action 1', 'action 1', 'action 1', 'action 2']);
    assert.deepEqual(await admin.refusal('POST', pathOf('first', '/abort')), [409, 'ERR_TRANSACTION_COMMITTED']);
  });

  test('a refusal undoes what was begun, one step after the other in reverse', async () => {
    const participant = await scripted({ 'action 3': [[409, 'sold out\n']], 'compensate 2': [409, 500] });
    const saga = participant.saga(5);
    delete saga.steps[1].compensate;
    const record = await carryOut(admin, saga);
    assert.deepEqual(states(record), ['aborted', 'aborted', 'skipped', 'aborted', 'aborted', 'pending']);
    assert.equal(record.reason, 'step 3 was refused: HTTP 409: sold out');
    assert.deepEqual(participant.heard(record.id).slice(4), ['compensate 3', 'compensate 2', 'compensate 2', 'compensate 2', 'compensate 0']);
    assert.equal(participant.calls.at(-1).path, '/undo');
    assert.deepEqual(await admin.must('POST', pathOf(record.id, '/abort')), record);
  });

  test('a saga that recovers forward tries a refused step again', async () => {
    const participant = await scripted({ 'action 1': [409, 409] });
    const record = await carryOut(admin, participant.saga(2, { recovery: 'retry' }));
    assert.deepEqual([record.state, participant.heard(record.id)], ['committed', ['action 0', 'action 1', 'action 1', 'action 1']]);
  });

  test('two phases: none commits before all are prepared, and then none waits for another', async () => {
    const participant = await scripted({ 'prepare 1': null, 'commit 0': null, 'commit 1': [409] });
    const { prepare, commit, abort } = participant.twoPhaseStep();
    const id = await submit(admin, { ...participant.twoPhase(0), steps: [participant.twoPhaseStep(), { try: prepare, confirm: commit, cancel: abort }] });
    const second = await participant.hears(id, 'prepare 1');
    const waiting = await admin.send('GET', pathOf(id, '?wait=50'));
    assert.deepEqual([waiting.status, states(waiting.json), participant.heard(id)], [202, ['running', 'prepared', 'running'], ['prepare 0', 'prepare 1']]);
    second.response.end();
    assert.deepEqual(states(await recordWhen(admin, id, (record) => record.steps[1].state === 'committed')), ['committing', 'committing', 'committed']);
    assert.deepEqual(await admin.refusal('POST', pathOf(id, '/abort')), [409, 'ERR_TRANSACTION_COMMITTED']);
    (await participant.hears(id, 'commit 0')).response.end();
    assert.equal((await ended(admin, id)).state, 'committed');
    assert.deepEqual(participant.calls.slice(2).map((call) => call.path), ['/commit', '/commit', '/commit']);
  });

  test('two phases: a refusal aborts all that were asked, and none waits for another', async () => {
    const participant = await scripted({ 'prepare 2': 409, 'abort 1': null });
    const id = await submit(admin, participant.twoPhase(4));
    const record = await recordWhen(admin, id, ({ steps }) => steps[0].state === 'aborted' && steps[2].state === 'aborted');
    assert.deepEqual(states(record), ['aborting', 'aborted', 'aborting', 'aborted', 'pending']);
    (await participant.hears(id, 'abort 1')).response.end();
    assert.equal((await ended(admin, id)).state, 'aborted');
    assert.deepEqual(participant.heard(id).slice(3).sort(), ['abort 0', 'abort 1', 'abort 2']);
  });

  test('a timeout undoes the step whose outcome is unknown, and spares a second phase', async () => {
    const participant = await scripted({ 'action 0': NEVER, 'prepare 0': NEVER });
    for (const [body, undo] of [[participant.saga(2), 'compensate 0'], [participant.twoPhase(2), 'abort 0']]) {
      const record = await carryOut(admin, { ...body, timeout: 100 });
      assert.deepEqual([states(record), record.reason], [['aborted', 'aborted', 'pending'], 'the time ran out at step 0']);
      assert.ok(participant.heard(record.id).includes(undo));
    }

    participant.script = { 'commit 0': null };
    let id;
    for (let timeout = 200; !id; timeout *= 2) {
      const record = await recordWhen(admin, await submit(admin, participant.twoPhase(1, { timeout })), ({ state }) => state !== 'running');
      // Another's timeout shows that the cluster's clock has passed this one's.
      await carryOut(admin, { ...(await scripted({ 'action 0': NEVER })).saga(1), timeout });
      if (record.state === 'committing') ({ id } = record);
    }
    (await participant.hears(id, 'commit 0')).response.end();
    assert.equal((await ended(admin, id)).state, 'committed');
  });

  test('failures show in the record, and retry ends the pause after each', async () => {
    const participant = await scripted({ 'action 0': 503 });
    const id = await submit(admin, participant.saga(1));
    // Left alone, twenty attempts would take five minutes.
    for (let attempts = 1; attempts < 20; attempts++) {
      await recordWhen(admin, id, (record) => record.steps[0].attempts >= attempts);
      await admin.must('POST', pathOf(id, '/retry'));
    }
    assert.equal((await admin.must('GET', pathOf(id))).steps[0].error, 'HTTP 503');
    const record = await admin.must('POST', pathOf(id, '/abort?wait=40000'));
    assert.deepEqual([record.state, record.reason, record.steps], ['aborted', 'aborted by admin', [{ state: 'aborted' }]]);
  });

  test("only an owner acts on another's, or resolves a step", async () => {
    const participant = await scripted({ 'action 1': NEVER, 'compensate 1': 500 });
    const [ada, bob, viewer, owner] = await Promise.all(['editor', 'editor', 'viewer', 'owner'].map((role) => userWith(role)));
    const id = await submit(ada, participant.saga(2));
    await participant.hears(id, 'action 1');
    assert.equal((await viewer.must('GET', pathOf(id))).state, 'running');
    assert.deepEqual(await viewer.refusal('PUT', pathOf('viewed'), participant.saga(1)), [403, 'ERR_FORBIDDEN']);
    assert.deepEqual(await bob.refusal('PUT', pathOf(id), participant.saga(2)), [422, 'ERR_IDEMPOTENCY_KEY_REUSED']);
    for (const verb of ['/retry', '/abort']) assert.deepEqual(await bob.refusal('POST', pathOf(id, verb)), [403, 'ERR_FORBIDDEN']);
    assert.deepEqual(await owner.refusal('POST', pathOf(id, '/resolve'), { step: 1 }), [409, 'ERR_CHANGE_REFUSED']);

    await ada.must('POST', pathOf(id, '/abort'));
    assert.deepEqual(await ada.refusal('POST', pathOf(id, '/resolve'), { step: 1 }), [403, 'ERR_FORBIDDEN']);
    for (const step of [0, 2]) assert.deepEqual(await owner.refusal('POST', pathOf(id, '/resolve'), { step }), [409, 'ERR_CHANGE_REFUSED']);
    for (let i = 0; i < 2; i++) assert.equal((await owner.must('POST', pathOf(id, '/resolve?wait=40000'), { step: 1 })).state, 'aborted');
    assert.ok(participant.heard(id).includes('compensate 0'));
  });

  test('a submission can be repeated, by its id or by an idempotency key', async () => {
    const participant = await scripted();
    const saga = participant.saga(1);
    const record = await carryOut(admin, saga);
    assert.deepEqual(await admin.must('PUT', pathOf(record.id), { steps: saga.steps, pattern: 'saga' }), record);
    assert.deepEqual(await admin.refusal('PUT', pathOf(record.id), participant.saga(2)), [422, 'ERR_IDEMPOTENCY_KEY_REUSED']);

    const post = (query) => admin.must('POST', `/v1/coordinated${query}`, saga, { 'idempotency-key': `once${query}` });
    const [first, again] = [await post('?wait=40000'), await post('?wait=40000')];
    assert.deepEqual([first.state, again], ['committed', first]);
    const drawn = await ended(admin, (await post('')).id);
    assert.deepEqual(await post(''), drawn);
    assert.equal(participant.calls.length, 3);
  });

  test('the list has the unfinished, or all, in pages', async () => {
    const participant = await scripted({ 'action 1': NEVER });
    const ids = ['list-a', 'list-a-', 'list-b', 'list-c'];
    for (const id of ids) await admin.must('PUT', pathOf(id), participant.saga(id === 'list-b' ? 1 : 2));
    await ended(admin, 'list-b');
    const listed = async (query) => (await admin.list(`/v1/coordinated?${query}`, 'transactions')).map(({ id }) => id).filter((id) => id.startsWith('list'));
    assert.deepEqual(await listed('limit=1'), ['list-a', 'list-a-', 'list-c']);
    assert.deepEqual(await listed('limit=3&all=true'), ids);
    for (const id of await listed('')) await admin.must('POST', pathOf(id, '/abort?wait=40000'));
    assert.deepEqual(await admin.must('GET', '/v1/coordinated'), { transactions: [], next: null });
  });

  test('bad input is refused, and nothing is stored or called', async () => {
    const participant = await scripted();
    const [saga, step, pair] = [participant.saga(1), participant.sagaStep(), participant.twoPhaseStep()];
    const withStep = (pattern, only) => ({ pattern, steps: [only] });
    const malformed = [
      ...[{ pattern: 'xa' }, { pattern: undefined }, { steps: [] }, { steps: {} }, { timeout: 0 }, { timeout: '5' }, { timeout: 31 * 86_400_000 }, { recovery: 'hope' }, { timeot: 5 }].map((change) => ({ ...saga, ...change })),
      { ...participant.twoPhase(1), recovery: 'retry' },
      ...[null, 'x', {}, pair, { action: 5 }, { action: step.action, compensation: step.compensate }, { transaction: 5 }, { transaction: {} }, { ...step, transaction: { do: [] } }].map((bad) => withStep('saga', bad)),
      ...[step, { ...pair, abort: undefined }, { ...pair, try: pair.prepare }].map((bad) => withStep('two-phase', bad)),
    ];
    for (const body of malformed) assert.deepEqual(await admin.refusal('PUT', pathOf('bad'), body), [400, 'ERR_MESSAGE_BADLY_FORMED'], JSON.stringify(body));
    for (const id of ['a.b', 'a%0d%0ab', 'a%00', '%C3%A9', 'x'.repeat(129), 'bad?wait=60001', 'bad?wait=-1']) {
      for (const [method, body] of [['PUT', saga], ['GET']]) assert.deepEqual(await admin.refusal(method, pathOf(id), body), [400, 'ERR_MESSAGE_BADLY_FORMED'], id);
    }
    for (const body of [participant.saga(33), withStep('saga', participant.sagaStep('x'.repeat(2 ** 20)))]) {
      assert.deepEqual(await admin.refusal('PUT', pathOf('bad'), body), [413, 'ERR_LIMIT_EXCEEDED']);
    }
    assert.deepEqual(await admin.refusal('GET', `/v1/coordinated?after=${'x'.repeat(600)}`), [413, 'ERR_LIMIT_EXCEEDED']);
    for (const [method, rest] of [['GET'], ['POST', '/retry'], ['POST', '/abort']]) assert.deepEqual(await admin.refusal(method, pathOf('bad', rest)), [404, 'ERR_NOT_FOUND']);
    assert.equal(participant.connections, 0);
    assert.equal((await carryOut(admin, participant.twoPhase(32))).state, 'committed');
  });

  test("a user's unfinished transactions are bounded, and an end makes room", async () => {
    const participant = await scripted({ 'action 0': NEVER }, { concurrency: 1, timeout: 300_000 });
    const [hoarder, other] = [await userWith('editor'), await userWith('editor')];
    const large = JSON.stringify({ pattern: 'saga', steps: [{ action: participant.url }, { action: participant.url, payload: 'x'.repeat(2 ** 20 - 500) }] });
    const ids = [];
    while (ids.length < 64) ids.push(await submit(hoarder, large));
    assert.deepEqual(await hoarder.refusal('PUT', pathOf('over'), large), [429, 'ERR_QUOTA_EXCEEDED']);
    ids.push(await submit(other, large));
    await hoarder.must('POST', pathOf(ids[0], '/abort'));
    ids.push(await submit(hoarder, large));
    for (const id of ids) await admin.must('POST', pathOf(id, '/abort'));
  });

  test('a document is locked while it is prepared, and changes only with the commit', async () => {
    const participant = await scripted({ 'prepare 1': null });
    for (const [vote, text] of [[200, 'one!\n'], [409, 'one\n']]) {
      const d = await cluster.createDocument('one\n');
      const id = await submit(admin, { ...participant.twoPhase(0), steps: [appending(d, '!'), participant.twoPhaseStep()] });
      const { response } = await participant.hears(id, 'prepare 1');
      assert.equal(await node.text(d), 'one\n');
      assert.equal((await admin.send('PUT', documentPath(d, '/text'), 'two\n')).status, 423);
      response.writeHead(vote).end();
      await ended(admin, id);
      assert.equal(await node.text(d), text);
      await node.putText(d, 'free again\n');
    }
  });

  test("a step on documents is refused by its conditions, and has only the submitter's rights", async () => {
    const participant = await scripted();
    const d = await cluster.createDocument('one\n');
    const reader = await userWith('editor', { [COLLECTION]: 'viewer' });
    for (const [body, undo] of [[participant.saga(1), 'compensate 0'], [participant.twoPhase(1), 'abort 0']]) {
      const record = await carryOut(admin, { ...body, steps: [...body.steps, appending(d, '!', [{ c: COLLECTION, d, version: 7 }])] });
      assert.match(record.reason, /^step 1 was refused: ERR_PRECONDITION_FAILED/);
      assert.equal(participant.heard(record.id).at(-1), undo);
      assert.match((await carryOut(reader, { ...body, steps: [appending(d, '!')] })).reason, /ERR_FORBIDDEN/);
    }
    assert.equal((await node.snapshot(d)).v, 1);
  });

  test("commits and compensations go on after the submitter's token has expired", async () => {
    const participant = await scripted({ 'action 1': null, 'prepare 1': null });
    const [reverted, committed] = [await cluster.createDocument('one\n'), await cluster.createDocument('one\n')];
    const bodies = [
      { pattern: 'saga', steps: [appending(reverted, '!'), participant.sagaStep()] },
      { ...participant.twoPhase(0), steps: [appending(committed, '!'), participant.twoPhaseStep()] },
    ];
    const ids = [newName('t'), newName('t')];
    let brief, answers;
    for (let seconds = 1; !answers?.every(({ status }) => status === 202); seconds *= 2) {
      brief = await userWith('editor', { [COLLECTION]: 'editor' }, { sub: 'brief', expires_in: seconds });
      answers = await Promise.all(ids.map((id, i) => brief.send('PUT', pathOf(id), bodies[i])));
    }
    const calls = [await participant.hears(ids[0], 'action 1'), await participant.hears(ids[1], 'prepare 1')];
    await node.putText(reverted, 'one!\ntwo\n');
    await clockToPass(JSON.parse(Buffer.from(brief.token.split('.')[1], 'base64url')).exp * 1000);
    assert.deepEqual(await brief.refusal('GET', pathOf(ids[0])), [401, 'ERR_UNAUTHORIZED']);

    calls[0].response.writeHead(409).end();
    calls[1].response.end();
    assert.deepEqual([(await ended(admin, ids[0])).state, (await ended(admin, ids[1])).state], ['aborted', 'committed']);
    assert.deepEqual([await node.text(reverted), await node.text(committed)], ['one\ntwo\n', 'one!\n']);
  });

  test('a revert waits for a lock on what it changes', async () => {
    const participant = await scripted({ 'action 1': null });
    const d = await cluster.createDocument('one\n');
    const id = await submit(admin, { pattern: 'saga', steps: [appending(d, '!'), participant.sagaStep()] });
    const { response } = await participant.hears(id, 'action 1');
    const { fence } = await admin.must('POST', documentPath(d, '/locks'), { index: 0, ttl: 600_000 });
    response.writeHead(409).end();
    await recordWhen(admin, id, (record) => /ERR_ROW_LOCKED/.test(record.steps[0].error));
    await admin.must('DELETE', documentPath(d, `/locks/${fence}?break=true`));
    assert.deepEqual([(await ended(admin, id)).state, await node.text(d)], ['aborted', 'one\n']);
  });
});
