// What the tests of limits share: clients that misbehave, and one that does not.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';

import { COLLECTION, documentPath } from '../support/node.js';
import { HOST } from '../support/ports.js';
import { restAs } from '../support/rest.js';
import { until } from '../support/wait.js';

export const QUOTA = 'ERR_QUOTA_EXCEEDED';

export const optionsOf = (settings) => Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);

export const editor = (cluster, sub, node) => restAs(cluster, { sub, grants: { [COLLECTION]: 'editor' } }, node);

export const hits = async (node, limit) => (await node.metrics())[`rowlock_limit_hits_total{limit="${limit}"}`];

export const head = (method, path, token, ...headers) =>
  [`${method} ${path} HTTP/1.1`, 'Host: test', `Authorization: Bearer ${token}`, ...headers, '', ''].join('\r\n');

/** A connection that sends what it is told to. Unless it `reads`, what comes stays in the kernel. */
export async function bareConnection(node, { reads = true } = {}) {
  const socket = connect(node.port, HOST).on('error', () => {});
  socket.received = '';
  if (reads) socket.on('data', (data) => (socket.received += data));
  socket.status = async () => Number((await until('a response', () => socket.received.match(/^HTTP\/1.1 (\d+)[^]*\}\n$/)))[1]);
  await once(socket, 'connect');
  return socket;
}

let honestCount = 0;

/** Somebody else connects, types and reads. */
export async function assertOthersWork(cluster) {
  const honest = await editor(cluster, `honest-${++honestCount}`);
  const id = cluster.newDocumentId();
  const socket = await cluster.socket({ token: honest.token });
  assert.equal((await socket.ask('s', id)).error, undefined);
  assert.equal((await socket.submit(id, 0, { create: { type: 'rich-text', data: [{ insert: 'works' }] } })).error, undefined);
  assert.equal((await honest.send('GET', documentPath(id, '/text'))).text, 'works');
  assert.ok((await honest.must('POST', documentPath(id, '/locks'), { index: 0, length: 0 })).fence);
  socket.close();
}
