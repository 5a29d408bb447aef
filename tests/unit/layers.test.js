// scripts/check-layers, on small trees of sources.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import test from 'node:test';
import { fileURLToPath } from 'node:url';

const SCRIPT = fileURLToPath(new URL('../../scripts/check-layers', import.meta.url));

function checkTreeOf(file, text) {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), 'rowlock-layers-'));
  try {
    fs.mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    fs.writeFileSync(path.join(root, file), `${text}\n`);
    return spawnSync(SCRIPT, [root], { encoding: 'utf8' });
  } finally {
    fs.rmSync(root, { recursive: true });
  }
}

test('a folder may include from itself, from below and from libraries', () => {
  for (const [file, text] of [
    ['state/a.c', '#include "state/a.h"\n#include "store/a.h"\n#include <msgpack/pack.h>'],
    ['client/a.c', '#include "net/a.h"\n#include "ot/a.h"\n#include "base/a.h"'],
  ]) {
    const { status, stderr } = checkTreeOf(file, text);
    assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
  }
});

test('any other include fails the check, and is named', () => {
  for (const [file, text, complaint] of [
    ['base/a.h', '#include "net/a.h"', /base\/a.h:1: base\/ may not include net\/a.h/],
    ['front/rest/a.c', '\n # include <cli/a.h>', /a.c:2: front\/ may not include cli\/a.h/],
    ['client/a.c', '#include "state/a.h"', /client\/ may not include state\/a.h/],
    ['ot/a.c', '#include "base/../node/a.h"', /by its path from src/],
    ['extra/a.c', '#include "base/a.h"', /extra: is not one of the layers/],
  ]) {
    const { status, stderr } = checkTreeOf(file, text);
    assert.equal(status, 1, text);
    assert.match(stderr, complaint);
  }
});
