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

/** Sends them all at once, and returns their replies. */
export async function askAll(socket, action, collection, queries, fields) {
  const messages = queries.map((query) => ({ a: action, id: ++lastQueryId, c: collection, q: query, ...fields }));
  for (const message of messages) socket.send(message);
  const replies = [];
  for (const message of messages) replies.push(await socket.take(({ a, id }) => a === action && id === message.id));
  return replies;
}

export const ask = async (socket, action, collection, query, fields) => (await askAll(socket, action, collection, [query], fields))[0];

/** The ids, the count, or the code of the refusal. */
export const answerIn = ({ data, extra, error }) => error?.code ?? extra ?? data.map(({ d }) => d);

export const fetchAnswer = async (socket, collection, query) => answerIn(await ask(socket, 'qf', collection, query));
