// Types at half the peak rate of `many` for a long time, on the same connections and documents throughout.
// After each interval they are verified and cut back to 1 KiB, so that only their history grows.
import { compactionsIn, earlyAndLate, electionsIn, enduranceOptions, findPeak, highest, megabytesPanel, recordNodes } from './endurance.js';
import { plotLines } from './plot.js';
import { formatNumber, markdownTable, median, saveReport } from './report.js';
import { wholeNumber } from './scenario.js';
import { keptUp, megabytes, resultsOf, startTyping, sum } from './typing.js';

const ALLOWED_GROWTH = 0.1;
const ALLOWED_NOISE_BYTES = 2e6;
const ALLOWED_P99_GROWTH = 1.5;
const ALLOWED_P99_SPIKE = 5;

function describeInterval(result, index, samples) {
  // With the last sample before it, so that no change between two samples is lost.
  const last = Math.max(samples.findLastIndex(({ interval }) => interval <= index), 0);
  const own = samples.slice(Math.max(samples.findLastIndex(({ interval }) => interval < index), 0), last + 1);
  const memory = Object.fromEntries(['heap_bytes', 'resident_bytes'].map((field) => [field, highest(own, field)]));
  return { ...result, ...memory, ended_s: own.at(-1).seconds, compactions: sum(compactionsIn(own)), elections: electionsIn(own) };
}

function report(intervals, samples) {
  const inMegabytes = (list) => list.map((bytes) => formatNumber(bytes / 1e6)).join(', ');
  const rows = intervals.map((each) => [
    ...[each.ended_s, each.acks_per_s, each.p50_ms, each.p99_ms, each.max_ms].map(formatNumber),
    ...[inMegabytes(each.heap_bytes), inMegabytes(each.resident_bytes), each.compactions, each.elections],
  ]);
  saveReport('soak.md', markdownTable([], ['Until, s', 'Acks/s', 'p50 ms', 'p99 ms', 'Slowest, ms', 'Heaps, MB', 'Resident, MB', 'Compactions', 'Elections'], rows));
  const line = (field) => intervals.map((interval) => [interval.ended_s, interval[field]]);
  plotLines('soak', [
    { title: `Latency at ${formatNumber(intervals[0].offered_per_s)} keys/s, ms`, lines: { p99: line('p99_ms'), p50: line('p50_ms') } },
    megabytesPanel('Heap', samples, 'heap_bytes'),
    megabytesPanel('Resident memory, with the mapped pages of the store', samples, 'resident_bytes'),
    megabytesPanel('The log, which each compaction shortens', samples, 'log_bytes'),
  ]);
}

async function measure(run) {
  const count = Math.floor(run.seconds / run.interval);
  if (count < 4) throw new Error('--seconds must hold at least four of --interval');
  const peak = await findPeak(run);
  const load = await startTyping(run, { workload: 'many', rate: Math.ceil(peak / 2), intervals: count, seconds: run.interval });
  let shown = 0;
  function showProgress() {
    for (const { p99_ms: p99 } of resultsOf(load).slice(shown)) console.error(`interval ${++shown} of ${count}: p99 ${formatNumber(p99)} ms`);
  }
  const samples = await recordNodes(run, load, showProgress);
  const intervals = resultsOf(load).map((result, index) => describeInterval(result, index, samples));
  if (!run.json) report(intervals, samples);
  return { peak_per_s: peak, compactions: compactionsIn(samples), elections: electionsIn(samples), intervals };
}

const judgeHeaps = (early, late) =>
  early.map((bytes, node) => ({
    name: `heap of node ${node + 1}`,
    figure: `${megabytes(bytes)} in the second quarter, ${megabytes(late[node])} in the last`,
    goal: `up by at most ${100 * ALLOWED_GROWTH}% and ${megabytes(ALLOWED_NOISE_BYTES)}`,
    isMet: late[node] <= bytes * (1 + ALLOWED_GROWTH) + ALLOWED_NOISE_BYTES,
  }));

function judge({ peak_per_s: peak, compactions, elections, intervals }) {
  const quarters = earlyAndLate(intervals);
  const [earlyP99, lateP99] = quarters.map((quarter) => median(quarter, 'p99_ms'));
  const [usualP99, worstP99] = [median(intervals, 'p99_ms'), Math.max(...intervals.map((interval) => interval.p99_ms))];
  const heapsIn = (quarter) => compactions.map((_, node) => median(quarter.map((interval) => interval.heap_bytes), node));
  const behind = intervals.filter((interval) => !keptUp(interval)).length;
  const last = intervals.at(-1);
  return [
    { name: 'offered', figure: `${formatNumber(last.offered_per_s)} keys/s, half of ${formatNumber(peak)}; ${last.verified_keystrokes.toLocaleString('en-US')} verified` },
    { name: 'intervals that fell behind', figure: `${behind} of ${intervals.length}`, goal: 'none', isMet: behind === 0 },
    {
      name: 'p99',
      figure: `${formatNumber(earlyP99)} ms in the second quarter, ${formatNumber(lateP99)} ms in the last`,
      goal: `at most ${ALLOWED_P99_GROWTH}×`,
      isMet: lateP99 <= ALLOWED_P99_GROWTH * earlyP99,
    },
    {
      name: 'p99 of the worst interval',
      figure: `${formatNumber(worstP99)} ms; the median is ${formatNumber(usualP99)} ms`,
      goal: `at most ${ALLOWED_P99_SPIKE}×`,
      isMet: worstP99 <= ALLOWED_P99_SPIKE * usualP99,
    },
    ...judgeHeaps(...quarters.map(heapsIn)),
    { name: 'resident at the end', figure: `${last.resident_bytes.map(megabytes).join(', ')}, with the mapped pages of the store` },
    { name: 'compactions seen', figure: compactions.join(', '), goal: 'some on each node', isMet: compactions.every((count) => count > 0) },
    { name: 'elections', figure: `${elections}`, goal: 'none', isMet: elections === 0 },
  ];
}

export const benchmarkSoak = {
  name: 'soak',
  options: {
    seconds: wholeNumber('of typing in all', 1800),
    interval: wholeNumber('seconds between two checks of all documents', 30),
    ...enduranceOptions,
    'log-retention': { meaning: "the nodes' setting; less brings compactions sooner", isNodeOption: true },
  },
  measure,
  judge,
};
