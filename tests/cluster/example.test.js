import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';

import { testWithCluster } from '../support/cluster.js';
import { run } from '../support/program.js';

const EXPECTED = String.raw`Bob types: "no milk\nrye bread\n"
Bob keeps: "milk\nrye bread\n"
Ada sees:  "oat milk\nrye bread\n"
Bob sees:  "oat milk\nrye bread\n"
`;

testWithCluster('the example of two editors prints its result and exits, twice', {}, async (cluster) => {
  for (let round = 0; round < 2; round++) {
    const { status, stdout, stderr } = await run(process.execPath, ['examples/two-editors.js'], cluster.environment);
    assert.deepEqual({ status, stdout, stderr }, { status: 0, stdout: EXPECTED, stderr: '' });
  }
});

test('the README quotes the example and its output', () => {
  const block = (language) => readFileSync('README.md', 'utf8').match(new RegExp(`\`\`\`${language}\n([^\`]+)`))[1];
  assert.ok(readFileSync('examples/two-editors.js', 'utf8').includes(block('js')));
  assert.ok(EXPECTED.startsWith(block('text')));
});
