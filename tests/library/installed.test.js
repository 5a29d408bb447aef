// The library as a C programmer gets it.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { before, test } from 'node:test';

import { attempt, scratchDirectory, succeed } from '../deployment/support/commands.js';
import { describeWithCluster } from '../support/cluster.js';
import { startDriver } from './support.js';

describeWithCluster('the installed library', { size: 1 }, (cluster) => {
  const prefix = scratchDirectory();
  const environment = { PKG_CONFIG_PATH: `${prefix}/lib/pkgconfig`, LD_LIBRARY_PATH: `${prefix}/lib` };
  const shell = (script, more) => succeed('sh', ['-ec', script], { environment: { ...environment, ...more } });
  before(() => succeed('packaging/install-library', [], { environment: { PREFIX: prefix } }));

  test('exports what its header declares and nothing else, and has a soname', async () => {
    const header = readFileSync('include/rowlock.h', 'utf8').replace(/^typedef .*/gm, '');
    const declared = header.match(/\browlock_\w+(?=\()/g).sort();
    for (const command of [`nm -D ${prefix}/lib/librowlock.so`, `nm -g ${prefix}/lib/librowlock.a`]) {
      assert.deepEqual((await shell(`${command} --defined-only`)).match(/(?<= \w )\S+/g).sort(), declared);
    }
    assert.match(await shell(`objdump -p ${prefix}/lib/librowlock.so`), /SONAME +librowlock\.so\.0$/m);
  });

  test('the example builds through pkg-config, shared and static, beside a json_string of its own', async () => {
    writeFileSync(`${prefix}/other.c`, 'void abort(void); void json_string(void) { abort(); } void json_null(void) { abort(); }');
    for (const [name, libraries] of [
      ['shared', '$(pkg-config --libs rowlock)'],
      ['static', '$(pkg-config --static --libs rowlock | sed s/-lrowlock/-l:librowlock.a/)'],
    ]) {
      const program = `${prefix}/${name}`;
      await shell(`cc -std=c99 -pedantic -Wall -Wextra -Werror -rdynamic examples/rewrite-row.c ${prefix}/other.c $(pkg-config --cflags rowlock) ${libraries} -o ${program}`);
      assert.equal((await shell(`objdump -p ${program}`)).includes('librowlock'), name === 'shared');
      const id = await cluster.createDocument('milk\nbread\n');
      assert.equal(await shell(`${program} notes ${id} 1 'rye 🍞'`, cluster.environment), 'Version 2.');
      assert.equal(await cluster.nodes[0].text(id), 'milk\nrye 🍞\n');
      const refused = await attempt(program, ['notes', 'absent', 0, 'x'], { environment: { ...environment, ...cluster.environment } });
      assert.match(refused.stderr, /^ERR_DOC_DOES_NOT_EXIST: [^\n]*\n$/);
    }
  });

  test('bad arguments are refused in silence, and values, watches and locks work', async () => {
    const driver = startDriver(cluster, cluster.nodes[0].url, 'calls', '../calls?');
    assert.deepEqual([await driver.ended(), driver.stdout, driver.stderr], [0, '', '']);
    assert.equal(await cluster.nodes[0].text('../calls?'), 'held\n');
  });
});
