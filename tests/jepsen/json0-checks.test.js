import { test } from 'node:test';

import { checkCounter, checkGuardedPath, checkJsonExactlyOnce } from '../../jepsen/checks/json0.js';
import { assertVerdict, op, refused } from './made-up.js';

const copy = (data) => ({ kind: 'copy', node: 'n1', key: 'k', v: 9, text: JSON.stringify(data) });

test('tokens count wherever they stand in the document', () => {
  const ops = ['a-1.1', 'a-1.2'].map((value) => op('a', 'insert', 0, 1, { value }));
  const judged = (data) => checkJsonExactlyOnce({ ops, notes: [copy(data)] });
  assertVerdict(judged({ list: [{ token: 'a-1.1' }], count: 5, text: 'a-1.2;' }), 'valid');
  assertVerdict(judged({ list: [{ token: 'a-1.1' }], text: 'a-1.2;a-1.1;' }), 'invalid', /a-1.1 is there 2 times/);
  assertVerdict(judged({ list: [], text: 'a-1.2;' }), 'invalid', /a-1.1 was acknowledged, and is lost/);
});

const ADDITIONS = [op('a', 'add', 0, 1, { value: 3 }), op('b', 'add', 0, 1, { value: 40 }), op('b', 'add', 2, 3, refused('ERR_DISK_FULL', { value: 500 }))];
const counted = (count, ...ops) => checkCounter({ ops: [...ADDITIONS, ...ops], notes: [copy({ count })] });

test('a counter has each acknowledged addition once, and no refused one', () => {
  assertVerdict(counted(43), 'valid');
  for (const count of [40, 46, 543]) assertVerdict(counted(count), 'invalid', /but 43 was added/);
});

test('an addition without an answer leaves the counter in doubt', () => assertVerdict(counted(50, op('a', 'add', 2, 3, { type: 'info', value: 7 })), 'unknown'));

const write = (process, v, fields) => op(process, 'insert', 2, 3, { value: 'token', result: { v }, ...fields });
const guarded = (...ops) => checkGuardedPath({
  ops: [
    op('a', 'acquire', 0, 1, { result: { fence: 5, v: 10 } }),
    write('a', 13, { fence: 5, isGuarded: true }),
    op('x', 'move', 1, 2),
    ...['ERR_STALE_FENCE', 'ERR_ROW_LOCKED'].map((code) => write('x', 0, refused(code, { isGuarded: true }))),
    ...ops,
  ],
});

test('others may write beside a locked path, but not beneath it', () => {
  assertVerdict(guarded(write('x', 11)), 'valid');
  assertVerdict(guarded(write('x', 11, { isGuarded: true })), 'invalid', /at version 11, while a held/);
});

test('a lock that has lost its element refuses edits elsewhere', () => {
  assertVerdict(guarded(op('x', 'delete', 2, 3, refused('ERR_ROW_LOCKED'))), 'invalid', /ERR_ROW_LOCKED for a delete outside the lock/);
});
