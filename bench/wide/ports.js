// The cases for the Redis and ZooKeeper ports. wide.js describes a case.
import assert from 'node:assert/strict';
import { OK } from '../../tests/redis/wire.js';
import { EPHEMERAL, requests } from '../../tests/zookeeper/wire.js';
import { times } from './inputs.js';
import { pipeline } from './interfaces.js';

const ROUNDS = 50;
const AT_ONCE = 500;
const REDIS = ['redis', 'redis+tls'];
const ZOOKEEPER = ['zookeeper', 'zookeeper+tls'];

const rounds = (call) => pipeline(ROUNDS, call, 1);

/** Sends 0 to `count - 1` in batches. */
const inBatches = (count, send) =>
  pipeline(Math.ceil(count / AT_ONCE), (batch) => send(times(Math.min(AT_ONCE, count - batch * AT_ONCE), (n) => batch * AT_ONCE + n)), 1);

async function redisLocks({ via, d, size, timed }) {
  const replies = await timed(() => pipeline(size, async (n) => [await via.call('SET', `${d}:${n}`, 'me', 'NX', 'PX', 60_000), await via.call('DEL', `${d}:${n}`)]));
  assert.deepEqual(replies, times(size, () => [OK, 1]));
}

async function redisValues({ via, d, size, timed }) {
  const value = 'v'.repeat(size);
  const found = await timed(() => rounds(async () => (await via.pipeline([['SET', d, value], ['GET', d]]))[1]));
  assert.ok(found.every((text) => text === value));
}

const amongKeys = (read) => async ({ via, d, size, timed }) => {
  const keysOf = (numbers) => numbers.map((n) => `${d}:${n}`);
  await inBatches(size, (numbers) => via.call('MSET', ...keysOf(numbers).flatMap((key) => [key, 1])));
  assert.equal(new Set(await timed(() => read(via, `${d}:*`))).size, size);
  await inBatches(size, (numbers) => via.call('DEL', ...keysOf(numbers)));
};

const redisKeys = amongKeys((redis, pattern) => redis.call('KEYS', pattern));
const redisScan = amongKeys(async (redis, pattern) => {
  const pages = [];
  do pages.push(await redis.call('SCAN', pages.at(-1)?.[0] ?? 0, 'MATCH', pattern, 'COUNT', 1000));
  while (pages.at(-1)[0] !== '0');
  return pages.flatMap(([, keys]) => keys);
});

/** `element` gives the words that add one, and `probe` a command and its reply. */
const inRedisKey = (add, element, probe) => async ({ via, d, size, timed }) => {
  await inBatches(size, (numbers) => via.call(add, d, ...numbers.flatMap(element)));
  const [[command, ...words], expected] = probe(size);
  assert.deepEqual(await timed(() => rounds(() => via.call(command, d, ...words))), times(ROUNDS, () => expected));
};

const scored = (n) => [n, `m${n}`];
const redisField = inRedisKey('HSET', (n) => [`f${n}`, n], () => [['HINCRBY', 'f0', 0], 0]);
const redisList = inRedisKey('RPUSH', String, (size) => [['LRANGE', 0, -1], times(size, String)]);
const redisRank = inRedisKey('ZADD', scored, (size) => [['ZRANK', `m${size - 1}`], size - 1]);
const redisLowest = inRedisKey('ZADD', scored, () => [['ZRANGE', 0, 0], ['m0']]);

async function redisScript({ via, d, size, timed }) {
  const script = "for _ = 1, ARGV[1] do redis.call('INCR', KEYS[1]) end return redis.call('GET', KEYS[1])";
  assert.deepEqual(await timed(() => rounds(() => via.call('EVAL', script, 1, d, size))), times(ROUNDS, (round) => `${(round + 1) * size}`));
}

