// A short slice of `make jepsen`.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { inRepository } from '../../jepsen/paths.js';
import { lacksPrivileges as skip } from '../../jepsen/sandbox.js';
import { Child, SANITIZED } from '../support/program.js';
import { until } from '../support/wait.js';

const RUN_LIMIT_MS = 300_000;

/** The directory stays if the test fails, for its report. */
function testRun(name, args, body) {
  test(name, { skip }, async () => {
    mkdirSync(inRepository('build/jepsen/runs'), { recursive: true });
    const out = mkdtempSync(inRepository('build/jepsen/runs/test-'));
    const run = new Child(process.execPath, [inRepository('jepsen/run.js'), '--program', SANITIZED, '--seed', 1, '--out', out, ...args]);
    try {
      await body(run, out);
    } finally {
      await run.stop();
    }
    rmSync(out, { recursive: true });
  });
}

async function assertSucceeds(run) {
  await until('the run to end', () => !run.isRunning, RUN_LIMIT_MS);
  assert.equal(run.status, 0, run.stdout + run.stderr);
}

function readIfThere(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

const FAULTS = ['partition-majority', 'kill', 'pause', 'disconnect', 'clock-jump', 'replace-member', 'failed-sync', 'power-loss'];

testRun('every check passes under mixed faults', ['--time', 15, '--faults', FAULTS], async (run, out) => {
  await assertSucceeds(run);
  const report = readFileSync(join(out, 'report.html'), 'utf8');
  for (const fault of FAULTS) assert.ok(report.includes(`<title>${fault}: `), `${fault} is not in the plot`);
});

const CHEAP_BUGS = ['WRONG_TIE_BREAK', 'LOCKS_UNCHECKED', 'FENCE_UNCHECKED', 'NO_RESEND_DETECTION'];

testRun('planted bugs are caught', ['--planted', CHEAP_BUGS], async (run) => {
  await assertSucceeds(run);
  assert.deepEqual([...new Set(run.stdout.match(/(?<=^caught )\w+/gm))], CHEAP_BUGS);
});

testRun('a run that is killed leaves no process or loop device', ['--workloads', 'register', '--faults', 'pause'], async (run, out) => {
  const mentions = (directory, file) => readdirSync(directory).filter((name) => readIfThere(join(directory, name, file)).includes(out));
  const processes = () => mentions('/proc', 'cmdline');
  await until('a fault', () => readIfThere(join(out, 'history.jsonl')).includes('"inject"'));
  const mounts = processes().map((pid) => readIfThere(`/proc/${pid}/mounts`)).join('\n');
  const devices = [...new Set([...mounts.matchAll(/^\/dev\/(loop\d+) (\S+)/gm)].filter((match) => match[2].startsWith(out)).map((match) => match[1]))];
  assert.equal(devices.length, 3);
  // Another run may take a freed device at once, but then it has a new sequence number.
  const attachmentOf = (device) => existsSync(`/sys/block/${device}/loop`) && readIfThere(`/sys/block/${device}/diskseq`);
  const attachments = devices.map(attachmentOf);

  await run.stop('SIGKILL');
  await until('its processes to end', () => !processes().length);
  await until('its loop devices to be freed', () => devices.every((device, index) => attachmentOf(device) !== attachments[index]));
});
