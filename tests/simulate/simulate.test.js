// The simulator as a program: its options, its summary, and how it goes on after a violation.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

function simulate(args, { build = '', bug = '' } = {}) {
  const program = fileURLToPath(new URL(`../../build/rowlock-simulate${build}`, import.meta.url));
  const env = { ...process.env, TEST_PLANTED_BUG: bug };
  return spawnSync(program, args.split(' '), { env, encoding: 'utf8' });
}

const withoutSpeed = (summary) => summary.replace(/ in \S+ CPU seconds.*/, '');
const withoutDate = (line) => line.slice(line.indexOf('SEED='));

test('seeds take the same course in both builds, with any number of jobs', () => {
  const optimised = simulate('--seed 1000 --count 30');
  const sanitized = simulate('--seed 1000 --count 30 --jobs 3', { build: '-sanitized' });
  assert.equal(optimised.status, 0, optimised.stderr);
  assert.match(optimised.stdout, /Trace: (?!0{16})\w{16}\nSeeds: 30, from 1000\. Violations: 0\./);
  assert.equal(withoutSpeed(sanitized.stdout), withoutSpeed(optimised.stdout));
});

test('the run goes on after a violation, which the printed command replays', () => {
  const bug = 'NO_RESEND_DETECTION';
  const run = simulate('--count 20', { bug });
  const replays = [...run.stdout.matchAll(/Replay it with: .* (--seed .*)/g)];
  assert.equal(run.status, 1);
  assert.ok(replays.length > 1);
  assert.ok(run.stdout.endsWith(`Seeds: 20, from 1. Violations: ${replays.length}.\n`));

  const replay = simulate(replays.at(-1)[1], { bug });
  const lastLine = (text) => withoutDate(text.trimEnd().split('\n').at(-1));
  assert.equal(lastLine(replay.stderr), lastLine(run.stderr));
  assert.match(replay.stderr, /info: elected leader/);
});

test('a run by time stops by itself', () => {
  assert.match(simulate('--seconds 1').stdout, /Seeds: [1-9]\d*, from 1\. Violations: 0\./);
});

test('bad options are refused', () => {
  for (const args of ['--count 0', '--jobs 1000', '--seed x', '--fast', '7']) {
    const run = simulate(args);
    assert.equal(run.status, 2, args);
    assert.match(run.stderr, /Usage: rowlock-simulate/);
  }
});
