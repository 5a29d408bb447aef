// Locks that end with a lease: named locks and ZooKeeper's with their session, and Redis's with their key.
//
// Operations name their `session` and its `ttl`. Those on the lease are `open`, `renew` and `end`, and any
// other may say that it `renews`. Those on a lock name its `owner`: `acquire`, `release`, and `guard`, which works
// only while it is held. `inspect` answers with the holders. The ports' errors are translated to Rowlock's codes.
import { checkKeys } from './linearizable.js';
import { ROUNDING_MS } from './sessions.js';
import { byKey, conclude, earliest, groupBy, only, succeeded } from './verdict.js';

const TELLING_REFUSALS = { acquire: 'ERR_LOCKED', release: 'ERR_STALE_FENCE', guard: 'ERR_STALE_FENCE' };

// A lock over WebSocket opens a new session if its own has ended.
const sessionOf = (op) => op.result?.session ?? op.session;

const foundExpired = ({ error }) => error === 'ERR_SESSION_EXPIRED';

/** By session: it ended no sooner than `start`, and no later than `end`, which is Infinity if that is unknown. */
function endingsOf(ops) {
  return new Map([...groupBy(ops.filter(sessionOf), sessionOf)].map(([session, own]) => {
    const renewals = own.filter(({ f, type, renews }) => type === 'ok' && (f === 'renew' || (renews && f !== 'end')));
    const renewed = renewals.reduce((time, { start }) => Math.max(time, start), earliest(own, 'start'));
    const givenUp = earliest(only(own, 'end').filter(({ type }) => type !== 'fail'), 'start');
    const start = Math.min(renewed + (own[0].ttl ?? own[0].result.ttl) - ROUNDING_MS, givenUp);
    const expiries = own.filter(foundExpired);
    const end = earliest([...succeeded(own, 'end'), ...expiries], 'end');
    return [session, { process: own[0].process, start, end, hasExpired: earliest(expiries, 'end') < givenUp }];
  }));
}

const countExpired = (endings) => [...endings.values()].filter(({ hasExpired }) => hasExpired).length;

/** No lease ends before its time to live is up. */
export function checkLeasesLast({ ops }) {
  const endings = endingsOf(ops);
  const problems = [...endings]
    .filter(([, { start, end }]) => end < start)
    .map(([session, { process, start, end }]) => `${process} lost the lease ${session} at least ${Math.round(start - end)} ms early`);
  return conclude({ problems, seen: { 'expired leases': countExpired(endings) } });
}

/** Once a session is known to have ended, it gets no lock, is listed with none, and cannot be renewed. */
export function checkNothingForTheExpired({ ops }) {
  const endings = endingsOf(ops);
  const hadEnded = (session, time) => endings.get(session)?.end < time;
  const attempts = only(ops, 'acquire', 'renew').filter((op) => hadEnded(sessionOf(op), op.start));
  const problems = attempts.filter(({ type }) => type === 'ok').map((op) => `${op.process} could ${op.f} in session ${sessionOf(op)}, which had ended`);
  for (const { key, start, result } of succeeded(ops, 'inspect')) {
    const dead = [...result.holders, ...(result.waiters ?? [])].filter(({ session }) => hadEnded(session, start));
    problems.push(...dead.map(({ session }) => `${key} still listed session ${session}, which had ended`));
  }
  const seen = { 'expired sessions': countExpired(endings), 'requests in an ended session': attempts.length, inspections: succeeded(ops, 'inspect').length };
  return conclude({ problems, seen });
}

function* withEndings(ops, endings) {
  for (const [key, ofKey] of byKey(ops)) {
    const waits = ofKey.filter(({ wait, shared }) => wait && !shared);
    const mayQueue = (op) => waits.some(({ type, start, end }) => start < op.end && (type === 'info' || end > op.start));
    for (const op of ofKey) yield op.f === 'acquire' ? { ...op, mayQueue: mayQueue(op) } : op;
    for (const session of new Set(only(ofKey, 'acquire').filter(({ type }) => type !== 'fail').map(sessionOf))) {
      const { process, start, end } = endings.get(session);
      const span = end === Infinity ? { type: 'info', start, end: start } : { type: 'ok', start: Math.min(start, end), end };
      yield { process: `lease of ${process}`, f: 'expire', key, session, ...span };
    }
  }
}

function describe(op) {
  const { f, owner, shared, mayQueue, holds = Number(f === 'acquire'), result } = op;
  const listed = result?.holders?.map((holder) => `${holder.owner}*${holder.holds ?? 1}`);
  return { session: sessionOf(op), holder: owner, shared, mayQueue, holds, fence: op.fence ?? result?.fence, value: listed?.sort().join(' ') };
}

/** Porcupine places the end of each lease too, anywhere from its deadline to when it was noticed. */
export function checkLeasedLocks({ ops }) {
  const relevant = only(ops, 'acquire', 'release', 'guard', 'inspect')
    // A wait may have been granted just before its session ended.
    .map((op) => (op.wait && foundExpired(op) ? { ...op, type: 'info' } : op))
    .filter((op) => op.type === 'ok' || (op.type === 'info' ? ['acquire', 'release'].includes(op.f) : op.error === TELLING_REFUSALS[op.f]));
  const seen = {
    grants: succeeded(ops, 'acquire').length,
    releases: succeeded(ops, 'release').length,
    conflicts: only(ops, 'acquire').filter(({ error, result }) => error === 'ERR_LOCKED' || result?.ticket).length,
  };
  return checkKeys('leased', [...withEndings(relevant, endingsOf(ops))], describe, seen);
}
