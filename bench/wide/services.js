// The cases about collections, locks, the services and the whole cluster. wide.js describes a case.
import assert from 'node:assert/strict';
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Exported } from '../../tests/migration/exports.js';
import { Hellos } from '../../tests/support/hellos.js';
import { cursorIn, joinCrowd } from '../presence.js';
import { until } from '../scenario.js';
import { INSERTS, prose, times } from './inputs.js';
import { EVERYWHERE, OVER_HTTP, pipeline, SOCKETS, TTL_MS } from './interfaces.js';

const ROW = 'a row to lock\n';
const KEYS = 200;
const RELEASES = 10;
const LOCKERS = ['ws', 'msgpack+tls', 'rest', 'js'];

const assertCount = (items, count) => assert.equal(items.length, count);

/** The trial's `d` names the collection. Returns the feed's cursor from before. */
export async function collection({ ws, rest, d: c, size }) {
  const { cursor } = await rest.call('GET', 'changes');
  await pipeline(size, (n) => ws.create(`task-${n}`, 'json0', { n, done: n % 2 === 1, title: `Task ${n}`, tags: ['red', 'blue'] }, c));
  return cursor;
}

async function list(trial) {
  await collection(trial);
  assertCount(await trial.timed(() => trial.via.list(trial.d)), trial.size);
}

const querying = (query, expected, action) => async (trial) => {
  await collection(trial);
  const { data } = await trial.timed(() => trial.via.query(trial.d, query, action));
  assert.deepEqual(data.map((snapshot) => snapshot.data.n), expected(times(trial.size, Number)));
};

const LATEST = { done: true, $sort: { n: -1 }, $limit: 20 };
const latest = (numbers) => numbers.filter((n) => n % 2).reverse().slice(0, LATEST.$limit);

/** Each edit moves the first result to the end. */
async function liveQuery(trial) {
  const { via, ws, d: c, size, timed } = trial;
  await collection(trial);
  const order = (await via.query(c, { $sort: { n: 1 } }, 'qs')).data.map(({ d }) => d);
  const moves = Math.min(size - 1, 20);
  await timed(() => pipeline(moves, async (n) => {
    const diff = new Promise((resolve) => (via.socket.onPush = resolve));
    await ws.socket.submit(order[n], 1, { c, op: [{ p: ['n'], na: size }] });
    assert.ok((await diff).diff.length);
  }, 1));
}

async function feed(trial) {
  const cursor = await collection(trial);
  const events = await trial.timed(() => trial.via.feed(trial.d, cursor, trial.size));
  assert.deepEqual(events.map(({ create }) => create.data.n), times(trial.size, Number));
}

async function share({ via, rest, d, size, timed }) {
  await rest.put(d, ROW);
  await timed(() => pipeline(size, (n) => via.call('PUT', `docs/bench/${d}/members/user-${n}`, { role: 'editor' }), 1));
  assertCount((await rest.call('GET', `docs/bench/${d}/access`)).members, size);
}

/** Every other row. */
async function rowsToLock({ rest, d, size }) {
  await rest.put(d, ROW.repeat(2 * size));
  return times(size, (lock) => 2 * lock * ROW.length);
}

async function lockRows(trial) {
  const indexes = await rowsToLock(trial);
  await trial.timed(() => trial.via.lockRows(trial.d, indexes));
  assert.deepEqual((await trial.rest.locks(trial.d)).map(({ index }) => index), indexes);
}

const amongLocks = (play) => async (trial) => {
  await trial.ws.lockRows(trial.d, await rowsToLock(trial));
  await play(trial);
};

const listLocks = amongLocks(async ({ via, d, size, timed }) => assertCount(await timed(() => via.locks(d)), size));
const lockedRows = amongLocks(async ({ via, d, size, timed }) => assertCount((await timed(() => via.rows(d))).filter(({ lock }) => lock), size));
const whoHolds = amongLocks(async ({ via, d, size, timed }) => assertCount((await timed(() => via.who(d))).locks, size));

