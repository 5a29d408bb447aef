// The metrics, the alert rules and the manual's scrape settings, as Prometheus judges them.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { makeCertificate } from '../support/certificate.js';
import { testWithCluster } from '../support/cluster.js';
import { Child, RELEASE } from '../support/program.js';
import { until } from '../support/wait.js';
import { attempt, promtool, scratchDirectory } from './support/commands.js';
import { MANUAL } from './support/manual.js';

const RULES = 'cluster/alerts.yml';
const CASES = 'tests/deployment/alerts.cases.yml';

test('each alert fires when it should, and only then', async () => {
  assert.match(await promtool(['test', 'rules', CASES]), /SUCCESS/);
  for (const alert of readFileSync(RULES, 'utf8').match(/(?<=alert: )\w+/g)) assert.ok(readFileSync(CASES, 'utf8').includes(alert), alert);
});

test("the manual's scrape settings are valid", async () => {
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'prometheus.yml'), MANUAL.match(/```yaml\n([^]*?)```/)[1]);
  writeFileSync(join(directory, 'prometheus.token'), 'token');
  copyFileSync(RULES, join(directory, 'alerts.yml'));
  assert.match(await promtool(['check', 'config', join(directory, 'prometheus.yml')]), /SUCCESS: 1 rule files/);
});

testWithCluster('a node has well-formed metrics, and all that the alerts use', { size: 1, program: RELEASE }, async (cluster) => {
  const [node] = cluster.nodes;
  const { cert, key } = await makeCertificate(cluster, 'tls');
  await node.stop();

  // One metric is there only with TLS, which `node.start` does not speak.
  const server = new Child(RELEASE, ['serve', '--data', node.directory, '--tls-cert', cert, '--tls-key', key]);
  try {
    const request = ['-fs', '--noproxy', '*', '--cacert', cert, '-H', `Authorization: Bearer ${cluster.token}`];
    const metrics = await until('metrics', async () => (await attempt('curl', [...request, `https://127.0.0.1:${node.port}/metrics`])).stdout);
    await promtool(['check', 'metrics'], { input: metrics });
    for (const name of readFileSync(RULES, 'utf8').match(/rowlock_\w+/g)) assert.match(metrics, new RegExp(`^${name}[ {]`, 'm'));
  } finally {
    await server.stop();
  }
});
