// What the benchmarks that play one scenario on a Rowlock cluster have in common.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Child } from './child.js';
import { BUILD_DIRECTORY, SERVERS } from './servers.js';

export const POLL_MS = 10;
const USERS = 100;
const PATIENCE_MS = 60_000;

export const quantile = (numbers, share) => [...numbers].sort((a, b) => a - b)[Math.ceil(share * numbers.length) - 1];

export const heapBytes = (pid) => 1024 * Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/^RssAnon:\s*(\d+)/m)?.[1] ?? 0);

/** Of each process's main thread, which in a node is the event loop. */
export const cpuMicroseconds = (pids) => pids.reduce((sum, pid) => sum + parseInt(readFileSync(`/proc/${pid}/schedstat`, 'utf8'), 10) / 1000, 0);

/**
 * The body of a success. Anything else throws, with the `status` if there is one. `certificates` has,
 * by address, those of the nodes that speak TLS.
 */
export async function ask({ token, interrupted, certificates, agent = false, headers }, address, method, path, body) {
  const ca = certificates?.[address];
  const options = { method, agent, ca, signal: interrupted, headers: { authorization: `Bearer ${token}`, ...headers } };
  const [response] = await once((ca ? https : http).request(`${ca ? 'https' : 'http'}://${address}${path}`, options).end(body), 'response');
  const text = Buffer.concat(await response.toArray()).toString();
  if (response.statusCode < 300) return text;
  throw Object.assign(new Error(`${method} ${path}: ${text.trim()}`), { status: response.statusCode });
}

// As in real use, and so that no machine is fast enough to meet the limits per user.
export async function tokensOfUsers(run) {
  const tokens = [];
  for (let i = 0; i < USERS; i++) {
    const claims = JSON.stringify({ sub: `user${i}`, grants: { '*': 'editor' } });
    tokens.push(JSON.parse(await ask(run, run.addresses[0], 'POST', '/v1/tokens', claims)).token);
  }
  return tokens.join();
}

export const roster = async (run) => JSON.parse(await ask(run, run.addresses[0], 'GET', '/v1/members'));
export const leaderIn = ({ members, leader }) => members.find(({ id }) => id === leader);

export async function allMerged(run) {
  for (const address of run.addresses) {
    const status = async () => JSON.parse(await ask(run, address, 'GET', '/v1/status'));
    const { commit } = await status();
    while ((await status()).merged < commit) await sleep(POLL_MS);
  }
}

export async function until(run, what, condition) {
  const deadline = performance.now() + PATIENCE_MS;
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`timed out waiting for ${what}`);
    await sleep(POLL_MS, undefined, { signal: run.interrupted });
  }
}

/** `node` counts from 0. Its new process goes into the map `run.restarted`, for the scenario to stop. */
export async function restartNode(run, node, options = []) {
  const isRunning = () => existsSync(`/proc/${run.pids[node]}`);
  if (run.restarted.has(node)) await run.restarted.get(node).stop();
  else process.kill(Number(run.pids[node]), 'SIGTERM');
  await until(run, 'the node to stop', () => !isRunning());
  const child = new Child('Rowlock', run.rowlock, ['serve', '--data', join(run.data, `node${node + 1}`), ...options]);
  run.restarted.set(node, child);
  run.pids[node] = child.pid;
  await until(run, 'the node to start', () => ask(run, run.addresses[node], 'GET', '/readyz').then(() => true, () => false));
}

/** An option that takes a whole number. */
export const wholeNumber = (meaning, usual, least = 1) => ({
  meaning,
  usual,
  takes: `a whole number from ${least} on`,
  read: (text) => (/^\d+$/.test(text) && Number(text) >= least ? Number(text) : undefined),
});

export const choice = (names) => ({ meaning: names.join(', '), usual: names[0], takes: names.join(', '), read: (text) => names.find((name) => name === text) });

function usageOf({ name, options }) {
  const lines = Object.entries(options).map(([option, { meaning, usual }]) => [`${option} VALUE`, usual === undefined ? meaning : `${meaning}; default ${usual}`]);
  lines.push(['rowlock PATH', 'the program to measure; default build/rowlock'], ['json', 'print the figures as JSON']);
  return [`Usage: make bench ARGS='${name} [options]'`, ...lines.map(([option, meaning]) => `  --${option.padEnd(24)}${meaning}`)].join('\n');
}

function readSettings({ options, nodeOptions = [] }, args) {
  const texts = Object.fromEntries([...Object.keys(options), 'rowlock'].map((name) => [name, { type: 'string' }]));
  const { values } = parseArgs({ args, options: { ...texts, json: { type: 'boolean' }, help: { type: 'boolean', short: 'h' } } });
  const settings = { rowlock: join(BUILD_DIRECTORY, 'rowlock'), nodeOptions: [...nodeOptions], ...values };
  for (const [name, { usual, takes, read, isNodeOption }] of Object.entries(options)) {
    if (isNodeOption && name in values) settings.nodeOptions.push(`--${name}`, values[name]);
    if (read && (settings[name] = read(values[name] ?? `${usual}`)) === undefined) throw new Error(`--${name} takes ${takes}, not "${values[name]}"`);
  }
  return settings;
}

/**
 * Prints the figures that the scenario's `measure` returns, and fails if a goal was missed. Its `judge`
 * turns them into rows, each with a `name` and a `figure`, and perhaps a `goal` and whether it `isMet`.
 */
export async function playScenario(scenario, args, interrupted) {
  const { measure, judge } = scenario;
  const settings = { ...readSettings(scenario, args), interrupted };
  if (settings.help) return console.log(usageOf(scenario));
  // After a failure, this also ends whatever is still waiting for the cluster.
  const ending = new AbortController();
  settings.interrupted.addEventListener('abort', () => ending.abort());
  const figures = await SERVERS.rowlock.run(settings, (cluster) => measure({ ...settings, ...cluster, interrupted: ending.signal }).finally(() => ending.abort()));
  const rows = judge(figures, settings);
  const line = ({ name, figure, goal }) => `${name.padEnd(30)}${figure}${goal ? ` (goal: ${goal})` : ''}`;
  console.log(settings.json ? JSON.stringify(figures) : rows.map(line).join('\n'));
  const missed = rows.filter(({ goal, isMet }) => goal && !isMet);
  if (missed.length) throw new Error(`missed the goal for ${missed.map(({ name }) => name).join(', ')}`);
}
