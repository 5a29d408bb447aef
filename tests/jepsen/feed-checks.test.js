import { test } from 'node:test';

import { checkFeedCommits, checkFeedIsWhole, checkFeedOrder, checkOutbox } from '../../jepsen/checks/feed.js';
import { assertVerdict, op, refused } from './made-up.js';

const edit = (cursor, commit, d, v, text, last = false) => ({ cursor, commit, last, kind: 'op', d, v, op: text });
const message = (cursor, commit, transfer) => ({ cursor, commit, last: true, kind: 'message', transfer });
const transact = (transfer, start, legs, fields) => op('teller', 'transact', start, start + 1, { transfer, legs, ...fields });

const EVENTS = [edit('a', 1, 'x', 1, 'one'), edit('b', 1, 'y', 1, 'one'), message('c', 1, 'one'), edit('d', 2, 'x', 2, 'two'), message('e', 2, 'two')];
const [A, B, C, D, E] = EVENTS;
const OPS = [
  transact('one', 0, { x: -1, y: 1 }),
  transact('two', 2, { x: -1, 'k.counter': 1 }, { type: 'info' }),
  transact('never', 2, { x: -1, y: 1 }, { type: 'info' }),
  op('clerk', 'read', 8, 9, { isFinal: true, result: { x: { v: 2, entries: [['one'], ['two']] }, y: { v: 1, entries: [['one']] } } }),
];

const got = (events, fields) => ({ kind: 'events', process: 'r', events, ...fields });
const historyOf = (notes, ops = OPS) => ({ ops, notes: [...notes, { kind: 'readers', processes: ['r'] }] });

test('a consumer and a webhook may get events again', () => {
  for (const notes of [
    [got([A, B]), got([C, D, E])],
    [got([A, B], { stored: '' }), got([A, B, C], { stored: '' }), got([D, E], { stored: 'c' })],
    [got([A, B], { delivery: '1' }), got([C, D, E], { delivery: '2' }), got([A, B], { delivery: '1' })],
  ]) {
    for (const check of [checkFeedOrder, checkFeedIsWhole, checkFeedCommits, checkOutbox]) assertVerdict(check(historyOf(notes)), 'valid');
  }
});

for (const [check, notes, reason, ops] of [
  [checkFeedOrder, [got([B, A])], /r got a after b/],
  [checkFeedOrder, [got([A]), got([A])], /r got a twice/],
  [checkFeedOrder, [got([A, B], { delivery: '1' }), got([B], { delivery: '2' })], /r got b twice/],
  [checkFeedOrder, [got([A], { stored: 'a' })], /though it had stored a/],
  [checkFeedOrder, [got([A]), got([{ ...A, op: 'other' }], { process: 's' })], /s got another event at a/],
  [checkFeedOrder, [], /r could not resume/, [op('r', 'follow', 0, 1, refused('ERR_CURSOR_EXPIRED'))]],
  [checkFeedIsWhole, [got([B, C, D, E])], /version 2 of x when 1 was due/],
  [checkFeedIsWhole, [got([A, B, C])], /x up to version 1, and it is at 2/],
  [checkFeedIsWhole, [got([...EVENTS, edit('f', 3, 'y', 2, 'never')])], /y up to version 2, and it is at 1/],
  [checkFeedIsWhole, [], /y up to version 0/],
  [checkFeedCommits, [got([A, D, B, C, E])], /commit 1 after 2/],
  [checkFeedCommits, [got([{ ...A, last: true }, B, C])], /last: true at a/],
  [checkFeedCommits, [got([{ ...A, commit: 0, last: true }, B, C])], /one in one commit with \[y\]/],
  [checkFeedCommits, [got([{ ...A, op: 'never' }, B, C])], /something else in x/],
  [checkFeedCommits, [got([{ ...D, commit: 0 }, { ...E, commit: 0 }, A, B, C])], /commit 0 before 1, which was acknowledged/],
  [checkOutbox, [got([A, B, C, D])], /0 messages of two, which committed/],
  [checkOutbox, [got([...EVENTS, message('f', 3, 'never')])], /1 messages of never, which did not commit/],
  [checkOutbox, [got([...EVENTS, message('f', 3, 'one')])], /2 messages of one/],
]) {
  test(`${check.name} finds ${reason.source}`, () => assertVerdict(check(historyOf(notes, ops)), 'invalid', reason));
}
