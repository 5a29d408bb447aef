// Checks of the cluster as a whole, for every run.
import { conclude, notesOf } from './verdict.js';

const PROGRESS_LIMIT_MS = 5000;

const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

/** A write is acknowledged soon after each healing. */
export function checkProgress({ ops }) {
  const recoveries = ops.filter(({ f }) => f === 'recover');
  const problems = recoveries
    .filter(({ type, start, end }) => type !== 'ok' || end - start > PROGRESS_LIMIT_MS)
    .map(({ start, end }) => `no write was acknowledged for ${seconds(end - start)} after the healing at ${seconds(start)}`);
  return conclude({ problems, seen: { healings: recoveries.length } });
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
