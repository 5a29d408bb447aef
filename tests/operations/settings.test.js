import assert from 'node:assert/strict';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { testWithCluster } from '../support/cluster.js';
import { documentPath } from '../support/node.js';
import { EXIT, UNFOUNDED, assertEnded, blankNode, found, placeOf, rowlock } from '../support/operator.js';
import { HOST } from '../support/ports.js';

const writeSettings = (node, text) => writeFileSync(join(node.directory, 'rowlock.conf'), text);

/** Starts the node, and finds which of 1, 2 and 3 KiB is the most that it takes. */
async function documentLimitKiB(node, args) {
  await node.start(args);
  let limit = 0;
  while (limit < 4 && (await node.request('PUT', documentPath('probe', '/text'), { body: 'x'.repeat(limit * 1024 + 512) })).status !== 413) limit++;
  await node.stop();
  return limit;
}

testWithCluster('an option wins over the environment, and that over the file', UNFOUNDED, async (cluster) => {
  const node = await found(cluster, blankNode(cluster), ['--max-document-size', '1KiB']);
  await node.stop();
  assert.equal(await documentLimitKiB(node), 1);
  node.environment = { ROWLOCK_MAX_DOCUMENT_SIZE: '2KiB' };
  assert.equal(await documentLimitKiB(node), 2);
  assert.equal(await documentLimitKiB(node, ['--max-document-size', '3KiB']), 3);
  // As a template leaves a variable that it has no value for.
  node.environment = { ROWLOCK_MAX_DOCUMENT_SIZE: '' };
  assert.equal(await documentLimitKiB(node), 1);
});

testWithCluster('the file may come from any editor', UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  await node.stop();
  const listen = `${HOST}:${node.port}`;
  for (const text of [
    `\ufefflisten = ${listen}\r\n\r\n# a comment = with a sign\r\nmax-document-size = 2KiB\r\n`,
    `listen="${listen}" # quoted\n\tMAX_DOCUMENT_SIZE\t= '2 kib'`,
    `listen = ${listen}\rmax-document-size = 2048 # bytes\r`,
    `listen =\u00a0${listen}\nmax-document-size\u00a0= 2KiB\u00a0\n`,
  ]) {
    writeSettings(node, text);
    assert.equal(await documentLimitKiB(node), 2, JSON.stringify(text));
  }
});

testWithCluster('init keeps what the file says, and adds its options', UNFOUNDED, async (cluster) => {
  const node = blankNode(cluster);
  mkdirSync(node.directory);
  writeSettings(node, '# Ours.\nmax-depth = 64\ncache_size = 1MiB\n');
  await found(cluster, node, ['--cache-size', '2MiB']);
  assert.equal(node.readFile('rowlock.conf'), `# Ours.\nmax-depth = 64\nlisten = ${HOST}:${node.port}\ncache-size = 2MiB\n`);
});

testWithCluster('a bad setting is named with its place', UNFOUNDED, async (cluster) => {
  const node = await found(cluster);
  await node.stop();
  const good = node.readFile('rowlock.conf');
  for (const [line, message] of [
    ['cach-size = 1MiB', /rowlock.conf, line 2: there is no setting 'cach-size'/],
    ['[node]', /line 2: expected name = value, not '\[node\]'/],
    ['cache-size: 1MiB', /line 2: expected name = value/],
    ['cache-size = lots', /line 2: cache-size must be a whole amount from 0 to 1024GiB, not 'lots'/],
    ['cache-size = 99999999999999999999GiB', /cache-size must be a whole amount/],
    ['session-ttl = 10', /session-ttl must be a whole amount from 500ms to 1h, not '10'/],
    ['log-level = "loud"', /log-level must be debug\|info\|warning\|error, not 'loud'/],
    ['behind-proxy = maybe', /behind-proxy must be true or false/],
    [`listen = ${HOST}:1`, /line 2: listen was already set/],
  ]) {
    writeSettings(node, good + line);
    assertEnded(await node.runToEnd(), EXIT.usage, message);
  }
  writeSettings(node, Buffer.from(`\ufeff${good}`, 'utf16le'));
  assertEnded(await node.runToEnd(), EXIT.usage, /save it as UTF-8/);

  writeSettings(node, good);
  assertEnded(await node.runToEnd(['--max-depth', '1']), EXIT.usage, /the command line: max-depth must be/);
  assertEnded(await node.runToEnd(['--cach-size', '1']), EXIT.usage, /--cach-size is not an option here/);
  node.environment = { ROWLOCK_LISTEN: 'nowhere' };
  assertEnded(await node.runToEnd(), EXIT.usage, /the environment: listen must be HOST:PORT, not 'nowhere'/);
  node.environment = { ROWLOCK_CACH_SIZE: '1MiB' };
  await node.start();
  await node.logged(/warning: ROWLOCK_CACH_SIZE in the environment is not a setting/);
});

testWithCluster('init refuses an address that cannot work, before it makes anything', UNFOUNDED, async (cluster) => {
  const running = await found(cluster);
  const node = blankNode(cluster);
  const init = (...args) => rowlock(cluster, ['init', ...placeOf(cluster, node), ...args]);
  assertEnded(await rowlock(cluster, ['init', '--data', node.directory]), EXIT.usage, /--peer-address is missing/);
  assertEnded(await init('--peer-address', `0.0.0.0:${node.peerPort}`), EXIT.usage, /give this host's own address/);
  assertEnded(await init('--peer-address', `${HOST}:99999`), EXIT.usage, /--peer-address must be HOST or HOST:PORT/);
  assertEnded(await init('--peer-address', `${HOST}:${running.peerPort}`), EXIT.refused, /cannot listen for peers on .*in use/);
  assertEnded(await init('--peer-address', `${HOST}:${node.port}`), EXIT.usage, /clients and peers need a port each/);
  assert.equal(existsSync(node.directory), false);
});
