import { test } from 'node:test';

import { checkExclusion, checkFirstCome, checkGrantsRise, checkNoGrantToTheDead, checkNoIdleWait } from '../../jepsen/checks/queue.js';
import { assertVerdict, op, refused } from './made-up.js';

const RECONNECT = { a: 'hs' };
const RENEWAL = { a: 'renew' };
const WAITING = { a: 'waiting', id: 1, ticket: 6 };
const all = (...fences) => ({ a: 'locks', all: true, held: fences.map((fence) => ({ fence, session: 's' })) });
const held = (fence, session = 's') => ({ a: 'locks', held: [{ fence, session }] });
const freed = (fence, reason = 'unlocked') => ({ a: 'locks', freed: [{ fence, session: 's', reason }] });
const grant = (process, start, result, fields) => op(process, 'acquire', start, start + 1, { result, ...fields });

const OPS = [grant('a', 0, { fence: 5 }), op('a', 'release', 2, 3, { fence: 5 }), op('b', 'acquire', 0, 1, refused('ERR_SESSION_EXPIRED'))];
const heard = (messages, ...ops) => ({ ops: [...OPS, ...ops], notes: [RECONNECT, ...messages].map((message) => ({ kind: 'heard', process: 'b', message })) });

test('a grant needs the release before it, unless a reconnect lies between', () => {
  assertVerdict(checkExclusion(heard([all(5), freed(5), held(7), RECONNECT, all(8)])), 'valid');
  assertVerdict(checkExclusion(heard([all(5), held(7)])), 'invalid', /fences 5 and 7 were held at once/);
  assertVerdict(checkExclusion(heard([all(5, 7)])), 'invalid', /fences 5 and 7 were held at once/);
});

test('a release that succeeds after the next grant shows two holders', () => {
  assertVerdict(checkExclusion(heard([all(5)], grant('b', 1.5, { fence: 7 }))), 'valid');
  assertVerdict(checkExclusion(heard([all(5)], grant('b', 0.5, { fence: 7 }))), 'invalid', /a still held fence 5 after b had got 7/);
});

test('fences rise, also across reconnects', () => {
  assertVerdict(checkGrantsRise(heard([all(5), RECONNECT, all(5), freed(5), held(7)])), 'valid');
  assertVerdict(checkGrantsRise(heard([all(5), freed(5), held(5)])), 'invalid', /fence 5 after 5/);
  assertVerdict(checkGrantsRise(heard([all(5), RECONNECT, all(4)])), 'invalid', /fence 4 after 5/);
});

const servedAfter = (first, fields) => checkFirstCome({ ops: [grant('a', 0, { fence: 30, session: '1', ticket: 10 }, fields), grant('b', 0, { fence: 20, ...first })] });

test('neither a later ticket nor a later session is served first', () => {
  assertVerdict(servedAfter({ session: '2', ticket: 9 }), 'valid');
  assertVerdict(servedAfter({ session: '2' }), 'valid');
  assertVerdict(servedAfter({ session: '2', ticket: 11 }), 'invalid', /b got fence 20 before a/);
  assertVerdict(servedAfter({ session: '19' }), 'invalid', /b got fence 20 before a/);
});

test('a short wait may have lost its place', () => assertVerdict(servedAfter({ session: '2', ticket: 11 }, { isImpatient: true }), 'valid'));

test('a session that has ended gets nothing', () => {
  assertVerdict(checkNoGrantToTheDead(heard([all(5), freed(5), held(7), freed(7, 'expired'), held(8, 'another')])), 'valid');
  assertVerdict(checkNoGrantToTheDead(heard([all(5), freed(5, 'expired'), held(7)])), 'invalid', /fence 7 went to session s/);
  assertVerdict(checkNoGrantToTheDead(heard([{ a: 'session', session: 's' }, { a: 'lock', fence: 7, session: 's' }])), 'invalid', /fence 7 went to session s/);
});

test('a lock that is waited for is never free', () => {
  const before = [all(5), WAITING, RENEWAL, freed(5)];
  assertVerdict(checkNoIdleWait(heard([...before, held(7), RENEWAL])), 'valid');
  assertVerdict(checkNoIdleWait(heard([...before, { a: 'lock', id: 1 }, RENEWAL])), 'valid');
  assertVerdict(checkNoIdleWait(heard([...before, RECONNECT, all(), RENEWAL])), 'valid');
  assertVerdict(checkNoIdleWait(heard([...before, RENEWAL])), 'invalid', /waiting with ticket 6 for a free lock/);
});
