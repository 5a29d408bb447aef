// Gives a run network, mount and process namespaces of its own. So it reaches nothing outside, runs
// do not meet, and however it ends, the kernel removes its processes, links, mounts and loop devices.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, existsSync, mkdirSync, readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

import { inRepository } from './paths.js';

const DIES_WITH_US = ['--pdeathsig', 'KILL'];
const NAMESPACES = ['unshare', '--net', '--mount', '--pid', '--mount-proc', '--kill-child'];

/** Why this process cannot make a run, or false. */
export const lacksPrivileges = process.getuid() !== 0 && 'the fault tests need root, to make network namespaces and mount disks';

/** Returns what the run wrote to results.json. */
export async function runInSandbox(options) {
  if (lacksPrivileges) throw new Error(lacksPrivileges);
  accessSync(options.program, constants.X_OK);
  mkdirSync(options.out, { recursive: true });
  if (readdirSync(options.out).length) throw new Error(`${options.out} is not empty`);

  const experiment = [process.execPath, inRepository('jepsen/experiment.js'), JSON.stringify(options)];
  const child = spawn('setpriv', [...DIES_WITH_US, ...NAMESPACES, ...experiment], { stdio: ['ignore', 'inherit', 'inherit'] });
  const [code, signal] = await once(child, 'exit');
  const results = join(options.out, 'results.json');
  if (!existsSync(results)) throw new Error(`the run ended with ${signal ?? code}, before it had a verdict`);
  return JSON.parse(readFileSync(results, 'utf8'));
}
