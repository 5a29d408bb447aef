// Other people's programs, run to their end.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { machine, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

// Enough for a whole build on a busy machine.
const PATIENCE_MS = 600_000;

// Neither the developer's cluster nor the make that runs the tests may leak into one.
const cleanEnvironment = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(ROWLOCK_|MAKE|PREFIX$|DESTDIR$)/.test(name)));

/** Where `make test` has unpacked nginx, HAProxy and promtool. */
export const SERVERS = resolve('build/servers/usr');
export const SERVER_ENVIRONMENT = { LD_LIBRARY_PATH: `${SERVERS}/lib/${machine()}-linux-gnu` };

export function attempt(program, args, { input, environment, cwd } = {}) {
  const options = { cwd, env: { ...cleanEnvironment, ...environment }, timeout: PATIENCE_MS, maxBuffer: Infinity, encoding: 'buffer' };
  return new Promise((resolve) => {
    const child = execFile(program, args.map(String), options, (error, bytes, stderr) =>
      resolve({ status: error ? (error.code ?? error.signal) : 0, bytes, stdout: String(bytes), stderr: String(stderr) }),
    );
    // It need not read its input.
    child.stdin.on('error', () => {}).end(input);
  });
}

/** Returns what it printed. */
export async function succeed(program, args, options) {
  const { status, stdout, stderr } = await attempt(program, args, options);
  assert.equal(status, 0, `${program} ${args.join(' ')} ended with ${status}:\n${stdout}${stderr}`);
  return stdout.trim();
}

export const promtool = (args, options) => succeed(`${SERVERS}/bin/promtool`, args, options);

/** Returns the package's path. */
export const makeDeb = async () => (await succeed('make', ['deb'])).split('\n').at(-1);

const scratch = mkdtempSync(join(tmpdir(), 'rowlock-deployment-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** It lasts as long as the test process. */
export const scratchDirectory = () => mkdtempSync(`${scratch}/`);
