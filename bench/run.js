// Measures Rowlock beside ShareDB. The table goes to standard output, progress to standard error.
import { constants } from 'node:os';
import { benchmarkConnections } from './connections.js';
import { benchmarkEditing } from './editing.js';
import { benchmarkEditor } from './editor.js';
import { benchmarkHistory } from './history.js';
import { benchmarkIds } from './ids.js';
import { benchmarkJoin } from './join.js';
import { benchmarkListings } from './listings.js';
import { benchmarkLocks } from './locks.js';
import { benchmarkOverload } from './overload.js';
import { benchmarkPresence } from './presence.js';
import { benchmarkRows } from './rows.js';
import { benchmarkSagas } from './sagas.js';
import { playScenario } from './scenario.js';
import { benchmarkSoak } from './soak.js';
import { benchmarkStorm } from './storm.js';
import { benchmarkTransactions } from './transactions.js';
import { benchmarkWide } from './wide/wide.js';

const SCENARIOS = new Map(
  [
    ...[benchmarkSoak, benchmarkOverload, benchmarkConnections, benchmarkStorm],
    ...[benchmarkJoin, benchmarkHistory, benchmarkPresence, benchmarkListings, benchmarkRows, benchmarkEditor, benchmarkLocks, benchmarkIds, benchmarkTransactions, benchmarkSagas, benchmarkWide],
  ].map((scenario) => [scenario.name, scenario]),
);

// A signal only asks the run to unwind, so that servers are stopped and their data is removed.
function watchForInterrupts() {
  const controller = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => controller.abort(signal));
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => controller.abort('SIGPIPE'));
  return controller.signal;
}

async function main(interrupted) {
  const scenario = SCENARIOS.get(process.argv[2]);
  if (scenario) return playScenario(scenario, process.argv.slice(3), interrupted);
  return benchmarkEditing(process.argv.slice(2), interrupted, [...SCENARIOS.keys()]);
}

const interrupted = watchForInterrupts();
main(interrupted).catch((error) => {
  console.error(`bench: ${interrupted.aborted ? `stopped by ${interrupted.reason}` : error.message}`);
  process.exitCode = interrupted.aborted ? 128 + constants.signals[interrupted.reason] : 1;
});
