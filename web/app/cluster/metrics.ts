// Rates and percentiles, from two readings of each node's /metrics.

/** Figures by name, labels included. */
export type Reading = Map<string, number>;

export interface Sample {
  timeMs: number;
  writesPerSecond: number;
  readsPerSecond: number;
  /** Null if nothing was written. */
  medianMs: number | null;
  slowMs: number | null;
}

const WRITES = 'rowlock_writes_total{outcome="committed"}';
const READS = 'rowlock_reads_total';
const BUCKET = /^rowlock_write_seconds_bucket\{le="(.*)"\}$/;

/** As Prometheus estimates it: evenly within a bucket, and no more than the last finite bound. */
function percentileMs(growth: Reading, share: number): number | null {
  const buckets = [...growth].flatMap(([name, count]) => {
    const bound = BUCKET.exec(name)?.[1];
    return bound ? { boundMs: Number(bound) * 1000, count } : [];
  });
  const rank = share * (buckets.at(-1)?.count ?? 0);
  if (!rank) return null;
  let below = { boundMs: 0, count: 0 };
  for (const bucket of buckets) {
    if (Number.isNaN(bucket.boundMs)) break;
    if (bucket.count >= rank) return below.boundMs + ((bucket.boundMs - below.boundMs) * (rank - below.count)) / (bucket.count - below.count);
    below = bucket;
  }
  return below.boundMs;
}

const hasRestarted = (before: Reading, now: Reading) =>
  [...now].some(([name, number]) => /_(total|count)\b/.test(name) && number < (before.get(name) ?? 0));

/** Sums over the nodes that are in both rounds. Null if there is none. */
export function sampleBetween(before: Map<string, Reading>, now: Map<string, Reading>, seconds: number, timeMs: number): Sample | null {
  const growth: Reading = new Map();
  for (const [node, reading] of now) {
    const earlier = before.get(node);
    if (!earlier || hasRestarted(earlier, reading)) continue;
    for (const [name, number] of reading) growth.set(name, (growth.get(name) ?? 0) + number - (earlier.get(name) ?? 0));
  }
  if (!growth.size) return null;
  return {
    timeMs,
    writesPerSecond: (growth.get(WRITES) ?? 0) / seconds,
    readsPerSecond: (growth.get(READS) ?? 0) / seconds,
    medianMs: percentileMs(growth, 0.5),
    slowMs: percentileMs(growth, 0.99),
  };
}
