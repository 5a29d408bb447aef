import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { testWithCluster } from '../support/cluster.js';
import { WEB } from './support.js';

const COMPILER_OPTIONS = { strict: true, module: 'nodenext', target: 'es2022', types: [] };

testWithCluster('the packed client installs, type-checks and runs in an empty project', { size: 1 }, async (cluster) => {
  const project = join(cluster.directory, 'project');
  const run = (program, args, cwd = project) => promisify(execFile)(program, args, { cwd, timeout: 180_000 }).catch((error) => assert.fail(error.message + error.stdout));
  mkdirSync(project);
  await run('npm', ['pack', '--pack-destination', project], `${WEB}client`);
  const [tarball] = readdirSync(project);
  writeFileSync(join(project, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  await run('npm', ['install', '--prefer-offline', '--ignore-scripts', '--no-audit', '--no-fund', `./${tarball}`]);

  copyFileSync(new URL('user.ts', import.meta.url), join(project, 'user.ts'));
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions: COMPILER_OPTIONS }));
  await run(`${WEB}node_modules/.bin/tsc`, []);
  // It must also end by itself once the client is closed.
  const script = `import { greet } from './user.js'; console.log(await greet(...process.argv.slice(1)));`;
  const { stdout } = await run(process.execPath, ['--input-type=module', '--eval', script, cluster.nodes[0].url, cluster.token]);
  assert.equal(stdout, 'saved: Hello, world\n\n');
});
