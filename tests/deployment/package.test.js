// The Debian package and its unit, on a host with systemd.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';

import { until } from '../support/wait.js';
import { makeDeb } from './support/commands.js';
import { bootHosts, NEEDS_HOSTS, uploadNextRelease } from './support/hosts.js';
import { testInSteps } from './support/steps.js';

const READY = 'curl -fsS http://127.0.0.1:7700/readyz';

testInSteps('the package', NEEDS_HOSTS, async (step) => {
  const machineHadData = existsSync('/var/lib/rowlock');
  const deb = await makeDeb();
  const hosts = await bootHosts(2);
  const [host, second] = hosts;
  const checksums = () => host.run('find /var/lib/rowlock -type f -exec md5sum {} + | sort');

  await step('creates a user and a private directory, and starts nothing', async () => {
    for (const each of hosts) {
      await each.upload(deb);
      await each.run('dpkg --install rowlock_*.deb');
    }
    assert.equal(await host.run('stat -c "%U:%G %a" /var/lib/rowlock'), 'rowlock:rowlock 700');
    assert.match(await host.run('getent passwd rowlock'), /^rowlock:x:\d{3}:.*nologin$/);
    assert.deepEqual([await host.unit('UnitFileState'), await host.unit('ActiveState')], ['disabled', 'inactive']);
    assert.equal(await host.run('dpkg --verify rowlock'), '');
    assert.equal(existsSync('/var/lib/rowlock'), machineHadData);
  });

  await step('depends on the shared libraries, but not on libraft', async () => {
    const depends = await host.run("dpkg-query --show -f '${Depends}' rowlock");
    for (const library of ['libc6', 'libssl3', 'libuv1', 'liblmdb0']) assert.ok(depends.includes(library), depends);
    assert.doesNotMatch(depends, /raft/);
  });

  await step('has a man page and completions where Debian looks for them', async () => {
    assert.equal(await host.run('man --where rowlock'), '/usr/share/man/man1/rowlock.1.gz');
    assert.equal(await host.run(`zsh -fc 'autoload compinit; compinit -D; echo $_comps[rowlock]'`), '_rowlock');
    assert.equal(await host.run(`fish -c 'complete -C "rowlock mem"'`), 'member');
    assert.match(await host.run(`bash -c '. /usr/share/bash-completion/bash_completion; __load_completion rowlock; complete -p rowlock'`), /_rowlock/);
  });

  await step('runs a node without privileges, that can write only its own directory', async () => {
    await host.run('rowlock init --peer-address 10.0.0.1; systemctl enable --now rowlock');
    assert.equal(await host.run(READY), 'ok');
    const id = await host.unit('MainPID');
    const status = await host.run(`cat /proc/${id}/status`);
    for (const line of [/^Uid:\t[1-9]/m, /^CapBnd:\t0+$/m, /^NoNewPrivs:\t1$/m]) assert.match(status, line);
    assert.match((await host.attempt(`nsenter --target ${id} --mount touch /var/lib/elsewhere`)).stderr, /Read-only/);
    assert.equal(await host.run('find /var/lib/rowlock ! -user rowlock -o -perm /077'), '');
  });

  await step('reloads with SIGHUP', async () => {
    const id = await host.unit('MainPID');
    await host.run('systemctl reload rowlock');
    await until('the signal to be logged', async () => (await host.run('journalctl -u rowlock')).includes('SIGHUP'));
    assert.equal(await host.unit('MainPID'), id);
  });

  await step('restarts a node that crashes', async () => {
    await host.run('systemctl kill --signal KILL rowlock');
    await host.unitReaches('NRestarts', '1');
    await host.unitReaches('ActiveState', 'active');
    assert.equal(await host.run(READY), 'ok');
  });

  await step('does not restart one with a wrong setting', async () => {
    await host.run('systemctl stop rowlock; echo "colour = red" > /var/lib/rowlock/rowlock.conf');
    assert.notEqual((await host.attempt('systemctl start rowlock')).status, 0);
    assert.deepEqual([await host.unit('SubState'), await host.unit('ExecMainStatus')], ['failed', '2']);
    await host.run('rm /var/lib/rowlock/rowlock.conf; systemctl start rowlock');
  });

  await step('is started only once the node has a leader', async () => {
    const invitation = await host.run('export ROWLOCK_TOKEN=$(cat /var/lib/rowlock/admin.token); rowlock member invite');
    await second.run(`rowlock init --join ${invitation}; systemctl start rowlock`);
    await host.run('rowlock status --wait');
    await second.run('systemctl stop rowlock');
    await host.run('systemctl stop rowlock; systemctl start --no-block rowlock');
    await host.unitReaches('StatusText', 'waiting for a leader');
    assert.deepEqual([await host.unit('ActiveState'), await host.unit('TimeoutStartUSec')], ['activating', 'infinity']);
    await second.run('systemctl start rowlock');
    await host.unitReaches('ActiveState', 'active');
  });

  await step('leaves the node running through an upgrade', async () => {
    const id = await host.unit('MainPID');
    await uploadNextRelease(deb, [host]);
    await host.run('dpkg --install new/*.deb');
    assert.deepEqual([await host.unit('MainPID'), await host.unit('UnitFileState')], [id, 'enabled']);
  });

  await step('stops the node when removed, and keeps its data when purged', async () => {
    await host.run('dpkg --remove rowlock');
    assert.equal(await host.unit('MainPID'), '0');
    assert.equal(await host.run('find /etc/systemd -name "rowlock*"'), '');
    const before = await checksums();
    assert.match(before, /store\.mdb/);
    await host.run('dpkg --purge rowlock');
    assert.equal(await checksums(), before);
    await host.run('dpkg --install rowlock_*.deb; systemctl start rowlock');
    assert.match(await host.run('rowlock status --wait'), /10\.0\.0\.2:7800/);
  });
});
