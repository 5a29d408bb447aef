// Types a long history into one document, reads its past versions, and merges an edit from long ago.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { Random } from '../tests/support/random.js';
import { allMerged, leaderIn, choice, wholeNumber, quantile, roster } from './scenario.js';
import { Socket } from './socket.js';

/** How each type holds a text, and inserts into it. */
const TYPES = {
  'rich-text': { data: [], textOf: ({ ops }) => ops[0]?.insert ?? '', insert: (at, insert) => (at ? [{ retain: at }, { insert }] : [{ insert }]) },
  text: { data: '', textOf: (text) => text, insert: (at, text) => (at ? [at, text] : [text]) },
  json0: { data: { title: 'A title', body: '' }, textOf: ({ body }) => body, insert: (at, si) => [{ p: ['body', at], si }] },
};

const ID = 'long';
const LETTERS = Buffer.from('etaoin shrdlu cmfwyp vbgkqj etaoin shrdlu etaoi xz.,\n');
const LATE_MARK = '#';
const IN_FLIGHT = 200;
const VERSIONS_READ = 300;
const LATE_EDITS = 10;
const QUIET_MS = 2000;
const GOALS = { readMs: 50, keystrokeBytes: 40, latencyRiseMs: 20 };

async function storeBytes(run) {
  await allMerged(run);
  return leaderIn(await roster(run)).store_bytes;
}

/** Types at random places. Returns the places, the final text, and the texts of some versions. */
async function type(run, socket, random) {
  const sampled = new Set(Array.from({ length: VERSIONS_READ }, () => random.between(1, run.keystrokes)));
  const [text, places, texts, inFlight] = [Buffer.alloc(run.keystrokes), [], new Map(), []];
  for (let length = 0; length < run.keystrokes; length++) {
    if (sampled.has(length + 1)) texts.set(length + 1, text.toString('latin1', 0, length));
    const at = (places[length] = random.below(length + 1));
    text.copyWithin(at + 1, at, length)[at] = random.pick(LETTERS);
    inFlight.push(socket.submit(ID, length + 1, { op: TYPES[run.type].insert(at, String.fromCharCode(text[at])) }));
    if (inFlight.length < IN_FLIGHT) continue;
    run.interrupted.throwIfAborted();
    await Promise.all(inFlight.splice(0));
  }
  await Promise.all(inFlight);
  return { places, texts, text: text.toString('latin1') };
}

async function readVersions(run, sockets, texts) {
  const times = [];
  for (const [v, expected] of texts) {
    const { data, ms } = await sockets[times.length % sockets.length].ask('nf', ID, { id: 1, v });
    if (TYPES[run.type].textOf(data) !== expected) throw new Error(`version ${v} reads wrongly`);
    times.push(ms);
  }
  return { read_p50_ms: quantile(times, 0.5), read_slowest_ms: quantile(times, 1) };
}

/** Each gets all the ops that it missed, and then its ack. */
async function submitLateEdits(run, socket, { places, text }) {
  const base = run.keystrokes - Math.floor(run.keystrokes / 10);
  const at = Math.floor(base / 2);
  let missed = 0;
  socket.onOp = () => missed++;
  const times = [];
  while (times.length < LATE_EDITS) times.push((await socket.submit(ID, base + 1, { op: TYPES[run.type].insert(at, LATE_MARK) })).ms);

  // At a tie, only rich text puts the edit that came first in front.
  const pushes = run.type === 'rich-text' ? (place, mark) => place <= mark : (place, mark) => place < mark;
  const end = places.slice(base).reduce((mark, place) => mark + pushes(place, mark), at);
  const merged = TYPES[run.type].textOf((await socket.ask('f', ID)).data.data);
  if (merged !== text.slice(0, end) + LATE_MARK.repeat(LATE_EDITS) + text.slice(end)) throw new Error('the late edits merged wrongly');
  if (missed < LATE_EDITS * (run.keystrokes - base)) throw new Error('the late client did not get all that it had missed');
  return { late_versions: run.keystrokes - base, late_edit_ms: quantile(times, 0.5) };
}

/** The late client and the bystander both use the leader, which then does all of the work. */
async function measureLateEdits(run, sockets, typed) {
  const leader = (await roster(run)).leader - 1;
  const bystander = new Worker(new URL('bystander.js', import.meta.url), { workerData: { address: run.addresses[leader], token: run.token } });
  async function takeP99() {
    bystander.postMessage(null);
    return quantile((await once(bystander, 'message'))[0], 0.99);
  }
  try {
    await sleep(QUIET_MS / 4).then(takeP99);
    const quiet = await sleep(QUIET_MS).then(takeP99);
    return { ...(await submitLateEdits(run, sockets[leader], typed)), quiet_p99_ms: quiet, disturbed_p99_ms: await takeP99() };
  } finally {
    await bystander.terminate();
  }
}

async function measure(run) {
  const sockets = await Promise.all(run.addresses.map((address) => Socket.open(address, run.token)));
  try {
    await sockets[0].submit(ID, 0, { create: { type: run.type, data: TYPES[run.type].data } });
    const bytesBefore = await storeBytes(run);
    const typed = await type(run, sockets[0], new Random(1));
    const figures = { keystroke_bytes: ((await storeBytes(run)) - bytesBefore) / run.keystrokes };
    return { ...figures, ...(await readVersions(run, sockets, typed.texts)), ...(await measureLateEdits(run, sockets, typed)) };
  } finally {
    for (const socket of sockets) socket.close();
  }
}

function judge(figures) {
  const row = (name, number, unit, goal) => ({ name, figure: `${number.toFixed(1)} ${unit}`, goal: goal && `under ${goal.toFixed(1)} ${unit}`, isMet: number < goal });
  return [
    row('store, for each keystroke', figures.keystroke_bytes, 'bytes', GOALS.keystrokeBytes),
    row('a past version, median', figures.read_p50_ms, 'ms'),
    row('a past version, slowest', figures.read_slowest_ms, 'ms', GOALS.readMs),
    row(`an edit ${figures.late_versions} versions late`, figures.late_edit_ms, 'ms'),
    row("another document's p99", figures.quiet_p99_ms, 'ms'),
    row('the same during late edits', figures.disturbed_p99_ms, 'ms', figures.quiet_p99_ms + GOALS.latencyRiseMs),
  ];
}

export const benchmarkHistory = {
  name: 'history',
  options: {
    type: choice(Object.keys(TYPES)),
    keystrokes: wholeNumber('the late edit is a tenth of them behind', 1_000_000, 100),
  },
  measure,
  judge,
};
