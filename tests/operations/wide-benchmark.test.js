import assert from 'node:assert/strict';
import { test } from 'node:test';

import { INTERFACES } from '../../bench/wide/interfaces.js';
import { RELEASE, run } from '../support/program.js';

// The long election timeout is for a busy machine.
const benchmark = (...args) => run(process.execPath, ['bench/run.js', 'wide', '--rowlock', RELEASE, '--election-timeout', '1s', ...args]);

// Its status is not asserted, since that depends on timings.
test('the wide benchmark gets right results through every interface', async () => {
  const { stdout, stderr } = await benchmark('--shrink', 1000, '--only', '^(restore, JSON|feed \\((c|sse)|fetch, prose \\(c|KEYS|list children|set and get|large paste, prose|webhook|the largest saga)', '--json');
  assert.match(stdout, /^\[/, stderr);
  const results = JSON.parse(stdout);
  assert.deepEqual(results.filter(({ error }) => error), []);
  for (const via of Object.keys(INTERFACES)) assert.ok(results.some(({ name }) => name.endsWith(`(${via})`)), via);
  for (const { name, small, large } of results) assert.ok(large.size > small.size && large.leader.p99_ms > 0 && large.follower.p99_ms > 0, name);
});

test('the wide benchmark refuses a pattern that selects nothing', async () => {
  const { status, stderr } = await benchmark('--only', 'no such thing');
  assert.equal(status, 1);
  assert.match(stderr, /no case matches "no such thing"/);
});
