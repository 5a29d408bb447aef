import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { testWithCluster } from '../support/cluster.js';
import { EXIT, UNFOUNDED, admit, allWell, awaitUnreachable, blankNode, found, rowlock, succeed } from '../support/operator.js';
import { Child } from '../support/program.js';
import { until } from '../support/wait.js';

const probe = async (node, path) => (await node.requestOnce('GET', path, { token: null })).status;

testWithCluster('metrics are well formed, need a token, and follow what happens', UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  assert.equal(await probe(node, '/metrics'), 401);
  const { text, headers } = await node.request('GET', '/metrics', { token: await cluster.tokenFor('prometheus', 'viewer') });
  assert.match(headers['content-type'], /^text\/plain; version=0.0.4/);
  const families = text.split(/^(?=# HELP)/m);
  assert.ok(families.length > 20);
  for (const family of families) {
    assert.match(family, /^# HELP (\w+) .+\n# TYPE \1 (gauge|counter|histogram)\n(\1(_bucket|_sum|_count)?(\{\w+="[^"]+"\})? [\d.e+-]+\n)+$/);
  }

  const before = await node.metrics();
  const id = await cluster.createDocument('text');
  const [holder, rival] = [await cluster.socket(), await cluster.socket()];
  await holder.ask('lock', id, { index: 0, ttl: 600_000 });
  assert.equal((await rival.ask('lock', id, { index: 0 })).error.code, 'ERR_ROW_LOCKED');
  await node.text(id);
  const after = await node.metrics();
  const growth = (name) => after[`rowlock_${name}`] - before[`rowlock_${name}`];
  const names = ['writes_total{outcome="committed"}', 'writes_total{outcome="refused"}', 'write_seconds_count', 'reads_total', 'locks'];
  assert.deepEqual(names.map(growth), [2, 1, 3, 1, 1]);
  assert.equal(after['rowlock_write_seconds_bucket{le="+Inf"}'], after.rowlock_write_seconds_count);
  assert.deepEqual([after.rowlock_is_leader, after.rowlock_ready, after.rowlock_voters], [1, 1, 1]);
});

testWithCluster('status, metrics and the probes show lost members, and a lost quorum', {}, async (cluster) => {
  const [last, second, third] = cluster.nodes;
  await allWell(cluster);
  assert.match(await succeed(cluster, ['status']), /^Node \d leads in term \d+.*\n\nID +ADDRESS +ROLE +TERM +LAG +DATA +FREE +VERSION +STATE(\n\d +\S+ +(leader|follower) +\d+ +\d+ +[\d.]+ \w+ +[\d.]+ \w+ +\S+ +\w.*){3}$/);
  await until('readiness', async () => (await probe(last, '/readyz')) === 200);

  await third.kill();
  await awaitUnreachable(cluster, third);
  assert.match(await succeed(cluster, ['status']), /^3 .* unreachable$/m);
  const impatient = await rowlock(cluster, ['status', '--wait', '--timeout', '1s']);
  assert.notEqual(impatient.status, EXIT.done);
  assert.match(impatient.stdout, /^3 .* unreachable$/m);

  await second.kill();
  await until('the node to be unready', async () => (await probe(last, '/readyz')) === 503);
  assert.equal(await probe(last, '/healthz'), 200);
  const metrics = await last.metrics();
  assert.deepEqual([metrics.rowlock_ready, metrics.rowlock_voters, metrics.rowlock_reachable_voters], [0, 3, 1]);
  const { status, stdout } = await rowlock(cluster, ['status']);
  assert.equal(status, EXIT.unreachable);
  assert.match(stdout, /^Node 1 cannot reach a quorum/);

  await second.start();
  await until('readiness', async () => (await probe(last, '/readyz')) === 200);
});

testWithCluster('with log-format json every line is JSON, and log-level leaves out the lesser', UNFOUNDED, async (cluster) => {
  const environment = { ROWLOCK_LOG_FORMAT: 'json', 'ROWLOCK_"ODD\n': 'x' };
  await found(cluster);
  const node = await admit(cluster, blankNode(cluster, { environment }), ['--standby']);
  await node.logged(/"ready"/);
  await node.stop();
  const lines = node.log.trimEnd().split('\n').map((line) => JSON.parse(line));
  for (const line of lines) {
    assert.deepEqual(Object.keys(line), ['time', 'node', 'level', 'message']);
    assert.equal(new Date(line.time).toISOString(), line.time);
  }
  const messagesAt = (level) => lines.filter((line) => line.level === level).map(({ message }) => message);
  assert.deepEqual(messagesAt('warning'), ['ROWLOCK_"ODD\n in the environment is not a setting']);
  assert.ok(messagesAt('info').includes('stopping on SIGTERM'));

  const earlier = node.log;
  await node.start(['--log-level', 'warning']);
  await node.stop();
  assert.equal(JSON.parse(node.log.slice(earlier.length)).level, 'warning');
});

testWithCluster('the service manager hears when a node is ready, and when it stops', { size: 2 }, async (cluster) => {
  const [node, other] = cluster.nodes;
  const path = join(cluster.directory, 'notify');
  const manager = new Child('socat', ['-u', `UNIX-RECV:${path}`, 'STDOUT']);
  cluster.atTearDown(() => manager.stop());
  await until('the socket for notifications', () => existsSync(path));
  await Promise.all([node.kill(), other.kill()]);

  node.environment = { NOTIFY_SOCKET: path };
  await node.start();
  await until('a status', () => manager.stdout.includes('STATUS=waiting for a leader'));
  assert.doesNotMatch(manager.stdout, /READY/);
  await other.start();
  await until('READY', () => manager.stdout.includes('READY=1'));
  assert.doesNotMatch(manager.stdout, /STOPPING/);
  await node.stop();
  await until('STOPPING', () => manager.stdout.includes('STOPPING=1'));
});
