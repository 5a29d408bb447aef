// Offers twice the peak rate of `many`. Each writer sends its keys when they are due, without waiting for acks.
import { earlyAndLate, electionsIn, enduranceOptions, findPeak, highest, megabytesPanel, recordNodes } from './endurance.js';
import { plotLines } from './plot.js';
import { formatNumber } from './report.js';
import { wholeNumber } from './scenario.js';
import { keptUp, megabytes, resultsOf, startTyping, sum } from './typing.js';

async function measure(run) {
  const peak = await findPeak(run);
  const rate = Math.ceil(peak * run.times);
  // The backlog may take several times as long to clear as it took to build.
  const timeout = Math.min(30 + 2 * run.times * run.seconds, 3600);
  const load = await startTyping(run, { workload: 'many', rate, pipeline: true, reconnect: true, 'warm-up': 0, seconds: run.seconds, timeout });
  const samples = await recordNodes(run, load);
  if (!run.json) {
    plotLines('overload', [megabytesPanel(`Heap, with ${formatNumber(rate)} keys/s offered for the first ${run.seconds} s`, samples, 'heap_bytes')]);
  }
  const [early, late] = earlyAndLate(samples.filter(({ seconds }) => seconds <= run.seconds)).map((quarter) => highest(quarter, 'heap_bytes'));
  return {
    reconnected: 0,
    ...resultsOf(load)[0],
    peak_per_s: peak,
    early_heap_bytes: early,
    late_heap_bytes: late,
    highest_heap_bytes: highest(samples, 'heap_bytes'),
    limit_hits: sum(highest(samples, 'limit_hits')),
    elections: electionsIn(samples),
  };
}

function judge(figures, { 'heap-limit': heapLimit }) {
  const shown = (field) => formatNumber(figures[field]);
  const count = (field) => figures[field].toLocaleString('en-US');
  return [
    { name: 'offered', figure: `${shown('offered_per_s')} keys/s; the peak in a closed loop is ${shown('peak_per_s')}` },
    { name: 'acknowledged', figure: `${shown('acks_per_s')}/s, p50 ${shown('p50_ms')} ms, p99 ${shown('p99_ms')} ms` },
    { name: 'clients', figure: keptUp(figures) ? 'not slowed: the server kept up, so try a higher --times' : `slowed; ${count('limit_hits')} times by a limit; ${count('reconnected')} sockets closed` },
    { name: 'waiting at the end', figure: `${count('overdue')} keys; ${megabytes(figures.unsent_bytes)} of them found no room in the sockets` },
    { name: 'backlog cleared in', figure: `${shown('drain_ms')} ms` },
    { name: 'verified', figure: `all ${count('verified_keystrokes')} keystrokes` },
    ...figures.highest_heap_bytes.map((bytes, node) => ({
      name: `highest heap of node ${node + 1}`,
      figure: `${megabytes(bytes)}; ${megabytes(figures.early_heap_bytes[node])} in the second quarter, ${megabytes(figures.late_heap_bytes[node])} in the last`,
      goal: `under ${heapLimit} MB`,
      isMet: bytes < heapLimit * 1e6,
    })),
    { name: 'elections', figure: count('elections') },
  ];
}

export const benchmarkOverload = {
  name: 'overload',
  options: {
    seconds: wholeNumber('of overload', 60, 3),
    times: wholeNumber('the multiple of the peak to offer', 2),
    'heap-limit': wholeNumber('MB that no node may reach', 256),
    ...enduranceOptions,
  },
  measure,
  judge,
};