const typeAmongLocks = amongLocks(async ({ via, rest, d, timed }) => {
  await timed(() => via.type(d, 1, times(KEYS, () => INSERTS['rich-text'](ROW.length + 1, '§'))));
  assert.equal((await rest.locks(d))[1].index, 2 * ROW.length + KEYS);
});

const typeStrictly = amongLocks(async ({ ws, rest, d, timed }) => {
  await ws.request('mode', { d, mode: 'strict' });
  await timed(() => ws.type(d, 1, times(KEYS, () => INSERTS['rich-text'](1, '§'))));
  assert.equal((await rest.locks(d))[0].length, ROW.length + KEYS);
});

/** All records but the first. */
async function pathsToLock({ rest, d, size }) {
  await rest.create(d, 'json0', { items: times(size + 1, () => ({ id: '' })) });
  return times(size, (lock) => ['items', lock + 1]);
}

async function lockPaths(trial) {
  const paths = await pathsToLock(trial);
  await trial.timed(() => trial.via.lockPaths(trial.d, paths));
  assertCount(await trial.rest.locks(trial.d), trial.size);
}

async function typeAmongPaths(trial) {
  const { via, ws, rest, d, timed } = trial;
  await ws.lockPaths(d, await pathsToLock(trial));
  await timed(() => via.type(d, 1, times(KEYS, () => INSERTS.json0(0, '§'))));
  assertCount((await rest.fetch(d)).items[0].id, KEYS);
}

const putAmongLocks = amongLocks(async ({ via, rest, d, size, timed }) => {
  const text = `${ROW}a changed row\n`.repeat(size);
  await timed(() => via.put(d, text));
  assert.ok((await rest.export(d, 'text')) === text);
});

/** Each release has the whole queue looked at again. */
const releaseBeforeWaiters = amongLocks(async ({ ws, rest, open, d, size, timed }) => {
  const [waiter, locks] = [await open('ws'), await rest.locks(d)];
  const awaited = locks.slice(-Math.ceil(size / 10));
  const waits = await pipeline(awaited.length, (turn) => waiter.request('lock', { d, index: awaited[turn].index, wait: TTL_MS, ttl: TTL_MS }), 1);
  assert.ok(waits.every(({ ticket }) => ticket));
  const freed = locks.slice(0, Math.min(RELEASES, size - awaited.length));
  await timed(() => pipeline(freed.length, (turn) => ws.request('unlock', { fence: freed[turn].fence }), 1));
  assertCount(await rest.locks(d), size - freed.length);
  await rest.call('DELETE', `sessions/${waits[0].session}`);
});

const endSession = amongLocks(async ({ ws, rest, d, timed }) => {
  await timed(ws.unlockAll);
  assertCount(await rest.locks(d), 0);
});

const namesOf = ({ d, size }) => times(size, (n) => `${d}.${n}`);

async function lockNames(trial) {
  await trial.timed(() => trial.via.lockNames(namesOf(trial)));
  assertCount(await trial.rest.names(`${trial.d}.`), trial.size);
}

async function listNames(trial) {
  await trial.ws.lockNames(namesOf(trial));
  assertCount(await trial.timed(() => trial.via.names(`${trial.d}.`)), trial.size);
}

async function ids({ via, size, timed }) {
  assert.equal(new Set(await timed(() => via.ids(size))).size, size);
}

const puts = (d, count, text) => ({ do: times(count, (n) => ({ c: 'bench', d: `${d}-${n}`, text })) });

async function transact({ via, rest, d, size, timed }, text = prose(10_000)) {
  const { results } = await timed(() => via.transact(puts(d, size, text)));
  assertCount(results, size);
  assert.equal(await rest.export(`${d}-${size - 1}`, 'text'), text);
}

