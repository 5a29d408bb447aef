// The command line.
import { randomInt } from 'node:crypto';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

import { FAULTS } from './faults/index.js';
import { inRepository } from './paths.js';
import { PLANTED_BUGS } from './planted.js';
import { WORKLOADS } from './workloads/index.js';

const namesOf = (table) => Object.keys(table).join(', ');

export const USAGE = `usage: make jepsen ARGS='OPTIONS'

  --workloads LIST  to run side by side (all)
  --faults LIST     to draw from, or none (all)
  --overlap N       the most faults at a time (3)
  --time SECONDS    of faults; longer if some fault has not had its turn, or a workload has done little (60)
  --seed SEED       decides the faults and the operations, but not their timing (random)
  --nodes 3|5       (3)
  --retention SIZE  of the log; with little, a node that falls behind needs a state transfer (16KiB)
  --bulk-bytes N    from which on an edit takes the way of a large one; only in the sanitized program (262144)
  --program FILE    the rowlock to test (build/tests/rowlock, which is sanitized)
  --out DIRECTORY   for the history, logs and report (a new one in build/jepsen/runs)
  --bug NAME        plants a bug in the nodes of this run
  --planted LIST    runs each bug under the faults that should expose it, and fails if one is missed

A LIST is 'all', or names with commas between them.
  workloads: ${namesOf(WORKLOADS)}
  faults: ${namesOf(FAULTS)}
  bugs: ${namesOf(PLANTED_BUGS)}

Exit codes: 0 valid, 1 invalid, 2 the run could not be made, 3 unknown.`;

function parseList(option, text, table) {
  const names = text === 'all' ? Object.keys(table) : [...new Set(text.split(','))];
  const stranger = names.find((name) => !Object.hasOwn(table, name));
  if (stranger !== undefined) throw new Error(`--${option} has no '${stranger}'; choose from ${namesOf(table)}`);
  return names;
}

function parseCount(option, text) {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${option} must be a whole number from 1, not '${text}'`);
  return Number(text);
}

export function parseOptions(args) {
  const takingValues = ['workloads', 'faults', 'overlap', 'time', 'seed', 'nodes', 'retention', 'bulk-bytes', 'program', 'out', 'bug', 'planted'];
  const { values } = parseArgs({
    args,
    options: { help: { type: 'boolean' }, ...Object.fromEntries(takingValues.map((name) => [name, { type: 'string' }])) },
  });
  const { workloads = 'all', faults = 'all', overlap = '3', time = '60', nodes = '3', seed = String(randomInt(1e9)) } = values;
  if (!['3', '5'].includes(nodes)) throw new Error(`--nodes must be 3 or 5, not '${nodes}'`);
  if (values.bug !== undefined && !Object.hasOwn(PLANTED_BUGS, values.bug)) throw new Error(`--bug must be one of ${namesOf(PLANTED_BUGS)}`);
  const stamp = new Date().toISOString().slice(0, 19).replaceAll(':', '');
  return {
    help: values.help,
    workloads: parseList('workloads', workloads, WORKLOADS),
    faults: faults === 'none' ? [] : parseList('faults', faults, FAULTS),
    overlap: parseCount('overlap', overlap),
    time: parseCount('time', time),
    seed,
    nodes: Number(nodes),
    retention: values.retention ?? '16KiB',
    bulkBytes: values['bulk-bytes'] === undefined ? undefined : parseCount('bulk-bytes', values['bulk-bytes']),
    program: resolve(values.program ?? inRepository('build/tests/rowlock')),
    out: resolve(values.out ?? inRepository(`build/jepsen/runs/${stamp}-${process.pid}`)),
    bug: values.bug,
    planted: values.planted === undefined ? undefined : parseList('planted', values.planted, PLANTED_BUGS),
  };
}
