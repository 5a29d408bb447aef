// What an administrator does to a cluster, through the command line.
import assert from 'node:assert/strict';
import { join } from 'node:path';

import { FAULT_REPORT } from './node.js';
import { HOST } from './ports.js';
import { run } from './program.js';
import { until } from './wait.js';

/** Options for a cluster that has no nodes until the test makes them. */
export const UNFOUNDED = { size: 0, started: false };

export const EXIT = { done: 0, refused: 1, usage: 2, unknown: 3, unreachable: 4, removed: 5 };

/** What the command line needs to ask the nodes that are running. */
export function connectionTo(cluster, nodes = cluster.startedNodes) {
  return { ROWLOCK_URL: nodes.map((node) => node.url).join(), ROWLOCK_TOKEN: cluster.token };
}

/** Runs a command, whatever its outcome. */
export async function rowlock(cluster, args, { environment, input } = {}) {
  const result = await run(cluster.program, args, { ...connectionTo(cluster), ...environment }, input);
  // A sanitizer's exit code would pass for a refusal.
  assert.doesNotMatch(result.stderr, FAULT_REPORT);
  return result;
}

export function assertEnded({ status, stderr }, expectedStatus, message) {
  assert.equal(status, expectedStatus, `ended with ${status}, not ${expectedStatus}: ${stderr}`);
  assert.match(stderr, message);
}

/** Runs a command again while it finds no quorum, which a slow election may cause at any time. */
export function withQuorum(cluster, args, options) {
  return until(`a quorum for ${args.join(' ')}`, async () => {
    const result = await rowlock(cluster, args, options);
    return result.status !== EXIT.unreachable && result;
  });
}

/** Returns what the command printed. */
export async function succeed(cluster, args, options) {
  const { status, stdout, stderr } = await withQuorum(cluster, args, options);
  assert.equal(status, EXIT.done, `${args.join(' ')}: ${stdout}${stderr}`);
  return stdout.trim();
}

export async function succeedWithJson(cluster, args, options) {
  return JSON.parse(await succeed(cluster, [...args, '--json'], options));
}

export async function assertRefused(cluster, args, reason, options) {
  assertEnded(await withQuorum(cluster, args, options), EXIT.refused, reason);
}

/** Waits until every member is as it should be, and returns what `status --json` says then. */
export const allWell = (cluster) => succeedWithJson(cluster, ['status', '--wait', '--timeout', '40s']);

/** Each member as `ID:voter` or `ID:standby`. */
export async function membership(cluster) {
  return (await allWell(cluster)).members.map(({ id, votes }) => `${id}:${votes ? 'voter' : 'standby'}`).join(' ');
}

/** A node with ports of its own and no data yet. `options` are those of `Node`. */
export function blankNode(cluster, options) {
  const port = cluster.ports.spare();
  return cluster.addNode({ port, directory: join(cluster.directory, `on-${port}`), ...options });
}

/** The options with which `init`, `restore` and `serve --join` make `node`. */
export function placeOf(cluster, node) {
  return ['--data', node.directory, '--listen', `${HOST}:${node.port}`, '--peer-address', `${HOST}:${node.peerPort}`, ...cluster.settings];
}

export const invite = (cluster, ...args) => succeed(cluster, ['member', 'invite', ...args]);

/** Starts a node that `init`, `restore` or `recover` has made, with the token that it was given. */
export async function startFounder(cluster, node) {
  node.token = node.readFile('admin.token').trim();
  await node.start();
  node.id = (await node.status()).id;
  await cluster.leader([node]);
  return node;
}

/** Makes and starts the first node of a new cluster. */
export async function found(cluster, node = blankNode(cluster), args = []) {
  await succeed(cluster, ['init', ...placeOf(cluster, node), ...args], { environment: node.environment });
  await startFounder(cluster, node);
  cluster.token ??= node.token;
  return node;
}

/** Makes and starts the first node of a new cluster, from a backup. */
export async function restore(cluster, file, node = blankNode(cluster)) {
  await succeed(cluster, ['restore', file, ...placeOf(cluster, node)], { environment: node.environment });
  return startFounder(cluster, node);
}

/** Makes `node` a member, and does not start it. */
export async function enrol(cluster, node = blankNode(cluster)) {
  const init = ['init', '--join', await invite(cluster), ...placeOf(cluster, node)];
  node.id = (await succeedWithJson(cluster, init, { environment: node.environment })).id;
  return node;
}

/** Starts `node` with `serve --join`, and waits until it serves. It may not vote yet. */
export async function admit(cluster, node = blankNode(cluster), inviteArgs = []) {
  await node.start(['--join', await invite(cluster, ...inviteArgs), ...placeOf(cluster, node)]);
  node.id = (await node.status()).id;
  return node;
}

/** Adds `count` voters, and returns them once they vote. */
export async function grow(cluster, count) {
  const added = [];
  while (added.length < count) added.push(await admit(cluster));
  await allWell(cluster);
  return added;
}

/** A handover can fail on a busy machine, and then says so. */
export function makeLeader(cluster, node) {
  return until(`node ${node.id} to take over`, async () => {
    const { status } = await rowlock(cluster, ['leader', 'transfer', node.id]);
    return status === EXIT.done && (await cluster.leader()) === node;
  });
}

/** Waits until the leader has noticed that `node` is down. */
export async function awaitUnreachable(cluster, node) {
  await until(`node ${node.id} to count as unreachable`, async () => {
    const { json } = await (await cluster.leader()).request('GET', '/v1/members');
    return !json.members.find(({ id }) => id === node.id).reachable;
  });
}
