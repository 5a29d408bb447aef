// Where Rowlock differs from ShareDB on purpose, as docs/compatibility.md lists it.
// Each script returns a function that observes the outcome.
import assert from 'node:assert/strict';

import { JSON0, RICH_TEXT, share, TEXT } from './types.js';

const add = (amount) => [{ p: [], na: amount }];

/** The error codes that these requests get, with Ada's text document at version 1. Null is an error without a code. */
const errorsOf = (...requests) => async (stage) => {
  await share(stage, TEXT, 'abc');
  const stranger = await stage.stranger();
  for (const request of requests) await stranger.ask({ d: 'doc', ...request });
  return () => stage.errorCodes;
};

/** What Bob hears when Ada submits `op`. */
const relayOf = (kind, op) => async (stage) => {
  const { a, b } = await share(stage, kind, kind.content('abc'));
  const heard = [];
  b.on('op', (relayed) => heard.push(relayed));
  await stage.run(a, 'submitOp', op);
  return () => heard;
};

/** Returns once Ada sees Bob's presence. */
async function showBobToAda({ run, settleUntil }, { ada, bob, a, b }, { listens }) {
  const [hers, his] = [ada.presence(a), bob.presence(b)];
  const observe = () => Object.keys(hers.remotePresences);
  await run(hers, 'subscribe');
  if (listens) await run(his, 'subscribe');
  await run(bob.localPresence(his), 'submit', { index: 1, length: 0 });
  await settleUntil(() => observe().length);
  assert.deepEqual(observe(), ['bob']);
  return observe;
}

export const DIFFERENCES = [
  {
    name: 'a create whose ack was lost does not bring back a document that was deleted meanwhile',
    sharedb: { v: 3, data: 'once' },
    rowlock: { v: 2, data: undefined },
    async script({ people, run, reconnect }) {
      const [ada, bob] = await people('ada', 'bob');
      const a = ada.doc();
      bob.wire.holdsIncoming = true;
      await run(bob.doc(), 'create', 'once');
      await run(a, 'fetch');
      await run(a, 'del');
      await reconnect(bob);
      await run(a, 'fetch');
      return () => ({ v: a.version, data: a.data });
    },
  },
  {
    name: 'the ack of a resend comes after the ops that its author missed, so it needs no fetch',
    sharedb: { fetches: 1, data: 111 },
    rowlock: { fetches: 0, data: 11 },
    async script(stage, { start, run, reconnect } = stage) {
      const { bob, a, b } = await share(stage, JSON0, 0, 'fetch');
      let fetches = 0;
      bob.connection.on('send', (message) => (fetches += message.a === 'f'));
      bob.wire.holdsIncoming = true;
      start(a, 'submitOp', add(1));
      await run(b, 'submitOp', add(10));
      await run(a, 'submitOp', add(100));
      await reconnect(bob);
      return () => ({ fetches, data: b.data });
    },
  },
  {
    name: 'a refused resend stays refused',
    sharedb: 'now it fits',
    rowlock: '',
    async script(stage, { run } = stage) {
      const { a } = await share(stage, TEXT, '');
      const stranger = await stage.stranger();
      const resend = { a: 'op', d: 'doc', v: 2, src: stranger.id, seq: 1, op: ['now it fits'] };
      await stranger.ask(resend);
      await run(a, 'submitOp', []);
      await stranger.ask(resend);
      return () => a.data;
    },
  },
  {
    name: 'cursors end with their document',
    sharedb: ['bob'],
    rowlock: [],
    async script(stage) {
      const shared = await share(stage, RICH_TEXT, RICH_TEXT.content('abc'));
      const observe = await showBobToAda(stage, shared, { listens: true });
      await stage.run(shared.a, 'del');
      return observe;
    },
  },
  {
    name: 'presence goes with its connection even if that never subscribed',
    sharedb: ['bob'],
    rowlock: [],
    async script(stage) {
      const [ada, bob] = await stage.people('ada', 'bob');
      const observe = await showBobToAda(stage, { ada, bob }, { listens: false });
      bob.wire.close();
      return observe;
    },
  },
  {
    name: 'a delete past the end of a text reaches others as one that stops there',
    sharedb: [[1, { d: 9 }]],
    rowlock: [[1, { d: 2 }]],
    script: relayOf(TEXT, [1, { d: 9 }]),
  },
  {
    name: 'a rich-text op reaches others in one form',
    sharedb: [[{ insert: 'x' }]],
    rowlock: [{ ops: [{ insert: 'x' }] }],
    script: relayOf(RICH_TEXT, [{ insert: 'x' }]),
  },
  {
    name: 'an op that would corrupt the document is refused',
    sharedb: [{ insert: 'abc' }, { retain: 6 }, { insert: 'x' }],
    rowlock: [{ insert: 'abc' }],
    async script(stage) {
      const { a } = await share(stage, RICH_TEXT, RICH_TEXT.content('abc'));
      await stage.run(a, 'submitOp', RICH_TEXT.insert(9, 'x'));
      return () => a.data.ops;
    },
  },
  {
    name: 'a snapshot from the future is refused with a code',
    sharedb: [null],
    rowlock: ['ERR_OP_VERSION_NEWER_THAN_CURRENT_SNAPSHOT'],
    script: errorsOf({ a: 'nf', id: 1, v: 2 }),
  },
  {
    name: 'an op without a body is refused with a code',
    sharedb: [null],
    rowlock: ['ERR_OT_OP_BADLY_FORMED'],
    script: errorsOf({ a: 'op', v: 1, seq: 1 }),
  },
  {
    name: 'an unknown type is refused as such',
    sharedb: ['ERR_OT_OP_BADLY_FORMED'],
    rowlock: ['ERR_DOC_TYPE_NOT_RECOGNIZED'],
    script: errorsOf({ a: 'op', d: 'new', seq: 1, create: { type: 'unheard of' } }),
  },
  ...[
    ['an empty id', { d: '' }, 'ERR_MESSAGE_BADLY_FORMED'],
    ['an id with a control character', { d: 'two\nlines' }, 'ERR_MESSAGE_BADLY_FORMED'],
    ['a fractional version', { v: 0.5 }, 'ERR_MESSAGE_BADLY_FORMED'],
    ['an id of 361 bytes', { d: 'x'.repeat(361) }, 'ERR_LIMIT_EXCEEDED'],
    ['a bulk of 10,001 documents', { a: 'bu', b: Array.from({ length: 10_001 }, (_, id) => `${id}`) }, 'ERR_LIMIT_EXCEEDED'],
  ].map(([what, fields, code]) => ({ name: `${what} is refused`, sharedb: [], rowlock: [code], script: errorsOf({ a: 'f', ...fields }) })),
  {
    name: 'a seq too large to count on from is malformed',
    sharedb: ['ERR_CONNECTION_SEQ_INTEGER_OVERFLOW'],
    rowlock: ['ERR_MESSAGE_BADLY_FORMED'],
    script: errorsOf({ a: 'op', v: 1, seq: 2 ** 53, op: [] }),
  },
];
