// Measures Rowlock beside ShareDB. The table goes to standard output, progress to standard error.
import { constants } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Child } from './child.js';
import { benchmarkEditor } from './editor.js';
import { benchmarkHistory } from './history.js';
import { benchmarkIds } from './ids.js';
import { benchmarkJoin } from './join.js';
import { benchmarkListings } from './listings.js';
import { benchmarkLocks } from './locks.js';
import { benchmarkPresence } from './presence.js';
import { formatNumber, report } from './report.js';
import { benchmarkRows } from './rows.js';
import { benchmarkSagas } from './sagas.js';
import { playScenario, tokensOfUsers } from './scenario.js';
import { BUILD_DIRECTORY, SERVERS } from './servers.js';
import { benchmarkTransactions } from './transactions.js';
import { benchmarkWide } from './wide/wide.js';

const WORKLOADS = ['many', 'hot', 'big', 'small'];
const SCENARIOS = new Map(
  [benchmarkJoin, benchmarkHistory, benchmarkPresence, benchmarkListings, benchmarkRows, benchmarkEditor, benchmarkLocks, benchmarkIds, benchmarkTransactions, benchmarkSagas, benchmarkWide]
    .map((scenario) => [scenario.name, scenario]),
);

const USAGE = `Usage: make bench ARGS='[options]'
  --workloads LIST   of ${WORKLOADS.join(',')}; default all. The ratio of big needs small
  --servers LIST     of ${Object.keys(SERVERS).join(',')}; default both
  --rounds N         default 3
  --seconds SECONDS  of each measurement; default 4
  --warm-up SECONDS  before each; default 1
  --rowlock PATH     the program to measure; default build/rowlock
  --json             print each measurement as a line of JSON instead of the table
Other scenarios are ${[...SCENARIOS.keys()].join(', ')}; see make bench ARGS='NAME --help'`;

function readList(flag, text, known) {
  const names = text === undefined ? known : [...new Set(text.split(','))];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`--${flag} takes ${known.join(', ')}, not "${unknown}"`);
  return names;
}

function readNumber(flag, text, isValid) {
  if (text.trim() === '' || !isValid(Number(text))) throw new Error(`bad --${flag}: ${text}`);
  return Number(text);
}

function readSettings() {
  const text = { type: 'string' };
  const { values } = parseArgs({
    options: {
      workloads: text,
      servers: text,
      rounds: text,
      seconds: text,
      'warm-up': text,
      rowlock: text,
      json: { type: 'boolean' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  return {
    ...values,
    workloads: readList('workloads', values.workloads, WORKLOADS),
    servers: readList('servers', values.servers, Object.keys(SERVERS)),
    rounds: readNumber('rounds', values.rounds ?? '3', (count) => Number.isInteger(count) && count > 0),
    seconds: readNumber('seconds', values.seconds ?? '4', (seconds) => seconds > 0),
    warmUp: readNumber('warm-up', values['warm-up'] ?? '1', (seconds) => seconds >= 0),
    rowlock: values.rowlock ?? join(BUILD_DIRECTORY, 'rowlock'),
  };
}

// A signal only asks the run to unwind, so that servers are stopped and their data is removed.
function watchForInterrupts() {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => controller.abort(signal));
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => controller.abort('SIGPIPE'));
  return controller.signal;
}

function measure(settings, server, workload, seed) {
  settings.interrupted.throwIfAborted();
  return SERVERS[server].run(settings, async ({ addresses, pids, token }) => {
    const args = [
      ...['--workload', workload, '--seed', seed, '--warm-up', settings.warmUp, '--seconds', settings.seconds],
      ...pids.flatMap((pid) => ['--server-pid', pid]),
      ...addresses,
    ];
    const program = join(BUILD_DIRECTORY, 'rowlock-load');
    const tokens = token && (await tokensOfUsers({ addresses, token, interrupted: settings.interrupted }));
    const load = new Child(`${workload} on ${server}`, program, args, { ROWLOCK_TOKEN: tokens });
    return { server, ...JSON.parse(await load.output(settings.interrupted)) };
  });
}

async function measureAll(settings) {
  const results = [];
  for (let round = 1; round <= settings.rounds; round++) {
    // The servers take turns to go first, so that a drift in the machine's speed favours neither.
    const servers = round % 2 ? settings.servers : [...settings.servers].reverse();
    for (const workload of settings.workloads) {
      for (const server of servers) {
        const result = await measure(settings, server, workload, round);
        results.push(result);
        if (settings.json) console.log(JSON.stringify(result));
        else console.error(`round ${round}, ${workload} on ${server}: ${formatNumber(result.acks_per_s)} acks/s`);
      }
    }
  }
  return results;
}

async function main(interrupted) {
  const scenario = SCENARIOS.get(process.argv[2]);
  if (scenario) return playScenario(scenario, process.argv.slice(3), interrupted);
  const settings = { ...readSettings(), interrupted };
  if (settings.help) return console.log(USAGE);
  const results = await measureAll(settings);
  if (!settings.json) console.log(report(results, settings));
}

const interrupted = watchForInterrupts();
main(interrupted).catch((error) => {
  console.error(`bench: ${interrupted.aborted ? `stopped by ${interrupted.reason}` : error.message}`);
  process.exitCode = interrupted.aborted ? 128 + constants.signals[interrupted.reason] : 1;
});
