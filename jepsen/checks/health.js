// Checks of the cluster as a whole, for every run.
import { conclude, groupBy, notesOf, succeeded } from './verdict.js';

const PROGRESS_LIMIT_MS = 5000;

const MIN_SUCCESSES = 5;

const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

/** A write is acknowledged soon after each healing. */
export function checkProgress({ ops }) {
  const recoveries = ops.filter(({ f }) => f === 'recover');
  const problems = recoveries
    .filter(({ type, start, end }) => type !== 'ok' || end - start > PROGRESS_LIMIT_MS)
    .map(({ start, end }) => `no write was acknowledged for ${seconds(end - start)} after the healing at ${seconds(start)}`);
  return conclude({ problems, seen: { healings: recoveries.length } });
}

/**
 * Each workload got work done as often as the cluster healed, and still did in the second half. `essentials`
 * names, by workload, the operations that must; without any, all count together.
 */
export function checkActivity(history, essentials, stop = notesOf(history, 'stop')[0]?.time ?? 0) {
  const successes = history.ops.filter(({ type, start }) => type === 'ok' && start < stop);
  const middle = ((successes[0]?.start ?? 0) + stop) / 2;
  const needed = Math.max(MIN_SUCCESSES, succeeded(history.ops, 'recover').length);
  const byWorkload = groupBy(successes, ({ workload }) => workload);
  const doubts = Object.entries(essentials).flatMap(([workload, names = [undefined]]) => names.flatMap((name) => {
    const ops = (byWorkload.get(workload) ?? []).filter(({ f }) => !name || f === name);
    const what = `${workload}: ${name ?? 'an operation'}`;
    if (ops.length < needed) return `${what} succeeded ${ops.length} times, and ${needed} are needed`;
    return ops.some(({ end }) => end > middle) ? [] : `${what} never succeeded after ${seconds(middle)}`;
  }));
  return conclude({ problems: [], doubts, seen: { successes: successes.length } });
}

/** `rowlock check` finds every member's files whole, and equal. */
export function checkReplicas(history) {
  const comparisons = notesOf(history, 'replica-check');
  return conclude({ problems: comparisons.filter(({ status }) => status !== 0).map(({ output }) => output), seen: { comparisons: comparisons.length } });
}

/** No sanitizer reports, and no node ends but as a fault gives it reason to. */
export function checkCrashes(history) {
  const logs = notesOf(history, 'log');
  const crashes = notesOf(history, 'exit').filter(({ isExcused }) => !isExcused);
  const problems = [
    ...logs.flatMap(({ node, reports }) => reports.map((report) => `${node}: ${report}`)),
    ...crashes.map(({ node, status, time, lastWords }) => `${node} ended with ${status} at ${seconds(time)}: ${lastWords}`),
  ];
  return conclude({ problems, seen: { logs: logs.length } });
}

/** No client got stuck or emitted an error, and the run reached its end. */
export function checkCompletion(history) {
  return conclude({
    problems: notesOf(history, 'client-error').map(({ process, message }) => `${process}: ${message}`),
    doubts: notesOf(history, 'abort').map(({ time, reason }) => `the run was broken off at ${seconds(time)}: ${reason}`),
    seen: { operations: history.ops.length },
  });
}