async function prepareAndCommit({ via, rest, d, size, timed }) {
  const text = prose(size / 2);
  await timed(async () => {
    await via.call('POST', `transactions/${d}/prepare`, puts(d, 2, text));
    await via.call('POST', `transactions/${d}/commit`);
  });
  assert.equal(await rest.export(`${d}-1`, 'text'), text);
}

async function revert({ via, rest, d, size, timed }) {
  await rest.transact(puts(d, 2, 'before'));
  const { id } = await rest.transact(puts(d, 2, prose(size / 2)));
  await timed(() => via.call('POST', `transactions/${id}/revert`));
  assert.equal(await rest.export(`${d}-1`, 'text'), 'before');
}

async function publish({ via, d: c, size, timed }) {
  const message = prose(size / 20);
  assertCount((await timed(() => via.transact({ do: times(20, () => ({ c, message })) }))).results, 20);
}

async function queryCold({ via, rest, d: c, size, timed, restart, open }) {
  await rest.call('PUT', `docs/${c}/large`, { type: 'json0', data: { n: 1, lines: prose(size).split('\n') } });
  await via.close();
  await restart();
  const ws = await open('ws');
  assert.equal((await timed(() => ws.query(c, { n: 1, $count: true }))).extra, 1);
}

/** `play` gets a function that moves every cursor, and waits until a client has seen them all there. */
const inCrowd = (play) => async (trial) => {
  const { run, rest, d, size, addresses } = trial;
  const [cursor, sockets, places] = [cursorIn(d), [], new Map()];
  const note = ({ a, id, p }) => a === 'p' && p && places.set(id, p.index);
  async function moveTo(index) {
    sockets.slice(1).forEach((socket, n) => socket.send(JSON.stringify({ ...cursor, id: `cursor-${n}`, pv: index, p: { index, length: 0 } })));
    await until(run, 'the cursors', () => [...places.values()].filter((place) => place === index).length === size);
  }
  await rest.put(d, prose(1000));
  try {
    for (let n = 0; n <= size; n++) sockets.push(await joinCrowd(addresses[n % addresses.length], run.token, cursor, n ? null : note));
    await moveTo(1);
    await play(trial, moveTo);
  } finally {
    for (const socket of sockets) socket.terminate();
  }
};

const cursorsIn = ({ users }) => users.flatMap(({ clients }) => clients).flatMap(({ presence }) => presence);
const moveCursors = inCrowd(({ timed }, moveTo) => timed(() => moveTo(2)));
const who = inCrowd(async ({ via, d, size, timed }) => assertCount(cursorsIn(await timed(() => via.who(d))), size));
const typeInCrowd = inCrowd(async ({ via, d, size, timed }) => {
  await timed(() => via.type(d, 1, times(KEYS, () => INSERTS['rich-text'](0, 'x'))));
  assertCount(cursorsIn(await via.who(d)).filter(({ p }) => p.index === 1 + KEYS), size);
});

async function shakeHands({ run, size, timed }) {
  const hellos = await Hellos.connect(Number(Object.keys(run.certificates)[0].split(':')[1]), size);
  await timed(() => hellos.send()).finally(() => hellos.close());
}

/** A hundred edits to a document. */
async function importEdits({ run, via, rest, d: c, size, timed }) {
  const documents = times(Math.ceil(size / 100), (n) => new Exported(`note-${n}`).create(''));
  for (let edit = 0; edit < size; edit++) documents[edit % documents.length].edit(['x']);
  const folder = join(run.data, c);
  const write = (name, records) => writeFileSync(join(folder, name), records.map((record) => `${JSON.stringify(record)}\n`).join(''));
  mkdirSync(folder);
  write(`${c}.json`, documents.map(({ snapshot }) => snapshot));
  write(`o_${c}.json`, documents.flatMap(({ ops }) => ops));
  await timed(() => via.command(['import', 'sharedb', folder]));
  assert.equal(await rest.fetch(documents.at(-1).id, c), documents.at(-1).now.data);
}

