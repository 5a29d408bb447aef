import { test } from 'node:test';

import { checkFencedWrites } from '../../jepsen/checks/fences.js';
import { checkLeasedLocks, checkLeasesLast, checkNothingForTheExpired } from '../../jepsen/checks/leases.js';
import { checkFirstCome } from '../../jepsen/checks/queue.js';
import { assertVerdict, op, refused } from './made-up.js';

const TTL = 100;
const SHARED = { shared: true };
const UNKNOWN = { type: 'info', result: undefined };
const STALE = refused('ERR_STALE_FENCE');
const EXPIRED = refused('ERR_SESSION_EXPIRED', { result: undefined });

/** Each holder has one session, of its own name. */
const act = (who, f, start, fields) => op(who, f, start, start + 1, { session: who, owner: who, ttl: TTL, ...fields });
const grant = (who, fence, start, fields) => act(who, 'acquire', start, { result: { fence }, ...fields });
const conflict = (who, start, fields) => act(who, 'acquire', start, refused('ERR_LOCKED', fields));
const release = (who, fence, start, fields) => act(who, 'release', start, { fence, ...fields });
const guard = (who, fence, start, fields) => act(who, 'guard', start, { fence, ...fields });
const listing = (start, ...holders) => op('viewer', 'inspect', start, start + 1, { result: { holders: holders.map(([who, holds]) => ({ owner: who, session: who, holds })) } });

const afterOneTurn = (ops) => checkLeasedLocks({ ops: [grant('x', 5, 0), conflict('y', 2), release('x', 5, 4), ...ops] });

for (const [what, ops] of Object.entries({
  sharing: [grant('a', 6, 10, SHARED), grant('b', 7, 12, SHARED), conflict('c', 14), listing(16, ['b', 1], ['a', 1])],
  're-entry and its retry': [grant('a', 6, 10), grant('a', 6, 12, { holds: 2 }), grant('a', 6, 14, { holds: 2 }), release('a', 6, 16, { holds: 1 }), guard('a', 6, 18)],
  'a release of all holds at once': [grant('a', 6, 10), grant('a', 6, 12, { holds: 2 }), release('a', 6, 14), grant('b', 7, 16)],
  'a reader behind a waiting writer': [grant('a', 6, 10, SHARED), grant('b', 7, 12, { wait: 50, end: 20 }), conflict('c', 14, SHARED), release('a', 6, 16)],
  'a takeover after the deadline': [grant('a', 6, 10), grant('b', 7, 10 + TTL), guard('a', 6, 12 + TTL, STALE)],
  'a takeover after the end of a session': [grant('a', 6, 10), act('a', 'end', 12, UNKNOWN), grant('b', 7, 14)],
  'a grant whose answer was lost': [grant('a', 0, 10, UNKNOWN), conflict('b', 12), grant('a', 6, 14)],
  'many lost requests that had no effect': [...Array.from({ length: 40 }, (_, index) => release(`r${index}`, 1, 10, UNKNOWN)), grant('b', 7, 12, { end: 20 }), grant('a', 6, 13), release('a', 6, 15)],
  'locks without fences': [grant('a', undefined, 10), conflict('b', 12), release('a', undefined, 14), grant('b', undefined, 16)],
})) {
  test(`leased locks allow ${what}`, () => assertVerdict(afterOneTurn(ops), 'valid'));
}

