// Counters, ids, versions and zxids.
import { test } from 'node:test';

import { checkIdsRise, checkSegments, checkUniqueIds } from '../../jepsen/checks/ids.js';
import { checkCounters, checkVersionedRegisters } from '../../jepsen/checks/linearizable.js';
import { checkSessionOrder, checkWatches, checkZxidsRise } from '../../jepsen/checks/zookeeper.js';
import { assertVerdict, op, refused } from './made-up.js';

const add = (by, value, start, fields) => op('a', 'add', start, start + 1, { by, result: { value }, ...fields });
const peek = (value, start) => op('r', 'peek', start, start + 1, { result: { value } });

test('a counter is the sum of what was added, with each unknown addition at most once', () => {
  const counted = (...ops) => checkCounters({ ops: [peek(null, 0), add(5, '5', 2), ...ops] });
  const lost = add(2, undefined, 4, { type: 'info' });
  assertVerdict(counted(lost, peek('5', 6), add(1, '8', 8)), 'valid');
  assertVerdict(counted(lost, peek('9', 6)), 'invalid');
  assertVerdict(counted(add(5, '5', 4)), 'invalid');
  assertVerdict(counted(add(2, undefined, 4, refused('ERR_NO_QUORUM')), peek('7', 6)), 'invalid');
});

test('segments have their size, and share no number', () => {
  const reserved = (...segments) => checkSegments({ ops: segments.map(([by, first, last]) => op('a', 'add', 0, 1, { by, isSegment: true, result: { first, last } })) });
  assertVerdict(reserved([3, '10', '12'], [9, '1', '9']), 'valid');
  assertVerdict(reserved([3, '9', '11'], [9, '1', '9']), 'invalid', /9 is in two segments/);
  assertVerdict(reserved([3, '1', '4']), 'invalid', /should have 3 numbers/);
});

test('no id comes twice, and each kind must have been seen', () => {
  const take = (process, kind, ids, count = ids.length) => op(process, 'take', 0, 1, { kind, count, result: { ids } });
  const taken = (...ops) => checkUniqueIds({ ops: [take('a', 'snowflake', ['9007199254740992', '9007199254740993']), take('a', 'uuid4', ['u']), ...ops] });
  assertVerdict(taken(take('b', 'uuid7', ['v'])), 'valid');
  assertVerdict(taken(), 'unknown', /saw no uuid7 ids/);
  assertVerdict(taken(take('b', 'snowflake', ['9007199254740993'])), 'invalid', /went to a and to b/);
  assertVerdict(taken(take('b', 'uuid7', ['v'], 2)), 'invalid', /asked for 2 ids, and got 1/);
});

test('the ids of one node rise', () => {
  const given = (kind, ...ids) => checkIdsRise({ ops: ids.map(([node, id]) => op('a', 'take', 0, 1, { node, kind, result: { ids: [id] } })) });
  assertVerdict(given('snowflake', ['n1', '9'], ['n2', '8'], ['n1', '10']), 'valid');
  assertVerdict(given('snowflake', ['n1', '10'], ['n1', '9']), 'invalid', /n1 gave the snowflake id 9 after 10/);
  assertVerdict(given('uuid7', ['n1', '0b-00'], ['n1', '0a-ff']), 'invalid', /0a-ff after 0b-00/);
});

test('a versioned write succeeds exactly at its version', () => {
  const CONFLICT = refused('ERR_VERSION_MISMATCH');
  const swap = (value, version, start, fields) => op('w', 'swap', start, start + 1, { value, version, ...fields });
  const read = (value, version, start) => op('r', 'read', start, start + 1, { result: { value, version } });
  const swapped = (...ops) => checkVersionedRegisters({ ops: [read('', 0, 0), swap('a', 0, 2), swap('b', 0, 4, CONFLICT), ...ops] });
  assertVerdict(swapped(swap('c', 1, 6, { type: 'info' }), read('a', 1, 8), read('c', 2, 10)), 'valid');
  assertVerdict(swapped(swap('c', 0, 6)), 'invalid');
  assertVerdict(swapped(swap('c', 1, 6, CONFLICT)), 'invalid');
  assertVerdict(swapped(read('', 0, 6)), 'invalid');
});

test('zxids rise with time, and are never shared', () => {
  const after = (zxid, start) => checkZxidsRise({ ops: [op('a', 'swap', 0, 2, { result: { zxid: 5 } }), op('b', 'swap', start, 9, { result: { zxid } })] });
  assertVerdict(after(4, 1), 'valid');
  assertVerdict(after(4, 3), 'invalid', /4 was given after 5/);
  assertVerdict(after(5, 1), 'invalid', /two writes have the zxid 5/);
});

test('only another session may see less', () => {
  const glance = (session, horizon, version) => op('a', 'glance', 0, 1, { session, result: { horizon, version } });
  const then = (...fields) => checkSessionOrder({ ops: [glance('s', 10, 3), glance(...fields)] });
  assertVerdict(then('another', 9, 2), 'valid');
  assertVerdict(then('s', 9, 3), 'invalid', /zxid 9 after 10/);
  assertVerdict(then('s', 10, 2), 'invalid', /version 2 of k after 3/);
});

test('a watch fires before a reply shows the change', () => {
  const watched = (hasFired) => checkWatches({ notes: [{ kind: 'watch', process: 'a', path: '/p', hasFired }] });
  assertVerdict(watched(true), 'valid');
  assertVerdict(watched(false), 'invalid', /\/p was gone before its watch had fired/);
});