/** These two take all that earlier cases have written too, so their growth says nothing. */
async function backUp({ run, via, rest, d, size, timed }) {
  const file = join(run.data, `${d}.backup`);
  await rest.put(d, prose(size));
  await timed(() => via.command(['backup', file]));
  assert.ok(statSync(file).size > size);
  await via.command(['check', '--backup', file]);
}

async function check({ via, rest, d, size, timed }) {
  await rest.put(d, prose(size));
  await timed(() => via.command(['check']));
}

export const SERVICE_CASES = [
  ['listing', list, OVER_HTTP, 5000, 'documents'],
  ['query for 20', querying(LATEST, latest), SOCKETS, 5000, 'documents'],
  ['query for all', querying({ $sort: { n: 1 } }, (numbers) => numbers), ['ws', 'msgpack'], 10_000, 'documents'],
  ['query of a large cold document', queryCold, ['ws'], 10e6, 'bytes'],
  ['live query for all, 20 moves', liveQuery, ['ws'], 10_000, 'documents'],
  ['feed', feed, [...EVERYWHERE, 'sse'], 5000, 'events'],
  ['share', share, ['rest', 'rest+tls'], 1000, 'members'],
  ['lock rows', lockRows, LOCKERS, 500, 'locks'],
  ['many locks, take', lockRows, ['ws'], 10_000, 'locks'],
  ['many locks, list', listLocks, OVER_HTTP, 10_000, 'locks'],
  ['many locks, read rows', lockedRows, ['rest'], 10_000, 'locks'],
  ['many locks, who is there', whoHolds, ['rest'], 10_000, 'locks'],
  [`many locks, type ${KEYS} keys`, typeAmongLocks, ['ws'], 10_000, 'locks', 'flat'],
  [`many locks, open and type ${KEYS} keys`, typeAmongLocks, ['js'], 10_000, 'locks'],
  [`many locks, type ${KEYS} keys in strict mode`, typeStrictly, ['ws'], 10_000, 'locks', 'flat'],
  ['many path locks, take', lockPaths, ['ws'], 10_000, 'locks'],
  [`many path locks, type ${KEYS} keys`, typeAmongPaths, ['ws'], 10_000, 'locks', 'flat'],
  ['many locks, PUT between them', putAmongLocks, ['rest'], 10_000, 'locks'],
  [`many locks, ${RELEASES} releases before a queue`, releaseBeforeWaiters, ['ws'], 10_000, 'locks'],
  ['many locks, end their session', endSession, ['ws'], 10_000, 'locks'],
  ['named locks, take', lockNames, LOCKERS, 500, 'locks'],
  ['named locks, list', listNames, OVER_HTTP, 5000, 'locks'],
  ['ids', ids, EVERYWHERE, 100_000, 'ids'],
  ['transaction', transact, OVER_HTTP, 100, 'steps'],
  ['large transaction', (trial) => transact({ ...trial, size: 2 }, prose(trial.size / 2)), ['rest'], 10e6, 'bytes'],
  ['large transaction, prepared and committed', prepareAndCommit, ['rest'], 10e6, 'bytes'],
  ['large transaction, reverted', revert, ['rest'], 10e6, 'bytes'],
  ['large transaction of 20 messages', publish, ['rest'], 10e6, 'bytes'],
  // Everybody hears of everybody.
  ['presence, all move', moveCursors, ['ws'], 500, 'cursors', 'square'],
  ['presence, who is there', who, ['ws', 'rest', 'js'], 500, 'cursors'],
  [`presence, type ${KEYS} keys`, typeInCrowd, ['ws'], 500, 'cursors'],
  ['handshakes at one instant', shakeHands, ['rest+tls'], 1000, 'clients'],
  ['import', importEdits, ['cli'], 50_000, 'edits'],
  ['backup', backUp, ['cli'], 10e6, 'bytes', 'unjudged'],
  ['check', check, ['cli'], 10e6, 'bytes', 'unjudged'],
];
