// examples/postgresql: a row in a real PostgreSQL and a document, with the leader killed at each phase.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { startDatabase } from '../../examples/postgresql/database.js';
import { answer, SCHEMA } from '../../examples/postgresql/participant.js';
import { describeWithCluster } from '../support/cluster.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { run } from '../support/program.js';
import { Rest } from '../support/rest.js';
import { ended, NEVER, newName, Participant, pathOf, submit } from './support.js';

describeWithCluster('PostgreSQL and a document', {}, (cluster) => {
  let database, participant;
  const pass = ({ headers, body }) => answer(database.pool, participant.secret, headers, body);

  before(async () => {
    database = await startDatabase();
    await database.pool.query(SCHEMA);
  });
  after(() => database.stop());

  const count = async (query, ...values) => (await database.pool.query(query, values)).rowCount;

  /** The document is step 0 and PostgreSQL step 1. Step 2 does nothing but vote. */
  async function placeOrder(id, answers) {
    participant = await Participant.allowed(cluster, { timeout: 300_000 });
    participant.answer = answers;
    const steps = [{ transaction: { do: [{ c: COLLECTION, d: id, text: 'a lamp' }] } }, participant.twoPhaseStep({ id, item: 'lamp', quantity: 1 }), participant.twoPhaseStep()];
    await participant.admin.must('PUT', pathOf(id), { ...participant.twoPhase(0), steps });
  }

  async function assertOutcome(id, state) {
    const { admin } = participant;
    const isDone = state === 'committed';
    assert.equal((await ended(admin, id)).state, state);
    assert.equal(await count('SELECT FROM orders WHERE id = $1', id), Number(isDone));
    assert.equal(await count('SELECT FROM pg_prepared_xacts'), 0);
    const document = await admin.send('GET', documentPath(id, '/text'));
    assert.deepEqual([document.status, isDone && document.text.trim()], isDone ? [200, 'a lamp'] : [404, false]);
    assert.ok((await admin.send('PUT', documentPath(id, '/text'), 'it is not locked')).status < 300);
  }

  // The leader dies while it waits for the answer to `at`. `reaches` says whether PostgreSQL has had that call.
  const CRASHES = [
    { when: 'during prepare', at: 'prepare 1', reaches: true, vote: 200, prepared: 1 },
    { when: 'during a prepare that arrives after the abort', at: 'prepare 1', reaches: false, isAborted: true, prepared: 0 },
    { when: 'between prepare and a decision to commit', at: 'prepare 2', vote: 200, prepared: 1 },
    { when: 'between prepare and a decision to abort', at: 'prepare 2', vote: 409, prepared: 1 },
    { when: 'during commit, before PostgreSQL has it', at: 'commit 1', reaches: false, vote: 200, prepared: 1 },
    { when: 'during commit, after PostgreSQL has it', at: 'commit 1', reaches: true, vote: 200, prepared: 0 },
    { when: 'during abort, before PostgreSQL has it', at: 'abort 1', reaches: false, vote: 409, prepared: 1 },
    { when: 'during abort, after PostgreSQL has it', at: 'abort 1', reaches: true, vote: 409, prepared: 0 },
  ];

  for (const { when, at, reaches, vote, isAborted, prepared } of CRASHES) {
    test(`the leader is killed ${when}`, async () => {
      const id = newName('order');
      let isHolding = true;
      await placeOrder(id, (call) => {
        if (call.name === at && isHolding) return NEVER;
        return call.step === 1 ? pass(call) : call.phase === 'prepare' ? vote : 200;
      });
      const held = await participant.hears(id, at);
      if (reaches) assert.deepEqual(await pass(held), [200]);
      assert.equal(await count('SELECT FROM pg_prepared_xacts'), prepared);

      const leader = await cluster.leader();
      isHolding = Boolean(isAborted);
      await leader.kill();
      const survivor = new Rest(cluster.startedNodes[0]);
      if (isAborted) await survivor.must('POST', pathOf(id, '/abort'));
      await ended(survivor, id);
      await cluster.startNodes();

      // Whatever was sent can come again, in any order.
      const calls = participant.calls.filter((call) => call.step === 1).reverse();
      const statuses = await Promise.all(calls.map(async (call) => (await pass(call))[0]));
      assert.deepEqual(statuses, calls.map(({ phase }) => (phase === 'prepare' && vote !== 200 ? 409 : 200)));
      await assertOutcome(id, vote === 200 ? 'committed' : 'aborted');
    });
  }

  test('the participant takes no call that is not signed as it came', async () => {
    participant = await Participant.allowed(cluster);
    const id = await submit(participant.admin, participant.twoPhase(1));
    const { headers, body } = await participant.hears(id, 'commit 0');
    const forgeries = [{ headers, body: '{}' }, { headers: { ...headers, 'webhook-id': `${id}:0:abort` }, body }, { headers: {}, body }];
    for (const forged of forgeries) assert.equal((await pass(forged))[0], 401);
    assert.deepEqual(await pass({ headers, body }), [500, 'it is not prepared']);
  });

  test('the example commits one order, and leaves nothing of the other', async () => {
    const { status, stdout, stderr } = await run(process.execPath, ['examples/postgresql/order.js'], cluster.environment);
    assert.equal(status, 0, stderr);
    assert.match(stdout, /^2 lamps: committed\n +row: +\{ item: 'lamps', quantity: 2 \}\n +document: 2 lamps\n+0 chairs: aborted \(.*check constraint.*\)\n +row: +null\n +document: null\n$/);
  });
});
