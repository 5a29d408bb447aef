// Judges, tabulates and plots the results of editing.js. Each has a `server` and a `workload`, and figures or a `failure`.
import { plotBars } from './plot.js';
import { describeMachine, formatNumber, markdownTable, median, spread } from './report.js';
import { SERVERS } from './servers.js';
import { keptUp, sum } from './typing.js';
import { GOALS, WORKLOADS } from './workloads.js';

const select = (results, { workload, server }) => results.filter((result) => result.workload === workload && result.server === server);
const failureIn = (rounds) => rounds.find((result) => result.failure)?.failure;
const mediansOf = (rounds) => Object.fromEntries(Object.keys(rounds[0]).map((field) => [field, median(rounds, field)]));

/** The goals for which all figures were asked for, each with its `figure` and whether it `isMet`. */
export function judge(results) {
  return GOALS.flatMap((goal) => {
    const { workload, baseline, field = WORKLOADS[workload].field, scale = 1, unit, holds, also = () => true } = goal;
    const ours = select(results, { workload, server: 'rowlock' });
    const theirs = baseline ? select(results, { workload, server: 'rowlock', ...baseline }) : ours;
    if (!ours.length || !theirs.length) return [];
    if (failureIn([...ours, ...theirs])) return { ...goal, figure: 'none: a server failed', isMet: false };
    const figure = median(ours, field) / (baseline ? median(theirs, field) : scale);
    return { ...goal, figure: formatNumber(figure) + unit, isMet: holds?.(figure) && also(mediansOf(ours)) };
  });
}

function summarize(results, workload, servers) {
  return servers.flatMap((server) => {
    const rounds = select(results, { workload, server });
    if (!rounds.length) return [];
    const [label, failure] = [SERVERS[server].title, failureIn(rounds)];
    const served = rounds.filter((result) => !result.failure);
    if (!served.length) return { workload, label, failure, note: 'fails' };
    const medians = mediansOf(served);
    const notes = [medians.offered_per_s && !keptUp(medians) && 'falls behind', failure && `fails in ${rounds.length - served.length} of ${rounds.length}`];
    return { workload, label, failure, note: notes.filter(Boolean).join(', '), medians, ...spread(served, WORKLOADS[workload].field) };
  });
}

function figuresTable(summaries) {
  const columns = { 'Acks/s': 'acks_per_s', 'p50 ms': 'p50_ms', 'p99 ms': 'p99_ms', 'Server CPU µs/ack': 'server_cpu_us_per_ack', 'Load CPU µs/ack': 'load_cpu_us_per_ack' };
  const rows = summaries.map(({ workload, label, note, medians, value, lowest, highest }) => [
    ...[workload, label, WORKLOADS[workload].unit],
    ...(medians ? [formatNumber(value) + (note && `: ${note}`), `${formatNumber(lowest)} to ${formatNumber(highest)}`] : [note, '']),
    // The rates of `gap` would only tell how much of the run the gap took.
    ...Object.values(columns).map((field) => (medians?.[field] === undefined || workload === 'gap' ? '' : formatNumber(medians[field]))),
  ]);
  return markdownTable(['Workload', 'Server', 'Figure'], ['Median', 'Lowest to highest', ...Object.keys(columns)], rows);
}

function memoryTable(summaries) {
  const rows = summaries
    .filter(({ medians }) => medians?.idle_bytes)
    .map(({ label, medians }) => [label, formatNumber(medians.idle_bytes / 1e6), formatNumber(medians.largest_idle_bytes / 1e6)]);
  return rows.length > 0 && markdownTable(['Resident when idle'], ['All processes, MB', 'The largest, MB'], rows);
}

function goalsTable(results) {
  const rows = judge(results).map(({ workload, name, goal = '', figure, isMet }) => [`${workload}: ${name}`, goal, goal && (isMet ? 'met' : '**missed**'), figure]);
  return rows.length > 0 && markdownTable(['Rowlock', 'Goal', 'Verdict'], ['Measured'], rows);
}

export function report(results, { workloads, servers, nodes, rounds, warmUp, seconds }) {
  const summaries = workloads.flatMap((workload) => summarize(results, workload, servers));
  const keystrokes = sum(results.map((result) => result.verified_keystrokes ?? 0));
  return [
    figuresTable(summaries),
    summaries.flatMap(({ workload, label, failure }) => (failure ? `- ${label} fails at ${workload}: ${failure}` : [])).join('\n'),
    memoryTable(summaries),
    goalsTable(results),
    `Medians of ${rounds} round${rounds === 1 ? '' : 's'} of ${seconds} s, after ${warmUp} s of warm-up, and longer on MongoDB. Rowlock has ${nodes} nodes that sync every write. ` +
      'ShareDB has only one round of `idle` and of the crowds. ' +
      `MongoDB and Redis are fresh for each round, and all else for each measurement. All ${keystrokes.toLocaleString('en-US')} keystrokes behind these figures were verified.`,
    describeMachine(),
  ].filter(Boolean).join('\n\n');
}

export function plot(results, { workloads, servers }) {
  const panelOf = (workload) => {
    const { title, unit, field } = WORKLOADS[workload];
    return { title: `${workload}: ${title}\n${unit}; ${field === 'acks_per_s' ? 'more' : 'less'} is better`, bars: summarize(results, workload, servers) };
  };
  const panels = workloads.map(panelOf).filter(({ bars }) => bars.length);
  plotBars('editing', panels);
  const cpuOf = ({ bars }) => ({
    title: `${bars[0].workload}: server CPU for an ack\nµs; less is better`,
    bars: bars.map(({ label, note, medians }) => ({ label, note, value: medians?.server_cpu_us_per_ack })),
  });
  const ofRates = panels.filter(({ bars }) => bars.length > 1 && WORKLOADS[bars[0].workload].field === 'acks_per_s');
  if (ofRates.length) plotBars('editing-cpu', ofRates.map(cpuOf));
}
