// Linearizability, key by key, by Porcupine. The models are in go/linearizable.
import { execFileSync } from 'node:child_process';

import { helperProgram } from '../paths.js';
import { byKey, conclude, only, succeeded } from './verdict.js';

const TIMEOUT_MS_PER_KEY = 20_000;

const microseconds = (ms) => Math.round(ms * 1000);

/** `describe` gives the fields of an operation that the model reads. */
export function checkKeys(model, ops, describe, seen, timeoutMs = TIMEOUT_MS_PER_KEY) {
  const groups = [...byKey(ops)];
  const encode = (op) => ({ process: op.process, f: op.f, type: op.type, start: microseconds(op.start), end: microseconds(op.end), ...describe(op) });
  const input = JSON.stringify({ model, timeoutMs, histories: groups.map(([, group]) => group.map(encode)) });
  const verdicts = JSON.parse(execFileSync(helperProgram('linearizable'), { input, maxBuffer: Infinity }))
    .map((verdict, index) => ({ key: groups[index][0], ...verdict }));
  const keysThatAre = (wanted) => verdicts.filter(({ result }) => result === wanted).map(({ key }) => key);
  return conclude({
    problems: keysThatAre('Illegal').map((key) => `the history of ${key} is not linearizable`),
    doubts: keysThatAre('Unknown').map((key) => `Porcupine ran out of time on ${key}`),
    pictures: verdicts.filter(({ picture }) => picture),
    seen,
  });
}

export function checkRegisters({ ops }, timeoutMs) {
  const reads = succeeded(ops, 'read');
  const valuesRead = new Set(reads.map(({ result }) => result));
  // Each value is written once. So an unknown write that nobody read may as well not have happened.
  const matters = (op) => op.type === 'ok' || (op.type === 'info' && op.f === 'write' && valuesRead.has(op.value));
  const seen = { 'reads of a written value': reads.filter(({ result }) => result).length, writes: succeeded(ops, 'write').length };
  return checkKeys('register', only(ops, 'read', 'write').filter(matters), (op) => ({ value: op.value ?? op.result }), seen, timeoutMs);
}

export function checkLocks({ ops }, timeoutMs) {
  // Only these refusals tell anything about the state of the lock.
  const tellingRefusals = { acquire: 'ERR_ROW_LOCKED', release: 'ERR_STALE_FENCE' };
  const relevant = ops.filter((op) => op.f in tellingRefusals && !op.isAnchor && (op.type !== 'fail' || op.error === tellingRefusals[op.f]));
  const seen = {
    grants: succeeded(relevant, 'acquire').length,
    releases: succeeded(relevant, 'release').length,
    conflicts: relevant.filter(({ holder }) => holder).length,
  };
  return checkKeys('lock', relevant, (op) => ({ value: op.holder, fence: op.fence ?? op.result?.fence }), seen, timeoutMs);
}

/** `add` has `by`. It and `peek` answer with `{value}`. */
export function checkCounters({ ops }) {
  const relevant = only(ops, 'add', 'peek').filter(({ f, type }) => type === 'ok' || (type === 'info' && f === 'add'));
  const seen = { additions: succeeded(ops, 'add').length, reads: succeeded(ops, 'peek').length };
  return checkKeys('counter', relevant, ({ by, result }) => ({ by, number: Number(result?.value ?? 0) }), seen);
}

/** `swap` has a `value`, and the `version` that it is to replace. `read` answers with both. */
export function checkVersionedRegisters({ ops }) {
  const isConflict = ({ error }) => error === 'ERR_VERSION_MISMATCH';
  const relevant = only(ops, 'read', 'swap').filter((op) => op.type === 'ok' || (op.f === 'swap' && (op.type === 'info' || isConflict(op))));
  const describe = (op) => ({ value: op.value ?? op.result.value, number: op.version ?? op.result.version });
  const seen = { reads: succeeded(ops, 'read').length, writes: succeeded(ops, 'swap').length, conflicts: relevant.filter(isConflict).length };
  return checkKeys('versioned', relevant, describe, seen);
}
