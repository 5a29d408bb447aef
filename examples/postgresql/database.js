// A throwaway PostgreSQL in a temporary directory, which listens only on a socket in there.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import pg from 'pg';

const DEBIAN_VERSIONS = '/usr/lib/postgresql';
const NOBODY = 65534;

function findProgram(name) {
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS).sort((a, b) => b - a) : [];
  return versions.map((version) => join(DEBIAN_VERSIONS, version, 'bin', name)).find(existsSync) ?? name;
}

/** Returns a `pool` of connections to it, and `stop`, which also removes it. */
export async function startDatabase() {
  const directory = mkdtempSync(join(tmpdir(), 'rowlock-postgresql-'));
  // PostgreSQL refuses to run as root.
  const options = { cwd: directory, ...(process.getuid() === 0 && { uid: NOBODY, gid: NOBODY }) };
  if (options.uid) chownSync(directory, NOBODY, NOBODY);
  execFileSync(findProgram('initdb'), ['-D', directory, '--username=postgres', '--auth=trust', '--no-sync', '--no-locale', '--encoding=UTF8'], options);

  const settings = ['listen_addresses=', 'port=5432', `unix_socket_directories=${directory}`, 'max_prepared_transactions=100'];
  const server = spawn(findProgram('postgres'), ['-D', directory, ...settings.flatMap((setting) => ['-c', setting])], options);
  const ended = once(server, 'close');
  let log = '';
  server.stderr.on('data', (text) => (log += text));
  process.on('exit', () => server.kill('SIGQUIT'));

  const pool = new pg.Pool({ host: directory, port: 5432, user: 'postgres', database: 'postgres' });
  pool.on('error', () => {}); // an idle connection has ended, and the pool opens another
  while (!(await pool.query('SELECT').catch(() => false))) {
    if (server.exitCode !== null || server.signalCode) throw new Error(`PostgreSQL did not start: ${log}`);
    await sleep(50);
  }
  async function stop() {
    await pool.end();
    server.kill('SIGINT');
    await ended;
    rmSync(directory, { recursive: true });
  }
  return { pool, stop };
}
