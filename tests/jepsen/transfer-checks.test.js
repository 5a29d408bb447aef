import { test } from 'node:test';

import { checkOtherRowsStayOpen, checkOutcomes, checkPromises, checkTotals } from '../../jepsen/checks/transfers.js';
import { assertVerdict, op, refused } from './made-up.js';

const UNKNOWN = { type: 'info' };

const act = (transfer, f, start, fields) => op('teller', f, start, start + 1, { transfer, legs: { from: -5, to: 5 }, ...fields });
const account = (...entries) => ({ balance: entries.reduce((sum, [, amount]) => sum + amount, 0), entries });
const reading = (start, result) => op('auditor', 'read', start, start + 1, { isFinal: true, result });
const showing = (start, ...ids) => reading(start, { from: account(...ids.map((id) => [id, -5])), to: account(...ids.map((id) => [id, 5])) });

test('a read adds up, and shows each transfer once in both accounts', () => {
  const read = (from, to, counter = { balance: 0 }) => checkTotals({ ops: [act('s', 'transact', 0), act('t', 'transact', 0), reading(2, { from, to, counter })] });
  assertVerdict(read(account(['t', -5]), account(['t', 5])), 'valid');
  assertVerdict(read(account(['t', -5]), account()), 'invalid', /a total of -5/);
  assertVerdict(read(account(['t', -5]), account(['t', 5]), { balance: 1 }), 'invalid', /a total of 1/);
  assertVerdict(read(account(['s', -5]), account(['t', 5])), 'invalid', /s shows as \[\] in to/);
  assertVerdict(read(account(['t', -5], ['t', -5]), account(['t', 5], ['t', 5])), 'invalid', /t shows as \[5,5\]/);
});

const EVERY_WAY = [
  act('a', 'transact', 0), act('a', 'revert', 2), act('b', 'prepare', 0), act('b', 'commit', 2), act('b', 'revert', 4),
  act('c', 'abort', 0), act('c', 'prepare', 2, refused('ERR_TRANSACTION_ABORTED')), act('d', 'transact', 0, refused('ERR_PRECONDITION_FAILED', { isDoomed: true })),
];

test('a transfer shows from its commit to its revert', () => {
  const outcome = (...ops) => checkOutcomes({ ops: [...EVERY_WAY, ...ops] });
  assertVerdict(outcome(act('t', 'transact', 10, UNKNOWN), showing(12), showing(14, 't'), act('t', 'revert', 16, UNKNOWN), showing(18, 't'), showing(20)), 'valid');
  assertVerdict(outcome(), 'unknown', /k was not read at the end/);
  assertVerdict(outcome(act('t', 'transact', 10), showing(12)), 'invalid', /t was committed, and then missing/);
  assertVerdict(outcome(act('t', 'transact', 10, UNKNOWN), showing(12, 't'), showing(14)), 'invalid', /then missing/);
  assertVerdict(outcome(act('t', 'transact', 10, refused('ERR_NO_QUORUM')), showing(12, 't')), 'invalid', /t showed without a commit/);
  assertVerdict(outcome(act('t', 'prepare', 10), showing(12, 't'), act('t', 'commit', 14)), 'invalid', /t showed without a commit/);
  assertVerdict(outcome(showing(12, 'a')), 'invalid', /a still showed after its revert/);
  assertVerdict(outcome(act('c', 'commit', 10)), 'invalid', /c was both committed and aborted/);
  assertVerdict(outcome(act('d', 'transact', 10)), 'invalid', /d was committed under a false condition/);
});

test('only an outage, a deadline or an abort stands between a prepare and its commit', () => {
  const promised = (ops, ...ids) => checkPromises({ ops: [...EVERY_WAY, ...ops], notes: [{ kind: 'in-doubt', ids }] });
  const failing = (error, fields) => [act('t', 'prepare', 10, fields), act('t', 'commit', 14, refused(error))];
  assertVerdict(promised(failing('ERR_NO_QUORUM')), 'valid');
  assertVerdict(promised(failing('ERR_TRANSACTION_ABORTED', { timeout: 1 })), 'valid');
  assertVerdict(promised([...failing('ERR_TRANSACTION_ABORTED'), act('t', 'abort', 12, UNKNOWN)]), 'valid');
  assertVerdict(promised(failing('ERR_DISK_FULL')), 'invalid', /its commit failed with ERR_DISK_FULL/);
  assertVerdict(promised([act('c', 'prepare', 10)]), 'invalid', /c was prepared after its abort/);
  assertVerdict(promised([], 't'), 'invalid', /t is still prepared/);
});

test('other rows stay open while a transfer is prepared', () => {
  const edited = (start, fields) => checkOtherRowsStayOpen({ ops: [act('t', 'prepare', 0), act('t', 'commit', 4), op('b', 'insert', start, start + 1, { key: 'to', value: 'note', ...fields })] });
  assertVerdict(edited(2), 'valid');
  assertVerdict(edited(6), 'unknown');
  assertVerdict(edited(2, refused('ERR_ROW_LOCKED')), 'invalid', /note was locked out/);
});
