import assert from 'node:assert/strict';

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
