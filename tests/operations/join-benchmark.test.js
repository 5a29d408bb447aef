import assert from 'node:assert/strict';
import { test } from 'node:test';

import { RELEASE, run } from '../support/program.js';

// The long election timeout is for a busy machine.
const benchmark = (...args) => run(process.execPath, ['bench/run.js', 'join', '--rowlock', RELEASE, '--election-timeout', '1s', ...args]);

test('a node joins a small cluster within the goals of the benchmark', async () => {
  const { status, stdout, stderr } = await benchmark('--size', 40, '--json');
  assert.equal(status, 0, stdout + stderr);
  const figures = JSON.parse(stdout);
  assert.ok(figures.store_bytes >= 40e6 && figures.writes > 0, stdout);
  assert.ok(figures.sender_heap_bytes > 1e6 && figures.joiner_heap_bytes > 1e6, stdout);
});

test('the benchmark fails when it misses a goal', async () => {
  const { status, stderr } = await benchmark('--size', 1, '--heap-limit', 1);
  assert.equal(status, 1);
  assert.match(stderr, /missed the goal for leader's peak heap, new node's peak heap/);
});
