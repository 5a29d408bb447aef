// Checks of the queue for one lock.
//
// A client hears of grants, releases and the answers to its own requests in the order of the log.
// Sessions, tickets and fences are numbers from one series. So little here depends on a clock.
import { conclude, groupBy, notesOf, succeeded } from './verdict.js';

/** Yields each message with what its client knew before it. `held` is null while that is unknown. */
function* hearings(history) {
  for (const [process, notes] of groupBy(notesOf(history, 'heard'), (note) => note.process)) {
    const known = { process, held: null, wait: null, highestFence: 0, ended: new Set() };
    for (const { message } of notes) {
      yield { ...known, message, grants: (message.held ?? []).filter(({ fence }) => !known.held?.has(fence)) };
      learn(known, message);
    }
  }
}

function learn(known, { a, id, ticket, session, all, held = [], freed = [] }) {
  // The answer to a handshake is the first on a new connection.
  if (a === 'hs') Object.assign(known, { held: null, wait: null });
  if (a === 'waiting') known.wait = { id, ticket };
  if (a === 'lock' && id === known.wait?.id) known.wait = null;
  if (a === 'session') known.ended.add(session);
  if (all) known.held = new Set();
  for (const { fence } of held) {
    known.held?.add(fence);
    known.highestFence = Math.max(known.highestFence, fence);
  }
  for (const lock of freed) {
    known.held?.delete(lock.fence);
    if (['ended', 'expired'].includes(lock.reason)) known.ended.add(lock.session);
  }
}

/** Nobody hears of a grant while the lock is held, and nobody releases it after its next grant. */
export function checkExclusion(history) {
  const problems = [];
  let heard = 0;
  for (const { process, held, grants, message } of hearings(history)) {
    heard += grants.length;
    const fences = message.all ? message.held.map(({ fence }) => fence) : [...(held ?? []), ...grants.map(({ fence }) => fence)];
    if (grants.length && fences.length > 1) problems.push(`${process} heard that fences ${fences.join(' and ')} were held at once`);
  }
  const [acquisitions, releases] = ['acquire', 'release'].map((f) => succeeded(history.ops, f));
  for (const { process, fence, start } of releases) {
    const successor = acquisitions.find(({ result, end }) => result.fence > fence && end < start);
    if (successor) problems.push(`${process} still held fence ${fence} after ${successor.process} had got ${successor.result.fence}`);
  }
  return conclude({ problems, seen: { 'grants heard': heard, releases: releases.length } });
}

export function checkGrantsRise(history) {
  const problems = [];
  let successions = 0;
  for (const { process, highestFence, grants, message } of hearings(history)) {
    for (const { fence } of highestFence ? grants : []) {
      successions++;
      // After a reconnect, the last grant may still be held.
      if (fence < highestFence || (fence === highestFence && !message.all)) problems.push(`${process} heard of fence ${fence} after ${highestFence}`);
    }
  }
  return conclude({ problems, seen: { 'successive fences': successions } });
}

/** Who waits without end is served before all who come later, however often it has to ask again. */
export function checkFirstCome({ ops }) {
  const grants = succeeded(ops, 'acquire').sort((a, b) => a.result.fence - b.result.fence);
  const problems = [];
  const latestByKey = new Map();
  let served = 0;
  for (const { process, key, isImpatient, result: { fence, session, ticket } } of grants) {
    const latest = latestByKey.get(key) ?? { came: 0 };
    if (ticket && !isImpatient) {
      served++;
      if (latest.came > ticket) problems.push(`${latest.process} got fence ${latest.fence} before ${process}, who had come earlier with ticket ${ticket}`);
    }
    // Without a ticket, it came no earlier than its session.
    const came = ticket ?? Number(session);
    if (came > latest.came) latestByKey.set(key, { came, process, fence });
  }
  return conclude({ problems, seen: { 'waits that ended in a grant': served } });
}

export function checkNoGrantToTheDead(history) {
  const problems = [];
  for (const { process, ended, grants, message } of hearings(history)) {
    for (const { fence, session } of message.a === 'lock' && message.fence ? [message] : grants) {
      if (ended.has(session)) problems.push(`${process} heard that fence ${fence} went to session ${session}, which had ended`);
    }
  }
  const expiries = history.ops.filter(({ f, error }) => f === 'acquire' && error === 'ERR_SESSION_EXPIRED');
  return conclude({ problems, seen: { 'sessions that expired in the queue': expiries.length } });
}

/** The entry that frees the lock grants it again. So by the answer to a later renewal, it is held. */
export function checkNoIdleWait(history) {
  const problems = new Set();
  let probes = 0;
  for (const { process, held, wait, message } of hearings(history)) {
    if (message.a !== 'renew' || !wait || !held) continue;
    probes++;
    if (!held.size) problems.add(`${process} was left waiting with ticket ${wait.ticket} for a free lock`);
  }
  return conclude({ problems: [...problems], seen: { 'renewals while waiting': probes } });
}
