import { test } from 'node:test';

import { checkPast } from '../../jepsen/checks/past.js';
import { assertVerdict, op, refused } from './made-up.js';

const notes = ['one', 'two', 'one'].map((digest, index) => ({ kind: 'version', key: 'k', v: index + 1, digest }));
const read = (asked, v, digest) => op('r', 'read', 0, 1, { ...asked, result: { v, digest } });
const judged = (...ops) => checkPast({ notes, ops: [read({ v: 1 }, 1, 'one'), read({ ts: 5 }, 2, 'two'), ...ops] });

test('a past version is what the subscriber saw', () => {
  assertVerdict(judged(), 'valid');
  assertVerdict(judged(read({ v: 2 }, 2, 'one')), 'invalid', /at version 2 is not what the subscriber saw/);
  assertVerdict(judged(read({ ts: 5 }, 3, 'two')), 'invalid', /at version 3 is not/);
});

test('a name leads to its version', () => assertVerdict(judged(read({ name: 'n', v: 1 }, 3, 'one')), 'invalid', /asked for version 1, and got 3/));

test('a version that has been seen can be read, given a quorum', () => {
  assertVerdict(judged(op('r', 'read', 0, 1, refused('ERR_NO_QUORUM', { v: 3 }))), 'valid');
  assertVerdict(judged(op('r', 'read', 0, 1, refused('ERR_HISTORY_TRIMMED', { v: 3 }))), 'invalid', /ERR_HISTORY_TRIMMED for version 3/);
});

test('a restore brings back its version', () => {
  const restore = (v) => op('r', 'restore', 0, 1, { v, result: { v: 3 } });
  assertVerdict(judged(restore(1)), 'valid');
  assertVerdict(judged(restore(2)), 'invalid', /version 3 is not version 2/);
});
