// Runs the load generator's typists against a server from servers.js.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Child } from './child.js';
import { tokensOfUsers } from './scenario.js';
import { BUILD_DIRECTORY } from './servers.js';

const EXIT_NOT_SERVED = 3;
const SETUP_TIMEOUT_MS = 300_000;
const KILL_AFTER_MS = 500;

/** Whether the server stalled, refused or went away, as opposed to being wrong. */
export const isNotServed = (error) => error.end === EXIT_NOT_SERVED;

export const residentBytes = (pid) => 1024 * Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/^VmRSS:\s*(\d+)/m)[1]);

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

/** The server acknowledged keys about as fast as they fell due, and hardly any waited for a second. */
export const keptUp = (result) => result.acks_per_s >= 0.95 * result.offered_per_s && result.p99_ms < 1000;

/** `options` are the generator's, by name; true stands for one without a value. */
export async function startTyping(run, options) {
  const args = [
    ...Object.entries(options).flatMap(([name, value]) => (value === true ? [`--${name}`] : [`--${name}`, value])),
    ...(run.loadOptions ?? []),
    ...run.pids.flatMap((pid) => ['--server-pid', pid]),
    ...run.addresses,
  ];
  return new Child('The load generator', join(BUILD_DIRECTORY, 'rowlock-load'), args, { ROWLOCK_TOKEN: run.token && (await tokensOfUsers(run)) });
}

/** One for each interval that it has verified so far. */
export const resultsOf = (load) => load.lines.filter((line) => line !== 'ready').map((line) => JSON.parse(line));

export async function finish(run, load) {
  await load.output(run.interrupted);
  return resultsOf(load).at(-1);
}

export const type = async (run, options) => finish(run, await startTyping(run, options));

/** Starts a generator for each of `optionSets`, and awaits `meanwhile()` once all their clients have subscribed, before any types. */
export async function typeAfter(run, optionSets, meanwhile) {
  const loads = [];
  try {
    for (const options of optionSets) {
      loads.push(await startTyping(run, { ...options, hold: true }));
      await loads.at(-1).ready(run.interrupted, SETUP_TIMEOUT_MS);
    }
    await meanwhile();
    for (const load of loads) load.signal('SIGUSR1');
    return await Promise.all(loads.map((load) => finish(run, load)));
  } finally {
    await Promise.all(loads.map((load) => load.stop()));
  }
}

/** Kills the leader soon after the typing has begun. */
export async function typeThroughFailover(run, options) {
  let timer;
  let wasKilled = false;
  async function scheduleKill() {
    const leader = await run.findLeader();
    timer = setTimeout(() => (wasKilled = leader.kill()), KILL_AFTER_MS);
  }
  // A dead process has no CPU time to read.
  const [result] = await typeAfter({ ...run, pids: [] }, [{ ...options, reconnect: true, 'warm-up': 0 }], scheduleKill).finally(() => clearTimeout(timer));
  if (!wasKilled) throw new Error('the typing ended before the leader was killed');
  return result;
}

/** Measures what subscribed connections add to the resident memory of a fresh server, and then has them type. */
export async function typeAfterIdling(run, optionSets) {
  const settledMemory = () => sleep(1000, undefined, { signal: run.interrupted }).then(() => run.pids.map(residentBytes));
  const before = await settledMemory();
  let after;
  const results = await typeAfter(run, optionSets, async () => (after = await settledMemory()));
  const connections = sum(results.map(({ documents, writers, watchers }) => documents * (writers + watchers)));
  return {
    connections,
    idle_bytes: sum(before),
    largest_idle_bytes: Math.max(...before),
    largest_connected_bytes: Math.max(...after),
    bytes_per_connection: (sum(after) - sum(before)) / connections,
    verified_keystrokes: sum(results.map((result) => result.verified_keystrokes)),
    results,
  };
}
