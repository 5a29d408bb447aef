// Filling collections and asking about them, on a raw socket.
import assert from 'node:assert/strict';

import { JSON0 } from './cases.js';

let lastQueryId = 0;

export async function submitAll(socket, collection, edits) {
  for (const { id, ...fields } of edits) socket.send({ ...socket.opMessage(id, null, fields), c: collection });
  for (let left = edits.length; left; left--) assert.equal((await socket.take(({ a, op, create, del }) => a === 'op' && !op && !create && !del)).error, undefined);
}

/** A snapshot whose type is null is created and then deleted. */
export async function store(socket, collection, snapshots) {
  await submitAll(socket, collection, snapshots.map(({ id, type, data }) => ({ id, create: { type: type ?? JSON0, data } })));
  await submitAll(socket, collection, snapshots.filter(({ type }) => type === null).map(({ id }) => ({ id, del: true })));
}

export function ask(socket, action, collection, query, fields) {
  const message = { a: action, id: ++lastQueryId, c: collection, q: query, ...fields };
  socket.send(message);
  return socket.take(({ a, id }) => a === action && id === message.id);
}

/** The ids, or the count. */
export async function fetchAnswer(socket, collection, query) {
  const { data, extra, error } = await ask(socket, 'qf', collection, query);
  assert.equal(error, undefined, JSON.stringify(query));
  return extra ?? data.map(({ d }) => d);
}
