// Clients of the Redis port.
import assert from 'node:assert/strict';

import { OK, RedisWire } from './wire.js';

export const redisPort = (node) => node.port + 200;

export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

export const locksToken = (cluster, sub, role = 'editor', claims = {}) => cluster.nodes[0].createToken({ sub, grants: { '@locks': role }, ...claims });

/** With a `token` of null, it sends none. */
export async function connect(cluster, { node = cluster.nodes[0], token = cluster.token, protocol = 2 } = {}) {
  const client = await RedisWire.connect(redisPort(node), { ca: node.ca });
  cluster.atTearDown(() => client.close());
  if (token) assert.deepEqual(await client.call('AUTH', token), OK);
  if (protocol === 3) assert.ok((await client.call('HELLO', 3)).map);
  return client;
}

export function assertError(reply, pattern) {
  assert.match(reply?.error ?? `no error, but ${JSON.stringify(reply)?.slice(0, 200)}`, pattern);
}
