// What the benchmarks of locks, ids, transactions and sagas share: rounds of a closed loop of calls.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Child } from './child.js';
import { formatNumber, median } from './report.js';
import { wholeNumber } from './scenario.js';
import { BUILD_DIRECTORY } from './servers.js';

const US_PER_TICK = 10_000;

export const timingOptions = (warmUp = 1) => ({
  rounds: wholeNumber('of which the median counts', 3),
  seconds: wholeNumber('of each measurement', 4),
  'warm-up': wholeNumber('seconds before each', warmUp),
});

/** Apart from those of all earlier measurements. */
export const newName = () => `b${randomBytes(4).toString('hex')}`;

function cpuUs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) * US_PER_TICK;
}

/** Runs a load generator, and adds to its figures the CPU time of `pids`, warm-up included. */
export async function runLoad({ interrupted, pids }, title, command, args, environment) {
  const serverUs = () => pids.reduce((sum, pid) => sum + cpuUs(pid), 0);
  const before = serverUs();
  const figures = JSON.parse(await new Child(title, command, args, environment).output(interrupted));
  return { ...figures, server_cpu_us_per_ack: (serverUs() - before) / figures.verified };
}

/** `run` has the `addresses`, `pids` and `tokens` of the server, and the timing options. */
export function runCalls(run, kind, { name = newName(), clients = run.clients, args = [] } = {}) {
  const options = ['--calls', kind, '--name', name, '--clients', clients, '--warm-up', run['warm-up'], '--seconds', run.seconds, ...args];
  return runLoad(run, kind, join(BUILD_DIRECTORY, 'rowlock-load'), [...options, ...run.addresses], { ROWLOCK_TOKEN: run.tokens ?? '' });
}

/** Calls each of `measurements` once a round, and returns the medians under the same names. */
export async function inRounds({ rounds }, measurements) {
  const results = Object.fromEntries(Object.keys(measurements).map((name) => [name, []]));
  for (let round = 1; round <= rounds; round++) {
    // They take turns to go first, so that a drift in the machine's speed favours none.
    for (const name of round % 2 ? Object.keys(results) : Object.keys(results).reverse()) {
      results[name].push(await measurements[name]());
      console.error(`round ${round}, ${name}: ${formatNumber(results[name].at(-1).acks_per_s)}/s`);
    }
  }
  return Object.fromEntries(Object.entries(results).map(([name, each]) => [name, summarize(each)]));
}

function summarize(results) {
  const rates = results.map((result) => result.acks_per_s);
  const medians = ['p50_ms', 'p99_ms', 'server_cpu_us_per_ack', 'load_cpu_us_per_ack'].map((field) => [field, median(results, field)]);
  const verified = results.reduce((sum, result) => sum + result.verified, 0);
  return { per_s: median(results, 'acks_per_s'), lowest: Math.min(...rates), highest: Math.max(...rates), ...Object.fromEntries(medians), verified };
}

export function describeRate(figures) {
  const shown = Object.fromEntries(Object.entries(figures).map(([field, number]) => [field, formatNumber(number)]));
  return (
    `${shown.per_s}/s (${shown.lowest} to ${shown.highest}), p50 ${shown.p50_ms} ms, p99 ${shown.p99_ms} ms, ` +
    `CPU µs: server ${shown.server_cpu_us_per_ack}, load ${shown.load_cpu_us_per_ack}`
  );
}
