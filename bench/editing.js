// `make bench` without a scenario: the servers take turns at each workload.
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { judge, plot, report } from './editing-report.js';
import { formatNumber, saveReport } from './report.js';
import { BUILD_DIRECTORY, SERVERS } from './servers.js';
import { isNotServed } from './typing.js';
import { WORKLOADS } from './workloads.js';

const USUAL_SERVERS = 'sharedb-mongo,sharedb,rowlock';

const usage = (scenarios) => `Usage: make bench ARGS='[options]'
  --workloads LIST   of ${Object.keys(WORKLOADS)}; default all
  --servers LIST     of ${Object.keys(SERVERS)};
                     default ${USUAL_SERVERS}
  --nodes N          of Rowlock; default 3
  --rounds N         default 3
  --seconds SECONDS  of each measurement; default 4
  --warm-up SECONDS  before each; default 1
  --rowlock PATH     the program to measure; default build/rowlock
  --json             print each measurement as a line of JSON, instead of tables and plots
It fails if Rowlock misses a goal for which all figures were asked for, or if any server is wrong.
Other scenarios are ${scenarios.join(', ')}; see make bench ARGS='NAME --help'`;

function readList(flag, text, known) {
  const names = text?.split(',') ?? known;
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`--${flag} takes ${known.join(', ')}, not "${unknown}"`);
  return known.filter((name) => names.includes(name));
}

function readNumber(flag, text, isValid) {
  if (text.trim() === '' || !isValid(Number(text))) throw new Error(`bad --${flag}: ${text}`);
  return Number(text);
}

function readSettings(args) {
  const texts = Object.fromEntries(['workloads', 'servers', 'nodes', 'rounds', 'seconds', 'warm-up', 'rowlock'].map((name) => [name, { type: 'string' }]));
  const { values } = parseArgs({ args, options: { ...texts, json: { type: 'boolean' }, help: { type: 'boolean', short: 'h' } } });
  const isCount = (count) => Number.isInteger(count) && count > 0;
  return {
    ...values,
    workloads: readList('workloads', values.workloads, Object.keys(WORKLOADS)),
    servers: readList('servers', values.servers ?? USUAL_SERVERS, Object.keys(SERVERS)),
    nodes: readNumber('nodes', values.nodes ?? '3', isCount),
    rounds: readNumber('rounds', values.rounds ?? '3', isCount),
    seconds: readNumber('seconds', values.seconds ?? '4', (seconds) => seconds > 0),
    warmUp: readNumber('warm-up', values['warm-up'] ?? '1', (seconds) => seconds >= 0),
    rowlock: values.rowlock ?? join(BUILD_DIRECTORY, 'rowlock'),
  };
}

async function measure(settings, server, workload) {
  settings.interrupted.throwIfAborted();
  const { measure: measureOn, settings: forServer } = WORKLOADS[workload];
  try {
    return await SERVERS[server].run({ ...settings, ...forServer }, (cluster) => measureOn({ ...settings, ...cluster }));
  } catch (error) {
    if (isNotServed(error)) return { failure: error.log };
    error.message = `${workload} on ${server}: ${error.message}`;
    throw error;
  }
}

async function measureInTurn(settings, servers, results) {
  for (const workload of settings.workloads) {
    const { runsOn = () => true, onceForPeers, harderThan, field, unit } = WORKLOADS[workload];
    for (const server of servers.filter(runsOn)) {
      if (onceForPeers && settings.seed > 1 && !server.startsWith('rowlock')) continue;
      const hasFailed = (name) => results.some((result) => result.failure && result.server === server && result.workload === name);
      const figures = hasFailed(harderThan) ? { failure: `not tried, after ${harderThan}` } : await measure(settings, server, workload);
      const result = { ...figures, server, workload };
      results.push(result);
      if (settings.json) console.log(JSON.stringify(result));
      else console.error(`round ${settings.seed}, ${workload} on ${server}: ${result.failure ?? `${formatNumber(result[field])} (${unit})`}`);
    }
  }
}

async function measureAll(settings) {
  const results = [];
  // One with stores does all its workloads of a round at once, so that they never run beside another server.
  const groups = settings.servers.filter((server) => SERVERS[server].withStores).map((server) => [server]);
  groups.push(settings.servers.filter((server) => !SERVERS[server].withStores));
  for (let round = 1; round <= settings.rounds; round++) {
    // The servers take turns to go first, so that a drift in the machine's speed favours none.
    const inOrder = (list) => (round % 2 ? list : list.toReversed());
    for (const servers of inOrder(groups)) {
      const withStores = SERVERS[servers[0]]?.withStores ?? ((use) => use());
      await withStores((stores) => measureInTurn({ ...settings, stores, seed: round }, inOrder(servers), results));
    }
  }
  return results;
}

export async function benchmarkEditing(args, interrupted, scenarios) {
  const settings = { ...readSettings(args), interrupted };
  if (settings.help) return console.log(usage(scenarios));
  const results = await measureAll(settings);
  if (results.length === 0) throw new Error('none of these workloads runs on these servers');
  if (!settings.json) {
    const text = report(results, settings);
    console.log(text);
    saveReport('editing.md', text);
    saveReport('editing.json', JSON.stringify(results));
    plot(results, settings);
  }
  const failed = results.filter(({ server, failure }) => failure && server.startsWith('rowlock'));
  if (failed.length) throw new Error(`Rowlock failed at ${failed.map(({ workload }) => workload).join(', ')}`);
  const missed = judge(results).filter(({ goal, isMet }) => goal && !isMet);
  if (missed.length) throw new Error(`missed the goal for ${missed.map(({ workload, name }) => `${workload} (${name})`).join(', ')}`);
}
