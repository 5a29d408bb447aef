import assert from 'node:assert/strict';
import { test } from 'node:test';

import { checkLocks, checkRegisters } from '../../jepsen/checks/linearizable.js';
import { assertVerdict, op, refused } from './made-up.js';

const write = (value, start, end, fields) => op('w', 'write', start, end, { value, ...fields });
const read = (result, start, end, fields) => op('r', 'read', start, end, { result, ...fields });
const registers = (...ops) => checkRegisters({ ops });

test('a register may be read before, during and after a write', () => {
  assertVerdict(registers(read('', 0, 1), write('1', 2, 9), read('', 3, 4), read('1', 5, 6), read('1', 10, 11)), 'valid');
});

test('a stale read is not linearizable, and gets a picture', () => {
  const result = registers(write('1', 0, 1), write('2', 2, 3), read('1', 4, 5));
  assertVerdict(result, 'invalid', /of k is not linearizable/);
  assert.match(result.pictures[0].picture, /r: read/);
});

test('an unknown write may take effect at any later time, but only once', () => {
  const ops = [write('1', 0, 1, { type: 'info' }), write('2', 2, 3), read('2', 4, 5), read('1', 6, 7)];
  assertVerdict(registers(...ops), 'valid');
  assertVerdict(registers(...ops, read('2', 8, 9)), 'invalid');
});

test('a refused write must not be read', () => {
  assertVerdict(registers(write('1', 0, 1), write('2', 2, 3, refused('ERR_DISK_FULL')), read('2', 4, 5)), 'invalid');
});

test('each key is a register of its own', () => {
  assertVerdict(registers(write('1', 0, 1), read('', 2, 3, { key: 'other' }), read('1', 4, 5)), 'valid');
});

test('a history with nothing read is unknown', () => {
  assertVerdict(registers(write('1', 0, 1), read(undefined, 2, 3, { type: 'info' })), 'unknown', /saw no reads/);
});

test('a search that runs out of time is unknown', () => {
  const concurrent = Array.from({ length: 40 }, (_, index) => write(String(index), 0, 1));
  assertVerdict(checkRegisters({ ops: [...concurrent, read('never written', 2, 3)] }, 50), 'unknown', /out of time/);
});

const grant = (process, fence, start) => op(process, 'acquire', start, start + 1, { result: { fence } });
const conflict = (process, holder, start) => op(process, 'acquire', start, start + 1, refused('ERR_ROW_LOCKED', { holder }));
const release = (process, fence, start, fields) => op(process, 'release', start, start + 1, { fence, ...fields });
const lostAttempt = (process, start) => op(process, 'acquire', start, start + 1, { type: 'info' });
const afterOneTurn = (...ops) => checkLocks({ ops: [grant('a', 5, 0), conflict('b', 'a', 2), release('a', 5, 4), ...ops] });

test('a lock passes from holder to holder, who may ask again', () => {
  assertVerdict(afterOneTurn(grant('b', 6, 10), grant('b', 6, 12), release('a', 5, 14, refused('ERR_STALE_FENCE'))), 'valid');
});

test('a request whose answer was lost may have got the lock, or freed it', () => {
  assertVerdict(afterOneTurn(lostAttempt('b', 10), conflict('a', 'b', 12), grant('b', 6, 14)), 'valid');
  assertVerdict(afterOneTurn(lostAttempt('b', 10), grant('a', 6, 12)), 'valid');
  assertVerdict(afterOneTurn(grant('b', 6, 10), release('b', 6, 12, { type: 'info' }), grant('a', 7, 14)), 'valid');
});

for (const [what, ops] of Object.entries({
  'two holders at once': [grant('a', 6, 10), grant('b', 7, 12)],
  'a fence that does not rise': [grant('b', 5, 10)],
  'a new fence for a lock that is still held': [grant('b', 6, 10), grant('b', 7, 12)],
  'a conflict with nobody': [conflict('b', 'a', 10)],
  'a conflict with the wrong holder': [grant('a', 6, 10), conflict('b', 'c', 12)],
  'a second release': [release('a', 5, 10)],
  'a lock that vanishes': [grant('b', 6, 10), release('b', 6, 12, refused('ERR_STALE_FENCE'))],
})) {
  test(`${what} is not linearizable`, () => assertVerdict(afterOneTurn(...ops), 'invalid'));
}

test('a lock that nobody contended for is unknown', () => {
  assertVerdict(checkLocks({ ops: [grant('a', 5, 0), release('a', 5, 2)] }), 'unknown', /saw no conflicts/);
});
