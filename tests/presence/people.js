// Stock clients that use presence, and what they see of each other.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';

import richText from 'rich-text';

import { call } from '../support/client.js';
import { COLLECTION, documentPath } from '../support/node.js';
import { until } from '../support/wait.js';

export const RICH_TEXT = richText.type.uri;

export const channelOf = (id) => `${COLLECTION}.${id}`;

export const caret = (index) => ({ index, length: 0 });

/** Waits until `read` gives `expected`, and otherwise fails with the difference. */
export async function settlesOn(read, expected) {
  const now = async () => JSON.parse(JSON.stringify(await read()));
  await until('presence to settle', async () => isDeepStrictEqual(await now(), expected)).catch(async () => assert.deepEqual(await now(), expected));
}

export const sees = (person, expected) => settlesOn(() => person.presence.remotePresences, expected);

/** Joins document `id`, or else the plain `channel`, with the presence id `name`. */
export async function join(client, name, { id, channel }) {
  const { connection } = client;
  const doc = id && connection.get(COLLECTION, id);
  const presence = id ? connection.getDocPresence(COLLECTION, id) : connection.getPresence(channel);
  // In the order in which a snapshot would wipe the cursors, if they came first.
  await Promise.all([call(presence, 'subscribe'), doc && call(doc, 'subscribe')]);
  const local = presence.create(name);
  return { name, client, connection, doc, presence, local, show: (value) => call(local, 'submit', value) };
}

/** The same for a new client of the user `name`. Other options are those of `cluster.client`. */
export async function arrive(cluster, name, { id, channel, ...options }) {
  return join(cluster.client({ token: await cluster.tokenFor(name), ...options }), name, { id, channel });
}

export const whoIsIn = async (node, id) => (await node.request('GET', documentPath(id, '/presence'))).json;

export const usersIn = async (node, id) => (await whoIsIn(node, id)).users.map(({ user }) => user);

/** For raw sockets. */
export const cursorMessage = (id, fields) => ({ a: 'p', ch: channelOf(id), c: COLLECTION, d: id, t: RICH_TEXT, v: 1, pv: 0, ...fields });

/** Sends a `p`, and returns its answer. */
export function submit(socket, message) {
  socket.send(message);
  return socket.take((reply) => reply.a === 'p' && (reply.error || (reply.src === socket.id && reply.id === message.id)));
}

export const hear = (socket, id, matches = () => true) => socket.take((message) => message.a === 'p' && message.id === id && matches(message));

export async function watch(cluster, ch, options) {
  const socket = await cluster.socket(options);
  assert.deepEqual(await socket.request({ a: 'ps', ch, seq: 1 }), { a: 'ps', ch, seq: 1 });
  assert.deepEqual(await socket.next(), { a: 'pr', ch });
  return socket;
}
