// Stock clients' live queries on a real cluster, against the reference and a fresh fetch.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';

import { generateCases } from '../differential/random.js';
import { call } from '../support/client.js';
import { testWithCluster } from '../support/cluster.js';
import { COLLECTION } from '../support/node.js';
import { until } from '../support/wait.js';
import { JSON0 } from './cases.js';
import { answer } from './reference.js';
import { ask, fetchAnswer, store } from './support.js';

// More than a window keeps in reserve, so that emptying its head calls for a new scan.
const DOCUMENTS = 160;
const EDITS_PER_WRITER = 40;

const QUERIES = [
  { group: 1 },
  { $sort: { rank: 1 }, $limit: 5 },
  { group: { $ne: 0 }, $sort: { group: -1, rank: 1 }, $skip: 3, $limit: 8 },
  { tags: { $in: [1, 2] }, $sort: { tags: -1 } },
  { $or: [{ group: 2 }, { rank: { $lt: 20 } }], $limit: 6 },
  { _id: { $in: ['d1', 'd2', 'd3', 'd170'] }, $sort: { rank: -1 } },
  { $sort: { _v: -1 }, $limit: 4 },
  { group: { $lte: 1 }, $count: true },
];

const newData = (random) => ({ group: random.below(4), rank: random.below(100), tags: random.list(0, 2, () => random.below(6)), note: '' });

function randomOp(random, { rank, group, tags }) {
  return random.pick([
    { p: ['rank'], na: random.below(100) - rank },
    { p: ['group'], od: group, oi: random.below(4) },
    tags.length ? { p: ['tags', 0], ld: tags[0] } : { p: ['tags', 0], li: random.below(6) },
    { p: ['note', 0], si: 'x' },
  ]);
}

/** Each writer has documents of its own, so none of its edits is refused. */
async function write(client, random, ids) {
  const pending = [];
  for (let i = 0; i < EDITS_PER_WRITER; i++) {
    const doc = client.get(random.pick(random.oneIn(2) ? ids.slice(0, 3) : ids));
    if (doc.version === null && !doc.type) await call(doc, 'fetch');
    if (!doc.type) pending.push(call(doc, 'create', newData(random)));
    else if (random.oneIn(10)) pending.push(call(doc, 'del'));
    else pending.push(call(doc, 'submitOp', randomOp(random, doc.data)));
    if (random.oneIn(3)) await Promise.all(pending);
  }
  await Promise.all(pending);
}

function watch(client, source) {
  const query = client.connection.createSubscribeQuery(COLLECTION, source);
  return query.on('error', (error) => client.errors.push(error));
}

async function assertConverged(socket, queries, context) {
  const snapshots = (await ask(socket, 'qf', COLLECTION, {})).data.map(({ d, ...rest }) => ({ id: d, ...rest }));
  const byId = new Map(snapshots.map((snapshot) => [snapshot.id, snapshot]));
  for (const query of queries) {
    const ids = answer(snapshots, query.query);
    assert.deepEqual(await fetchAnswer(socket, COLLECTION, query.query), ids);
    const expected = query.query.$count ? ids : ids.map((id) => byId.get(id));
    const held = () => query.extra ?? query.results?.map(({ id, version, type, data }) => ({ id, v: version, type: type?.uri, data }));
    await until('a query to converge', () => isDeepStrictEqual(held(), expected)).catch(() => {
      assert.deepEqual(held(), expected, `${context}: ${JSON.stringify(query.query)} has ${JSON.stringify(held())}`);
    });
  }
  return snapshots;
}

/** What is fetched in the midst of edits must match and be in order all the same. */
async function fetchMeanwhile(socket, random) {
  for (let i = 0; i < 10; i++) {
    const source = random.pick(QUERIES);
    const { data } = await ask(socket, 'qf', COLLECTION, source);
    assert.deepEqual(data.map(({ d }) => d), source.$count ? [] : answer(data.map(({ d, ...rest }) => ({ id: d, ...rest })), { ...source, $skip: 0 }));
  }
}

async function dropAndReturn(client, meanwhile) {
  await client.goOffline();
  await meanwhile;
  await client.goOnline();
}

async function play(cluster, { seed, random }, clients, queries) {
  const writeAll = () => Promise.all(clients.map((client, i) => {
    const ids = Array.from({ length: DOCUMENTS + 20 }, (_, n) => `d${n}`).filter((_, n) => n % clients.length === i);
    return write(client, random, ids);
  }));
  const check = async (phase) => assertConverged(await cluster.socket(), queries, `SEED=${seed}, ${phase}`);

  await Promise.all([writeAll(), fetchMeanwhile(await cluster.socket({ node: await cluster.leader() }), random)]);
  await check('after edits');

  const away = cluster.client({ first: random.below(3) });
  const awayQueries = QUERIES.map((source) => watch(away, source));
  await until('the queries to be ready', () => awayQueries.every(({ ready }) => ready));
  await dropAndReturn(away, writeAll());
  await Promise.all([writeAll(), dropAndReturn(random.pick(clients)), dropAndReturn(away)]);
  await assertConverged(await cluster.socket(), awayQueries, `SEED=${seed}, after an absence`);
  await check('after reconnects');

  await Promise.all([writeAll().then(writeAll), cluster.replaceLeader()]);
  await cluster.leader();
  await assertConverged(await cluster.socket(), awayQueries, `SEED=${seed}, after a failover`);
  const snapshots = await check('after a failover');
  assert.deepEqual(away.errors, []);
  away.close();

  const head = answer(snapshots, { $sort: { rank: 1 }, $limit: 100 });
  await Promise.all(head.map(async (id) => {
    const doc = clients[id.slice(1) % clients.length].get(id);
    await call(doc, 'fetch');
    await call(doc, 'submitOp', { p: ['rank'], na: 100 });
  }));
  await check('after the head of a window has gone');
}

testWithCluster('live queries converge through edits, reconnects and a failover', {}, async (cluster) => {
  const rounds = generateCases('live queries', 1, (random) => ({ random }));
  const snapshots = Array.from({ length: DOCUMENTS }, (_, n) => ({ id: `d${n}`, type: JSON0, data: newData(rounds[0].random) }));
  await store(await cluster.socket(), COLLECTION, snapshots);
  const clients = cluster.nodes.map((_, first) => cluster.client({ first }));
  const queries = clients.flatMap((client) => QUERIES.map((source) => watch(client, source)));
  for (const round of rounds) await play(cluster, round, clients, queries);
  assert.deepEqual(clients.flatMap(({ errors }) => errors), []);
});
