import assert from 'node:assert/strict';
import { test } from 'node:test';

import { until } from '../support/wait.js';
import { attempt, succeed } from './support/commands.js';
import { bootHosts, NEEDS_HOSTS, SCRIPT } from './support/hosts.js';

async function tracesOf(name) {
  const { stdout } = await attempt('sh', ['-c', 'find /run/ /sys/fs/cgroup/ -name "rowlock-hosts-*" -prune; cat /proc/mounts; ip link']);
  return stdout.split('\n').filter((line) => line.includes(name));
}

test('sets of hosts keep apart, and leave nothing behind', NEEDS_HOSTS, async () => {
  const [hosts, strangers] = await Promise.all([bootHosts(3), bootHosts(1)]);
  await hosts[1].run('mkdir /var/lib/rowlock; systemd-run systemd-socket-activate --listen 7 --accept --inetd hostname');
  const askHost2 = async (host) => (await host.attempt('cat < /dev/tcp/host2/7')).stdout;
  assert.equal(await until('host2 to answer', () => askHost2(hosts[2])), 'host2\n');
  assert.equal(await askHost2(strangers[0]), '');
  assert.equal((await hosts[0].attempt('test -e /var/lib/rowlock')).status, 1);
  assert.equal(await hosts[0].run('ip route show default'), '');

  assert.match((await attempt(SCRIPT, ['up', hosts.name])).stderr, /is up already/);
  await hosts[1].crash();
  assert.match((await hosts[1].attempt('true')).stderr, /host 2 of \w+ is not running/);

  assert.notDeepEqual(await tracesOf(hosts.name), []);
  await succeed(SCRIPT, ['down', hosts.name]);
  assert.deepEqual(await tracesOf(hosts.name), []);
  assert.equal(await strangers[0].run('hostname'), 'host1');
});

test('a wrong command line is refused', async () => {
  for (const args of [[], ['up'], ['up', 'Two words'], ['down', ''], ['run', 'name', '1']]) {
    assert.equal((await attempt(SCRIPT, args)).status, 2, args.join(' '));
  }
});
