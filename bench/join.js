// Joins a node to a large cluster while a writer goes on, and then restarts it.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Child } from './child.js';
import { POLL_MS, allMerged, ask, heapBytes, leaderIn, wholeNumber, roster } from './scenario.js';
import { findAddresses } from './servers.js';

const MB = 1_000_000;
const DOCUMENT_ROWS = 2500;
const RESTART_LIMIT_SECONDS = 2;
const JOIN_PATIENCE = '30m';
const RESTART_PATIENCE_MS = 60_000;
const HEAP_TRIM_MS = 1500; // a node gives freed memory back once a second

const textPath = (id) => `/v1/docs/bench/${id}/text`;

// Random, so that the figures stand even if the store learns to compress.
const makeText = () => randomBytes(DOCUMENT_ROWS * 75).toString('base64').replace(/.{100}/g, '$&\n');

function command(run, ...args) {
  const environment = { ROWLOCK_URL: run.addresses.map((address) => `http://${address}`).join(), ROWLOCK_TOKEN: run.token };
  return new Child(`rowlock ${args[0]}`, run.rowlock, args, environment).output(run.interrupted);
}

// So that the memory of the filling's last merges is not put down to the join.
async function comeToRest(run) {
  await allMerged(run);
  await sleep(HEAP_TRIM_MS);
}

/** Returns one of the documents, which nothing changes afterwards. */
async function fill(run) {
  let sample;
  for (let id = 0, storeBytes = 0; storeBytes < run.size * MB; id++) {
    sample = { id, text: makeText() };
    await ask(run, run.addresses[0], 'PUT', textPath(id), sample.text).catch((error) => {
      if (error.status !== 503) throw error;
    });
    if (id % 4 === 3) storeBytes = leaderIn(await roster(run))?.store_bytes ?? 0;
    if (id % 200 === 0) console.error(`filling: ${Math.round(storeBytes / MB)} of ${run.size} MB`);
  }
  await ask(run, run.addresses[0], 'PUT', textPath(sample.id), sample.text);
  await command(run, 'status', '--wait');
  await comeToRest(run);
  return sample;
}

/** Calls each of `steps` over and over, for as long as `work` takes. */
async function meanwhile(work, ...steps) {
  let isOver = false;
  const repeat = async (step) => {
    for (; !isOver; await sleep(POLL_MS)) await step();
  };
  await Promise.all([work.finally(() => (isOver = true)), ...steps.map(repeat)]);
}

async function measureJoin(run, joiner, before) {
  const figures = { writes: 0, longest_write_ms: 0, sender_heap_bytes: 0, joiner_heap_bytes: 0 };
  const note = (name, number) => (figures[name] = Math.max(figures[name], number));
  const started = performance.now();
  async function becomeVoter() {
    while ((await roster(run)).members.length === before.members.length) await sleep(POLL_MS);
    await command(run, 'status', '--wait', '--timeout', JOIN_PATIENCE);
  }
  async function write() {
    const sent = performance.now();
    await ask(run, run.addresses[0], 'PUT', textPath('written'), `${figures.writes + 1}`);
    figures.writes++;
    note('longest_write_ms', Math.round(performance.now() - sent));
  }
  function sampleHeaps() {
    note('sender_heap_bytes', heapBytes(run.pids[before.leader - 1]));
    note('joiner_heap_bytes', heapBytes(joiner.pid));
  }
  await meanwhile(becomeVoter(), write, sampleHeaps);
  return { ...figures, join_seconds: (performance.now() - started) / 1000, elections: (await roster(run)).term - before.term };
}

async function firstRead(run, address, id) {
  for (const deadline = performance.now() + RESTART_PATIENCE_MS; ; await sleep(POLL_MS)) {
    try {
      return await ask(run, address, 'GET', textPath(id));
    } catch (error) {
      if ((error.code !== 'ECONNREFUSED' && error.status !== 503) || performance.now() > deadline) throw error;
    }
  }
}

async function measure(run) {
  const sample = await fill(run);
  const before = await roster(run);
  const { address, peerAddress } = await findAddresses();
  const token = (await command(run, 'member', 'invite')).trim();
  const args = ['serve', '--data', join(run.data, 'joiner'), '--listen', address, '--peer-address', peerAddress, ...run.nodeOptions];
  const start = () => new Child('the new node', run.rowlock, args, { ROWLOCK_JOIN: token });

  let joiner = start();
  try {
    const figures = await measureJoin(run, joiner, before);
    // Killed, so that it has a log to replay.
    process.kill(joiner.pid, 'SIGKILL');
    await joiner.stop();
    const restarted = performance.now();
    joiner = start();
    const text = await firstRead(run, address, sample.id);
    const restartSeconds = (performance.now() - restarted) / 1000;

    if (text !== sample.text || (await firstRead(run, address, 'written')) !== `${figures.writes}`) throw new Error('the new node serves the wrong text');
    await command(run, 'check', '--timeout', JOIN_PATIENCE);
    return { store_bytes: leaderIn(before).store_bytes, ...figures, restart_seconds: restartSeconds };
  } catch (error) {
    error.message += `\nThe new node's log ends:\n${joiner.log}`;
    throw error;
  } finally {
    await joiner.stop();
  }
}

function judge(figures, settings) {
  const heapLimitBytes = settings['heap-limit'] * MB;
  const megabytes = (bytes) => `${Math.round(bytes / MB)} MB`;
  const heap = (name, bytes) => ({ name, figure: megabytes(bytes), goal: `under ${megabytes(heapLimitBytes)}`, isMet: bytes < heapLimitBytes });
  return [
    { name: 'store', figure: megabytes(figures.store_bytes) },
    { name: 'join, until it votes', figure: `${figures.join_seconds.toFixed(1)} s` },
    { name: 'writes meanwhile', figure: `${figures.writes}, the longest ${figures.longest_write_ms} ms` },
    heap("leader's peak heap", figures.sender_heap_bytes),
    heap("new node's peak heap", figures.joiner_heap_bytes),
    { name: 'elections', figure: `${figures.elections}`, goal: 'none', isMet: !figures.elections },
    {
      name: 'restart, until a read',
      figure: `${figures.restart_seconds.toFixed(2)} s`,
      goal: `under ${RESTART_LIMIT_SECONDS} s`,
      isMet: figures.restart_seconds < RESTART_LIMIT_SECONDS,
    },
  ];
}

export const benchmarkJoin = {
  name: 'join',
  options: {
    size: wholeNumber("MB of each node's store, which needs five times that on disk", 2000),
    'heap-limit': wholeNumber('MB that neither side may reach', 200),
    'election-timeout': { meaning: 'as for a node', isNodeOption: true },
  },
  measure,
  judge,
};
