import { test } from 'node:test';

import { checkFencesRise } from '../../jepsen/checks/fences.js';
import { checkGuardedRow } from '../../jepsen/checks/guarded-row.js';
import { checkSessionsLast } from '../../jepsen/checks/sessions.js';
import { assertVerdict, op, refused } from './made-up.js';

const grant = (process, fence, start, end, v) => op(process, 'acquire', start, end, { result: { fence, v, session: 's' } });
const fences = (...ops) => checkFencesRise({ ops });

test('concurrent grants may come in either order, and a holder may be told its fence again', () => {
  assertVerdict(fences(grant('a', 6, 0, 2), grant('b', 5, 1, 3), grant('b', 5, 4, 5)), 'valid');
});

test('a later grant needs a higher fence, unless a lost attempt may have got it earlier', () => {
  const ops = [grant('a', 7, 2, 3), grant('c', 6, 2, 9), grant('b', 5, 4, 5)];
  assertVerdict(fences(...ops), 'invalid', /fence 5 was granted after 7/);
  assertVerdict(fences(op('b', 'acquire', 0, 1, { type: 'info' }), ...ops), 'valid');
});

test('a fence goes to one holder', () => assertVerdict(fences(grant('a', 5, 0, 1), grant('b', 5, 2, 3)), 'invalid', /went to a on k and to b/));

test('one fence shows no rise', () => assertVerdict(fences(grant('a', 5, 0, 1)), 'unknown'));

const write = (process, fence, start, v) => op(process, 'insert', start, start + 1, { value: 'token', fence, result: { v } });
const TURN = [grant('a', 5, 0, 1, 10), write('a', 5, 2, 12), op('a', 'release', 4, 5, { fence: 5 })];
const REFUSALS = ['ERR_STALE_FENCE', 'ERR_ROW_LOCKED'].map((code) => op('x', 'insert', 0, 1, refused(code)));
const guarded = (...ops) => checkGuardedRow({ ops: [...TURN, ...REFUSALS, ...ops] });

test('anybody may write before a grant, and after its holder has last been seen', () => {
  assertVerdict(guarded(write('x', undefined, 0, 9), write('x', undefined, 3, 13), grant('b', 6, 3, 6, 13)), 'valid');
});

test('nobody else may write while the row is held', () => {
  assertVerdict(guarded(write('x', undefined, 1, 10)), 'invalid', /at version 10, while a held the row/);
});

test('a fence is dead once a later one is granted, or once it is released', () => {
  assertVerdict(guarded(grant('b', 6, 1, 3, 12)), 'invalid', /under fence 5, after 6 was granted/);
  assertVerdict(guarded(write('a', 5, 6, 13)), 'invalid', /after its release/);
});

test('a row that nobody attacked is unknown', () => assertVerdict(checkGuardedRow({ ops: TURN }), 'unknown', /stale fences/));

const staleAt = (time) => op('a', 'insert', time, time + 1, refused('ERR_STALE_FENCE', { fence: 5 }));
const renewed = (session, ...ops) => checkSessionsLast({ ops: [grant('a', 5, 0, 1), op('a', 'renew', 100, 300, { result: { session, ttl: 500 } }), ...ops] });

test('a lock lasts for the time to live from when its renewal was sent', () => {
  assertVerdict(renewed('s', write('a', 5, 400, 1), staleAt(610)), 'valid');
  assertVerdict(renewed('s', staleAt(500)), 'invalid', /lost fence 5 at least \d+ ms early/);
});

test('the renewal of another session shows nothing', () => assertVerdict(renewed('another', staleAt(500)), 'unknown'));