async function redisChannel({ via, open, d, size, timed }) {
  const subscribers = await pipeline(size, async () => {
    const subscriber = await open('redis');
    await subscriber.call('SUBSCRIBE', d);
    return subscriber;
  }, 8);
  await timed(() => rounds(async (round) => {
    const [, ...heard] = await Promise.all([via.call('PUBLISH', d, round), ...subscribers.map((subscriber) => subscriber.next())]);
    assert.ok(heard.every(([, , message]) => message === `${round}`));
  }));
}

const assertDone = (replies) => assert.deepEqual(replies.filter(({ error, failure }) => error || failure), []);

async function makeChildren({ via, d, size }, flags) {
  assertDone([await via.create(`/${d}`), ...(await inBatches(size, (numbers) => via.multi(numbers.map((n) => requests.create(`/${d}/child-${n}`, { flags })))))]);
}

const createChildren = (trial) => trial.timed(() => makeChildren(trial));

async function listChildren(trial) {
  await makeChildren(trial);
  assert.equal((await trial.timed(() => trial.via.getChildren(`/${trial.d}`))).children.length, trial.size);
}

async function changeChild(trial) {
  const { via, d, size, timed } = trial;
  await makeChildren({ ...trial, size: size - 1 });
  assertDone((await timed(() => rounds(async () => [await via.create(`/${d}/last`), await via.delete(`/${d}/last`)]))).flat());
}

async function endEphemerals(trial) {
  await makeChildren(trial, EPHEMERAL);
  await trial.timed(() => trial.via.closeSession());
  const other = await trial.open('zookeeper');
  await other.sync();
  assert.equal((await other.exists(`/${trial.d}`)).stat.numChildren, 0);
}

/** Each child has a watch, and all go in batches. */
async function fireWatches(trial) {
  const { via, open, d, size, timed } = trial;
  const [watcher, pathOf] = [await open('zookeeper'), (n) => `/${d}/child-${n}`];
  await makeChildren(trial);
  assertDone(await pipeline(size, (n) => watcher.exists(pathOf(n), true)));
  await timed(() => inBatches(size, (numbers) => via.multi(numbers.map((n) => requests.delete(pathOf(n))))).then(() => watcher.sync()));
  assert.deepEqual(watcher.events, times(size, (n) => ({ type: 'deleted', path: pathOf(n) })));
}

async function znodeData({ via, d, size, timed }) {
  const data = 'v'.repeat(size);
  await via.create(`/${d}`);
  assert.ok((await timed(() => Promise.all([via.setData(`/${d}`, data), via.getData(`/${d}`)])))[1].data === data);
}

export const PORT_CASES = [
  ['lock and unlock', redisLocks, REDIS, 10_000, 'locks'],
  [`set and get, ${ROUNDS} times`, redisValues, REDIS, 65_536, 'bytes'],
  ['KEYS', redisKeys, ['redis'], 30_000, 'keys'],
  ['SCAN', redisScan, ['redis'], 200_000, 'keys'],
  [`a hash's field, ${ROUNDS} times`, redisField, ['redis'], 5000, 'fields', 'flat'],
  [`a whole list, ${ROUNDS} times`, redisList, ['redis'], 5000, 'elements'],
  [`the highest rank, ${ROUNDS} times`, redisRank, ['redis'], 5000, 'members'],
  [`the lowest member, ${ROUNDS} times`, redisLowest, ['redis'], 5000, 'members', 'flat'],
  [`a script, ${ROUNDS} times`, redisScript, ['redis'], 2000, 'commands'],
  [`publish, ${ROUNDS} times`, redisChannel, ['redis'], 500, 'subscribers'],
  ['create children', createChildren, ZOOKEEPER, 50_000, 'children'],
  ['list children', listChildren, ['zookeeper'], 50_000, 'children'],
  [`one more child, ${ROUNDS} times`, changeChild, ['zookeeper'], 50_000, 'children', 'flat'],
  ['end a session', endEphemerals, ['zookeeper'], 20_000, 'ephemerals'],
  ['fire watches', fireWatches, ['zookeeper'], 50_000, 'watches'],
  ['set and get a znode', znodeData, ZOOKEEPER, 1e6, 'bytes'],
];
