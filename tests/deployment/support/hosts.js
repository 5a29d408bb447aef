// Hosts from cluster/test-hosts, with a root shell on each.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { until } from '../../support/wait.js';
import { makeCertificate } from '../../support/certificate.js';
import { attempt, scratchDirectory, succeed } from './commands.js';

export const SCRIPT = 'cluster/test-hosts';

const canIsolate = process.getuid() === 0 && spawnSync('unshare', ['--mount', '--net', '--pid', '--cgroup', '--fork', 'true']).status === 0;

/** Options for a test that boots hosts. */
export const NEEDS_HOSTS = { skip: !canIsolate && 'needs root and namespaces' };

// Exported variables last from one script to the next, as in a terminal that stays open.
const SHELL_STATE = '. ~/.exported 2>/dev/null; trap "export -p > ~/.exported" EXIT; set -eo pipefail\n';

class Host {
  constructor(set, number) {
    Object.assign(this, { set, number, name: `host${number}` });
  }

  attempt(script, input) {
    return attempt(SCRIPT, ['run', this.set, this.number, 'bash', '-c', SHELL_STATE + script], { input });
  }

  /** Returns what it printed. */
  async run(script, input) {
    const { status, stdout, stderr } = await this.attempt(script, input);
    if (status !== 0) {
      const journal = await this.attempt('journalctl --unit rowlock --lines 30 --output cat');
      assert.fail(`on ${this.name}, this ended with ${status}:\n${script}\n${stdout}${stderr}\n${journal.stdout}`);
    }
    return stdout.trim();
  }

  upload(path, directory = '.') {
    return this.run(`mkdir -p ${directory}; cat > ${directory}/${basename(path)}`, readFileSync(path));
  }

  /** A property of rowlock.service. */
  unit(property) {
    return this.run(`systemctl show --value --property ${property} rowlock`);
  }

  unitReaches(property, value) {
    return until(`${property}=${value} on ${this.name}`, async () => (await this.unit(property)) === value);
  }

  /** Asks this host's own node, over TLS. Tries again after a 503, which a slow election may cause. */
  request(method, path, token, body) {
    const options = `-X ${method} -H 'Authorization: Bearer ${token}' ${body ? '--data-binary @-' : ''}`;
    return until(`a quorum for ${method} ${path} on ${this.name}`, async () => {
      const output = await this.run(`curl -sS -w '%{http_code}' ${options} https://${this.name}:7700${path}`, body);
      const status = Number(output.slice(-3));
      return status !== 503 && { status, text: output.slice(0, -3) };
    });
  }

  crash() {
    return succeed(SCRIPT, ['crash', this.set, this.number]);
  }
}

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

/** Returns an array of hosts, with the set's `name`. They go down when the process ends. */
export async function bootHosts(count) {
  const name = `test${randomBytes(4).toString('hex')}`;
  process.on('exit', () => spawnSync(SCRIPT, ['down', name], { stdio: 'inherit' }));
  await succeed(SCRIPT, ['up', name, count], { environment: { TEST_HOSTS_LIFETIME: '30m' } });
  const hosts = Array.from({ length: count }, (_, i) => new Host(name, i + 1));
  // Otherwise each installation of a package spends seconds on indexing all man pages.
  await Promise.all(hosts.map((host) => host.run('rm -f /var/lib/man-db/auto-update')));
  return Object.assign(hosts, { name });
}

/** Gives each host a new tls.crt and tls.key, which all of them trust. Returns the certificate. */
export async function issueCertificates(hosts) {
  // The hosts go on trusting earlier ones, so each needs a subject of its own.
  const directory = scratchDirectory();
  const subject = basename(directory);
  const { key, pem } = await makeCertificate({ directory }, subject, hosts.map(({ name }) => `DNS:${name}`).join());
  for (const host of hosts) {
    await host.run('cat > tls.crt', pem);
    await host.run('cat > tls.key', readFileSync(key));
    await host.run('cat tls.crt >> /etc/ssl/certs/ca-certificates.crt');
  }
  return pem;
}

/** Puts the same package, with a higher version, in new/ on each host. Returns that version. */
export async function uploadNextRelease(deb, hosts) {
  const directory = scratchDirectory();
  const [tree, next] = ['tree', 'rowlock_next.deb'].map((name) => join(directory, name));
  await succeed('dpkg-deb', ['--raw-extract', deb, tree]);
  await succeed('sed', ['-i', '/^Version:/s/$/.1/', `${tree}/DEBIAN/control`]);
  await succeed('dpkg-deb', ['--build', tree, next]);
  await Promise.all(hosts.map((host) => host.upload(next, 'new')));
  return succeed('dpkg-deb', ['--field', next, 'Version']);
}
