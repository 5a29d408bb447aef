// Leaders die, stall and lose their majority, and transactions still end fully done or fully undone.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION } from '../support/node.js';
import { Random } from '../support/random.js';
import { Rest } from '../support/rest.js';
import { until } from '../support/wait.js';
import { ended, NEVER, newName, Participant, pathOf, recordWhen, submit } from './support.js';

const FORWARD = ['action', 'prepare'];
const UNDO = ['compensate', 'abort'];

/** Keeps the table that the docs ask of a participant. Each step is `done`, `prepared` or `undone`. */
class Books {
  steps = new Map();
  violations = [];

  take({ id, step, phase, body }) {
    const key = `${id}:${step}`;
    const state = this.steps.get(key);
    const move = (to) => (this.steps.set(key, to), 200);
    if (FORWARD.includes(phase)) return state === 'undone' || JSON.parse(body).refuses ? 409 : move(state ?? (phase === 'action' ? 'done' : 'prepared'));
    if ((phase === 'commit' && state !== 'prepared' && state !== 'done') || (phase === 'abort' && state === 'done')) this.violations.push(`${phase} of ${key}, which is ${state}`);
    return move(UNDO.includes(phase) ? 'undone' : 'done');
  }
}

describeWithCluster('a coordinator under faults', {}, (cluster) => {
  const followersOf = (leader) => cluster.nodes.filter((node) => node !== leader);

  test('a leader without a majority sends no commit, and a later one may still abort', async () => {
    const participant = await Participant.allowed(cluster, { timeout: 300_000 });
    participant.answer = ({ phase }) => (phase === 'prepare' ? null : 200);
    const id = await submit(participant.admin, participant.twoPhase(1));
    await participant.hears(id, 'prepare 0');
    const leader = await cluster.leader();
    await Promise.all(followersOf(leader).map((node) => node.kill()));
    participant.answer = ({ phase }) => (phase === 'prepare' ? 409 : 200);
    for (const { response } of participant.calls) response.end();
    await until('the leader to step down', async () => (await leader.status()).role !== 'leader');
    await leader.kill();
    assert.ok(!participant.heard(id).includes('commit 0'));

    await Promise.all(followersOf(leader).map((node) => node.start()));
    assert.equal((await ended(new Rest(await cluster.leader()), id)).state, 'aborted');
    await cluster.startNodes();
    assert.equal((await ended(new Rest(leader), id)).state, 'aborted');
    assert.ok(!participant.heard(id).includes('commit 0'));
  });

  test('what a stalled leader learns too late changes nothing', async () => {
    const participant = await Participant.allowed(cluster, { timeout: 300_000 });
    participant.answer = () => null;
    const id = await submit(participant.admin, participant.saga(2));
    await participant.hears(id, 'action 0');
    const stalled = await cluster.leader();
    stalled.signal('SIGSTOP');
    try {
      const held = [...participant.calls];
      participant.answer = ({ phase }) => (phase === 'action' ? 409 : 200);
      assert.equal((await ended(new Rest(await cluster.leader(followersOf(stalled))), id)).state, 'aborted');
      for (const { response } of held) response.end();
    } finally {
      stalled.signal('SIGCONT');
    }
    await cluster.leader();
    assert.equal((await ended(new Rest(stalled), id)).state, 'aborted');
    assert.deepEqual([...new Set(participant.heard(id))], ['action 0', 'compensate 0']);
  });

  test('after a restart of all nodes, every unfinished one goes on, and so does its timeout', async () => {
    const participant = await Participant.allowed(cluster, { timeout: 300_000 });
    const { admin } = participant;
    participant.answer = () => NEVER;
    const ids = [];
    while (ids.length < 250) ids.push(...(await Promise.all(Array.from({ length: 25 }, () => submit(admin, participant.saga(1))))));
    const timed = await submit(admin, participant.twoPhase(1, { timeout: 1000 }));
    await Promise.all(cluster.nodes.map((node) => node.kill()));
    participant.answer = ({ phase }) => (phase === 'prepare' ? NEVER : 200);
    await cluster.startNodes();
    await until('all to end', async () => !(await admin.must('GET', '/v1/coordinated?limit=1')).transactions.length);
    assert.ok(ids.every((id) => participant.heard(id).includes('action 0')));
    assert.match((await ended(admin, timed)).reason, /time ran out/);
  });

  test('with lost answers, late calls and dying leaders, each ends fully done or fully undone', async () => {
    const random = new Random('coordinator');
    const participant = await Participant.allowed(cluster);
    const books = new Books();
    const late = [];
    const luck = random.fork();
    participant.answer = (call) => {
      const fate = luck.below(8);
      if (fate === 0) late.push(call);
      if (fate === 1) books.take(call);
      return fate <= 1 ? 503 : books.take(call);
    };

    const plans = new Map();
    function draw() {
      const isSaga = random.oneIn(2);
      const id = newName('t');
      const steps = Array.from({ length: random.between(1, 4) }, () => participant[isSaga ? 'sagaStep' : 'twoPhaseStep']({ refuses: random.oneIn(8) }));
      steps.splice(random.below(steps.length + 1), 0, { transaction: { do: [{ c: COLLECTION, d: id, text: 'ordered' }] } });
      plans.set(id, { pattern: isSaga ? 'saga' : 'two-phase', timeout: random.oneIn(5) ? random.between(1, 200) : 600_000, steps });
      return id;
    }
    for (let round = 0; round < 3; round++) {
      const leader = await cluster.leader();
      const rest = new Rest(random.pick(followersOf(leader)));
      const ids = Array.from({ length: 20 }, draw);
      await Promise.all(ids.map((id) => rest.must('PUT', pathOf(id), plans.get(id))));
      const victim = random.pick(ids);
      await Promise.all([leader.kill(), rest.send('POST', pathOf(victim, '/abort'))]);
      await recordWhen(rest, victim, ({ state }) => state !== 'running');
      for (const call of late.splice(0)) books.take(call);
      await cluster.startNodes();
    }

    const records = await Promise.all([...plans.keys()].map((id) => ended(participant.admin, id)));
    for (const call of late) books.take(call);
    assert.deepEqual(books.violations, []);
    for (const { id, state } of records) {
      const { steps } = plans.get(id);
      const effects = await Promise.all(
        steps.map(async ({ transaction }, i) => {
          if (!transaction) return books.steps.get(`${id}:${i}`) ?? 'undone';
          return (await participant.admin.send('GET', `/v1/docs/${COLLECTION}/${id}/text`)).status === 200 ? 'done' : 'undone';
        }),
      );
      assert.deepEqual(effects, steps.map(() => (state === 'committed' ? 'done' : 'undone')), `${id} is ${state}; SEED=${random.seed}`);
    }
    assert.deepEqual([...new Set(records.map(({ state }) => state))].sort(), ['aborted', 'committed']);
  });
});
