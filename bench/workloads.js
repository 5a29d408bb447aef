// The workloads of `make bench`, in the order in which they run, and the goals that Rowlock has in them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatNumber } from './report.js';
import { BUILD_DIRECTORY } from './servers.js';
import { keptUp, type, typeAfterIdling, typeThroughFailover } from './typing.js';

const KEYS_PER_S = 2;
const SLOW_SYNC = join(BUILD_DIRECTORY, 'bench/slow_sync.so');

const timing = ({ seed, warmUp, extraWarmUp = 0, seconds }) => ({ seed, 'warm-up': warmUp + extraWarmUp, seconds });
const closedLoop = (workload, title) => ({ title, measure: (run) => type(run, { ...timing(run), workload }), field: 'acks_per_s', unit: 'acks/s' });

const crowd = (writers) => ({
  title: `${formatNumber(writers)} typists on one document`,
  measure: (run) => type(run, { ...timing(run), workload: 'hot', writers, rate: KEYS_PER_S * writers, timeout: 15 }),
  onceForPeers: true,
  field: 'p99_ms',
  unit: 'p99, ms',
});

function measureWithSlowSyncs(run) {
  // The loader carries on without a library that it cannot preload.
  if (!run.pids.every((pid) => readFileSync(`/proc/${pid}/maps`, 'utf8').includes('/slow_sync.so'))) throw new Error(`the nodes did not load ${SLOW_SYNC}`);
  return WORKLOADS.many.measure(run);
}

/**
 * `field` is the figure that counts. `runsOn` limits the servers, and `settings` are for them.
 * `onceForPeers` saves time where ShareDB takes long and no goal depends on it.
 */
export const WORKLOADS = {
  // First, while MongoDB is as fresh as the others.
  idle: {
    title: 'memory for an idle connection',
    measure: (run) => typeAfterIdling(run, [{ documents: 50, writers: 1, watchers: 99, rate: 50, seed: run.seed, 'warm-up': 0, seconds: 1 }]),
    onceForPeers: true,
    field: 'bytes_per_connection',
    unit: 'bytes',
  },
  many: closedLoop('many', '500 documents'),
  'slow-sync': {
    ...closedLoop('many', 'many, with 2 ms more for each sync'),
    measure: measureWithSlowSyncs,
    runsOn: (server) => server.startsWith('rowlock'),
    settings: { nodeEnvironment: { LD_PRELOAD: SLOW_SYNC } },
  },
  hot: closedLoop('hot', '50 writers on one document'),
  big: closedLoop('big', '8 documents of 1 MiB'),
  small: closedLoop('small', '8 documents of 1 KiB'),
  one: { title: 'until the watcher sees an edit', measure: (run) => type(run, { ...timing(run), workload: 'one', seconds: run.seconds / 2 }), field: 'p50_ms', unit: 'p50, ms' },
  'crowd-500': crowd(500),
  'crowd-1000': { ...crowd(1000), harderThan: 'crowd-500' },
  // Last, because it leaves MongoDB a member short.
  gap: {
    title: 'writes after kill -9 of the leader',
    measure: (run) => typeThroughFailover(run, { documents: run.addresses.length, writers: 1, watchers: 1, seed: run.seed, seconds: 1.5, timeout: 20 }),
    runsOn: (server) => server !== 'sharedb',
    field: 'longest_wait_ms',
    unit: 'longest wait, ms',
  },
};

const atLeast = (least, unit) => ({ goal: `at least ${least}${unit}`, unit, holds: (figure) => figure >= least });
const atMost = (most, unit) => ({ goal: `at most ${most}${unit}`, unit, holds: (figure) => figure <= most });
const under = (limit, unit) => ({ goal: `under ${limit}${unit}`, unit, holds: (figure) => figure < limit });

/** Each is about Rowlock's median of `field`, divided by that of the `baseline` or by `scale`. `also` must hold for its medians too. */
export const GOALS = [
  { workload: 'many', name: 'against ShareDB in memory', baseline: { server: 'sharedb' }, ...atLeast(3, '×') },
  { workload: 'slow-sync', name: 'against its own `many`', baseline: { workload: 'many' }, unit: '×' },
  { workload: 'hot', name: 'against ShareDB in memory', baseline: { server: 'sharedb' }, ...atLeast(12, '×') },
  { workload: 'big', name: 'against its own `small`', baseline: { workload: 'small' }, ...atLeast(0.8, '×') },
  { workload: 'one', name: 'p50 against ShareDB on MongoDB', baseline: { server: 'sharedb-mongo' }, ...atMost(0.1, '×') },
  { workload: 'crowd-500', name: 'p99', ...under(100, ' ms'), also: keptUp },
  { workload: 'crowd-1000', name: 'p99', unit: ' ms', goal: 'keeps up', holds: () => true, also: keptUp },
  { workload: 'gap', name: 'longest wait', ...under(500, ' ms') },
  { workload: 'idle', name: 'largest node', field: 'largest_idle_bytes', scale: 1e6, ...atMost(15, ' MB') },
  { workload: 'idle', name: 'a connection', scale: 1e3, ...atMost(4, ' KB') },
];
