// Random queries on random documents, against the reference. CASES=n runs more collections.
import assert from 'node:assert/strict';

import { generateCases } from '../differential/random.js';
import { testWithCluster } from '../support/cluster.js';
import { randomQuery, randomSnapshots } from './cases.js';
import { answer } from './reference.js';
import { answerIn, askAll, store } from './support.js';

const DOCUMENTS = 90;
const QUERIES = 250;

testWithCluster('queries match and sort as the reference does', { size: 1 }, async (cluster) => {
  const socket = await cluster.socket();
  const cases = generateCases('queries', 2, (random) => ({
    snapshots: randomSnapshots(random, DOCUMENTS),
    queries: random.list(QUERIES, QUERIES, () => randomQuery(random)),
  }));
  let selective = 0;
  for (const { seed, snapshots, queries } of cases) {
    const collection = `seed-${seed}`;
    // A scan then finds some in the store, and some only in memory.
    await store(socket, collection, snapshots.filter((_, i) => i % 5));
    await cluster.allMerged();
    await store(socket, collection, snapshots.filter((_, i) => i % 5 === 0));
    const answers = (await askAll(socket, 'qf', collection, queries)).map(answerIn);
    queries.forEach((query, i) => assert.deepEqual(answers[i], answer(snapshots, query), `SEED=${seed} CASES=1: ${JSON.stringify(query)}`));
    selective += answers.filter(({ length }) => length > 0 && length < DOCUMENTS * 0.8).length;
  }
  assert.ok(selective > (cases.length * QUERIES) / 6, `only ${selective} queries told documents apart`);
});
