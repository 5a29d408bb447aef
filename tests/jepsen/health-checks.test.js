import assert from 'node:assert/strict';
import { test } from 'node:test';

import { checkActivity, checkCompletion, checkCrashes, checkProgress, checkReplicas } from '../../jepsen/checks/health.js';
import { judge } from '../../jepsen/checks/index.js';
import { WORKLOADS } from '../../jepsen/workloads/index.js';
import { assertVerdict, op } from './made-up.js';

const recovery = (ms, fields) => op('nemesis', 'recover', 1000, 1000 + ms, fields);

test('progress must return within 5 s of each healing', () => {
  assertVerdict(checkProgress({ ops: [recovery(5000)] }), 'valid');
  assertVerdict(checkProgress({ ops: [recovery(10), recovery(5100)] }), 'invalid', /for 5.1 s/);
  assertVerdict(checkProgress({ ops: [recovery(10, { type: 'info' })] }), 'invalid');
});

test('a node may end only with an excuse, and never with a report from a sanitizer', () => {
  const log = (...reports) => ({ kind: 'log', node: 'n1', reports });
  const exit = (isExcused) => ({ kind: 'exit', node: 'n1', status: 1, time: 0, lastWords: 'alas', isExcused });
  assertVerdict(checkCrashes({ notes: [log(), exit(true)] }), 'valid');
  assertVerdict(checkCrashes({ notes: [log(), exit(false)] }), 'invalid', /n1 ended with 1 .* alas/);
  assertVerdict(checkCrashes({ notes: [log('AddressSanitizer'), exit(true)] }), 'invalid', /AddressSanitizer/);
});

test('the replica check must pass', () => {
  const ending = (status) => checkReplicas({ notes: [{ kind: 'replica-check', status, output: 'differs' }] });
  assertVerdict(ending(0), 'valid');
  assertVerdict(ending(1), 'invalid', /differs/);
});

test("a client's error is a violation, and a run that was broken off is unknown", () => {
  const having = (...notes) => checkCompletion({ ops: [recovery(1)], notes });
  assertVerdict(having(), 'valid');
  assertVerdict(having({ kind: 'client-error', process: 'p', message: 'stuck' }), 'invalid', /p: stuck/);
  assertVerdict(having({ kind: 'abort', time: 0, reason: 'no disk' }), 'unknown', /no disk/);
});

test('every check finds an empty history unknown, and one violation outweighs that', () => {
  const options = { workloads: Object.keys(WORKLOADS), faults: ['kill'] };
  const { verdict, checks } = judge({ ops: [], notes: [] }, options);
  assert.deepEqual(new Set([verdict, ...checks.map((check) => check.verdict)]), new Set(['unknown']));
  assert.equal(judge({ ops: [recovery(9000)], notes: [] }, options).verdict, 'invalid');
});

test('a workload that did next to nothing, or stopped halfway, has shown nothing', () => {
  const active = (times, essentials) => checkActivity({
    ops: [...Array(6).fill(recovery(1)), ...times.map((seconds) => op('p', 'read', seconds * 1000, seconds * 1000, { workload: 'w' }))],
    notes: [{ kind: 'stop', time: 30_000 }],
  }, { w: essentials });
  assertVerdict(active([1, 2, 3, 4, 5, 20]), 'valid');
  assertVerdict(active([1, 2, 3, 4, 20, 31]), 'unknown', /succeeded 5 times, and 6 are needed/);
  assertVerdict(active([1, 2, 3, 4, 5, 6, 31]), 'unknown', /never succeeded after 15.5 s/);
  assertVerdict(active([1, 2, 3, 4, 5, 20], ['read', 'write']), 'unknown', /w: write succeeded 0 times/);
});
