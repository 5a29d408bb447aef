// What the soak and the overload share: the peak rate, and a record of the nodes over time.
import { setTimeout as sleep } from 'node:timers/promises';
import { formatNumber, median } from './report.js';
import { heapBytes, wholeNumber } from './scenario.js';
import { SERVERS } from './servers.js';
import { finish, residentBytes, type } from './typing.js';

const SAMPLE_MS = 500;

export const enduranceOptions = {
  peak: wholeNumber('acks a second; 0 measures it', 0, 0),
  nodes: wholeNumber('of Rowlock', 3),
};

/** The median rate of `many` in a closed loop, on clusters of its own: they would leave memory behind. */
export async function findPeak(run) {
  if (run.peak) return run.peak;
  const results = [];
  for (const seed of [1, 2, 3]) results.push(await SERVERS.rowlock.run(run, (cluster) => type({ ...run, ...cluster }, { workload: 'many', seed })));
  const peak = median(results, 'acks_per_s');
  console.error(`the peak is ${formatNumber(peak)} acks/s`);
  return peak;
}

async function sampleNode(pid, api) {
  const metrics = await api.metrics();
  const limitHits = Object.entries(metrics).reduce((sum, [name, count]) => sum + (name.startsWith('rowlock_limit_hits_total') ? count : 0), 0);
  return {
    heap_bytes: heapBytes(pid),
    resident_bytes: residentBytes(pid),
    log_bytes: metrics.rowlock_log_bytes,
    term: metrics.rowlock_term,
    committed: metrics.rowlock_committed_entry,
    limit_hits: limitHits,
  };
}

/** Samples the nodes until `load` has ended well. A sample's `interval` is the one that the generator was in. */
export async function recordNodes(run, load, onSample = () => {}) {
  const start = performance.now();
  const samples = [];
  let hasEnded = false;
  async function keepSampling() {
    for (; !hasEnded; await sleep(SAMPLE_MS)) {
      const nodes = await Promise.all(run.pids.map((pid, index) => sampleNode(pid, run.nodeApis[index])));
      samples.push({ seconds: (performance.now() - start) / 1000, interval: load.lines.length, nodes });
      onSample();
    }
  }
  await Promise.all([finish(run, load).finally(() => (hasEnded = true)), keepSampling()]).finally(() => load.stop());
  return samples;
}

export const electionsIn = (samples) => Math.max(...samples.at(-1).nodes.map(({ term }) => term)) - Math.max(...samples[0].nodes.map(({ term }) => term));

/** For each node, how often its log was smaller than at the sample before. */
export const compactionsIn = (samples) =>
  samples[0].nodes.map((_, node) => samples.filter((sample, i) => i > 0 && sample.nodes[node].log_bytes < samples[i - 1].nodes[node].log_bytes).length);

export const highest = (samples, field) => samples[0].nodes.map((_, node) => Math.max(...samples.map((sample) => sample.nodes[node][field])));

/** The second quarter and the last: in the first, caches and buffers fill. */
export function earlyAndLate(list) {
  const quarter = Math.max(Math.floor(list.length / 4), 1);
  return [list.slice(quarter, 2 * quarter), list.slice(-quarter)];
}

export const megabytesPanel = (title, samples, field) => ({
  title: `${title}, MB`,
  lines: Object.fromEntries(samples[0].nodes.map((_, node) => [`node ${node + 1}`, samples.map(({ seconds, nodes }) => [seconds, nodes[node][field] / 1e6])])),
});
