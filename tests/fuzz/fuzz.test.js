// Each fuzzer, on its seeds and on a few inputs more that are the same every time.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { fileURLToPath } from 'node:url';

const RUN = fileURLToPath(new URL('run', import.meta.url));

// These start a node or two for each input.
const SLOW = ['http_routes', 'join', 'peer_frames', 'websocket_messages'];

for (const file of fs.readdirSync(new URL('targets', import.meta.url))) {
  const target = path.basename(file, '.c');
  const runs = SLOW.includes(target) ? 200 : 3000;
  test(`fuzzing ${target} finds nothing in ${runs} inputs`, () => {
    const { status, stdout, stderr } = spawnSync(RUN, [target, '--runs', `${runs}`], { encoding: 'utf8' });
    assert.equal(status, 0, stdout + stderr);
    assert.ok(Number(/(\d+) inputs/.exec(stdout)[1]) >= runs, stdout);
  });
}