for (const [what, ops] of Object.entries({
  'two exclusive holders': [grant('a', 6, 10), grant('b', 7, 12)],
  'a reader beside a writer': [grant('a', 6, 10), grant('b', 7, 12, SHARED)],
  'a writer beside a reader': [grant('a', 6, 10, SHARED), grant('b', 7, 12)],
  'a reader refused among readers': [grant('a', 6, 10, SHARED), conflict('b', 12, SHARED)],
  'a conflict with nobody': [conflict('a', 10)],
  'a fence that does not rise': [grant('a', 5, 10)],
  'a new fence on re-entry': [grant('a', 6, 10), grant('a', 7, 12, { holds: 2 })],
  'a lock that is freed by one release of two': [grant('a', 6, 10), grant('a', 6, 12, { holds: 2 }), release('a', 6, 14, { holds: 1 }), grant('b', 7, 16)],
  'a retry that counts twice': [grant('a', 6, 10), grant('a', 6, 12), listing(14, ['a', 2])],
  'a takeover before the deadline': [grant('a', 6, 10), grant('b', 7, TTL)],
  'a takeover from a renewed session': [grant('a', 6, 10), act('a', 'renew', 50), grant('b', 7, 10 + TTL)],
  'a grant to an expired session': [act('a', 'open', 10), grant('b', 6, 12, { ttl: 900 }), grant('a', 7, 20, { wait: 500, end: 300 }), act('a', 'renew', 200, EXPIRED), release('b', 6, 250)],
  'a lock that outlives its session': [grant('a', 6, 10), act('a', 'end', 12), conflict('b', 14)],
  'a write under a released fence': [guard('x', 5, 10)],
  'a fence refused while it holds': [grant('a', 6, 10), guard('a', 6, 12, STALE)],
  'a refused request that holds the lock': [grant('a', 0, 10, refused('ERR_NO_QUORUM', { result: undefined })), listing(12, ['a', 1])],
})) {
  test(`leased locks rule out ${what}`, () => assertVerdict(afterOneTurn(ops), 'invalid', /of k is not linearizable/));
}

test('a lease lasts from its last renewal, unless it is given up', () => {
  const lostAt = (time, ...ops) => checkLeasesLast({ ops: [act('a', 'open', 0), ...ops, act('a', 'renew', time, EXPIRED)] });
  assertVerdict(lostAt(TTL), 'valid');
  assertVerdict(lostAt(TTL, act('a', 'renew', 50, UNKNOWN)), 'valid');
  assertVerdict(lostAt(TTL, act('a', 'renew', 50)), 'invalid', /a lost the lease a at least 44 ms early/);
  assertVerdict(lostAt(20, act('a', 'end', 10, UNKNOWN)), 'unknown', /saw no expired leases/);
});

test('an expired session gets nothing, and is listed nowhere', () => {
  const afterExpiry = (...ops) => checkNothingForTheExpired({ ops: [act('a', 'renew', 200, EXPIRED), act('a', 'acquire', 202, EXPIRED), listing(199, ['a', 1]), ...ops] });
  assertVerdict(afterExpiry(grant('a', 6, 204, { result: { fence: 6, session: 'a new one' } })), 'valid');
  assertVerdict(afterExpiry(grant('a', 6, 204)), 'invalid', /a could acquire in session a/);
  assertVerdict(afterExpiry(act('a', 'renew', 204)), 'invalid', /a could renew in session a/);
  assertVerdict(afterExpiry(listing(204, ['a', 1])), 'invalid', /k still listed session a/);
});

test('no version is written under a fence that an earlier one had replaced', () => {
  const written = (...writes) => checkFencedWrites({ ops: [guard('z', 1, 0, STALE), ...writes.map(([fence, fields], v) => guard('a', fence, 0, { result: { v }, ...fields }))] });
  assertVerdict(written([5], [7, SHARED], [6, SHARED], [8]), 'valid');
  assertVerdict(written([7, SHARED], [5]), 'invalid', /version 1 was written under fence 5, after a write under 7/);
  assertVerdict(written([8], [6, SHARED]), 'invalid', /under fence 6/);
});

test('each name has a queue of its own', () => {
  const served = (key) => checkFirstCome({ ops: [op('a', 'acquire', 0, 1, { result: { fence: 30, ticket: 10 } }), op('b', 'acquire', 0, 1, { key, result: { fence: 20, ticket: 11 } })] });
  assertVerdict(served('another'), 'valid');
  assertVerdict(served('k'), 'invalid');
});
