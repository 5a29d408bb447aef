// Clients of the ZooKeeper port, and the lock recipe.
import assert from 'node:assert/strict';

import { EPHEMERAL, SEQUENTIAL, ZooKeeperWire } from './wire.js';

export const zookeeperPort = (node) => node.port + 300;

export const locksToken = (cluster, sub, role = 'editor', claims = {}) => cluster.nodes[0].createToken({ sub, grants: { '@locks': role }, ...claims });

/** Its session outlasts any test, unless `timeout` says otherwise. */
export async function connect(cluster, { node = cluster.nodes[0], ...options } = {}) {
  const client = await ZooKeeperWire.connect({ port: zookeeperPort(node), token: cluster.token, timeout: 40_000, ...options });
  cluster.atTearDown(() => client.close());
  return client;
}

/** The reply, which must be no error. */
export async function ok(call) {
  const reply = await call;
  assert.equal(reply.error ?? reply.failure ?? null, null);
  return reply;
}

export const errorOf = async (call) => (await call).error;

/** Resolves once the lock is held, to the `path` that releases it and the `fence`. */
export async function lock(client, parent) {
  const { path, stat } = await ok(client.create(`${parent}/lock-`, { flags: EPHEMERAL | SEQUENTIAL, stat: true }));
  for (;;) {
    const queue = (await ok(client.getChildren(parent))).children.map((name) => `${parent}/${name}`).sort();
    assert.ok(queue.includes(path));
    const ahead = queue[queue.indexOf(path) - 1];
    if (!ahead) return { path, fence: stat.czxid };
    const gone = client.nextEvent(ahead);
    if (!(await errorOf(client.getData(ahead, true)))) await gone;
  }
}
