import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

const ONLY_OVER_WEBSOCKET = ['ERR_QUERY_BADLY_FORMED', 'ERR_TYPE_DOES_NOT_SUPPORT_PRESENCE'];

test('the manual lists each error code under its status', () => {
  const defined = [...readFileSync('src/base/error.h', 'utf8').matchAll(/X\((ERR_\w+), (\d+)\)/g)]
    .filter(([, code]) => !ONLY_OVER_WEBSOCKET.includes(code))
    .map(([, code, status]) => `${status} ${code}`);
  const listed = [...readFileSync('docs/rest.md', 'utf8').matchAll(/^\| (\d{3}) \|(.*?)\|/gm)].flatMap(([, status, cell]) =>
    cell.match(/ERR_\w+/g).map((code) => `${status} ${code}`),
  );
  assert.ok(defined.includes('403 ERR_FORBIDDEN'));
  assert.deepEqual(listed.sort(), defined.sort());
});
