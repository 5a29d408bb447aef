// Each fuzzer, on its seeds and on a few inputs more that are the same every time.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { fileURLToPath } from 'node:url';

const RUN = fileURLToPath(new URL('run', import.meta.url));

// These start a node or two for each input.
const SLOW = ['http_routes', 'join', 'peer_frames', 'redis_commands', 'websocket_messages', 'zookeeper_port'];

function fuzz(target, runs, variables = {}) {
  const env = { ...process.env, ...variables };
  return spawnSync(RUN, [target, '--runs', `${runs}`], { encoding: 'utf8', env });
}

for (const file of fs.readdirSync(new URL('targets', import.meta.url))) {
  const target = path.basename(file, '.c');
  const runs = SLOW.includes(target) ? 200 : 3000;
  test(`fuzzing ${target} finds nothing in ${runs} inputs`, () => {
    const { status, stdout, stderr } = fuzz(target, runs);
    assert.equal(status, 0, stdout + stderr);
    assert.ok(Number(/(\d+) inputs/.exec(stdout)[1]) >= runs, stdout);
  });
}

for (const bug of ['FENCE_UNCHECKED', 'LOCKS_UNCHECKED', 'NO_RESEND_DETECTION']) {
  test(`the seeds of requests catch the planted bug ${bug}`, () => {
    const { status, stdout } = fuzz('requests', 0, { TEST_PLANTED_BUG: bug });
    assert.equal(status, 1, stdout);
    assert.match(stdout, /bug at tests\/fuzz\/targets\/requests\.c/);
    const input = /Replay: \S+ (\S+)/.exec(stdout)[1];
    fs.rmSync(new URL(`../../${input}`, import.meta.url));
  });
}
