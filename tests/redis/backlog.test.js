// Work that could hold up a node, or stop it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { describeWithCluster } from '../support/cluster.js';
import { until } from '../support/wait.js';
import { assertError, connect, locksToken, times } from './support.js';
import { encode } from './wire.js';

const ENDLESS = ['EVAL', 'while true do end', 0];
const TWICE_THE_PATIENCE_MS = 8000;
const MOST_AT_ONCE = 384;

describeWithCluster('one node of the Redis port', { size: 1, settings: ['--redis'] }, (cluster) => {
  let pid;
  before(async () => {
    await cluster.nodes[0].stop();
    ({ pid } = cluster.nodes[0].launch());
    await cluster.leader();
  });

  // The first script finds out, so this test comes first.
  test('the deepest script fits the smallest stack that scripts are run on', async () => {
    const client = await connect(cluster);
    const limitStack = (mebibytes) => execFileSync('prlimit', [`--pid=${pid}`, `--stack=${mebibytes << 20}:`]);
    const deepest = ['EVAL', 'local function f() return (("a"):gsub("a", f)) end return select(2, xpcall(f, function() ("a"):rep(2048):find(("a?"):rep(2048)) f() end))', 0];
    limitStack(1);
    assertError(await client.call(...deepest), /4 MiB of stack/);
    limitStack(4);
    assert.match(JSON.stringify(await client.call(...deepest)), /error in error handling|25 ms/);
  });

  test("a user's flood puts few commands ahead of other clients, even its own", async () => {
    const [node] = cluster.nodes;
    const token = await locksToken(cluster, 'flooder');
    const [sibling, ...flooders] = await Promise.all(times(9, () => connect(cluster, { token })));
    const stranger = await connect(cluster);
    const counting = encode(['INCR', 'turn']);

    // So that the node finds them all at once, and in this order.
    node.signal('SIGSTOP');
    await until('the node to stop', () => /\) T /.test(readFileSync(`/proc/${pid}/stat`, 'utf8')));
    for (const client of [...flooders, sibling, stranger]) {
      await new Promise((resolve) => client.socket.write(counting.repeat(flooders.includes(client) ? 128 : 1), resolve));
    }
    node.signal('SIGCONT');

    for (const client of [sibling, stranger]) assert.ok((await client.next()) <= MOST_AT_ONCE + 1);
    const turns = await Promise.all(flooders.flatMap((client) => times(128, () => client.next())));
    assert.equal(Math.max(...turns), 8 * 128 + 2);
  });

  test('the leader drops slow work that nobody waits for any more', async () => {
    const [node] = cluster.nodes;
    const client = await connect(cluster);
    client.write([...times(120, () => ENDLESS), ['SET', 'late', 1]].map(encode).join(''));
    await client.next();
    node.signal('SIGSTOP');
    await sleep(TWICE_THE_PATIENCE_MS + 100);
    node.signal('SIGCONT');

    // This one queues behind whatever is left.
    const other = await connect(cluster);
    assertError(await other.call(...ENDLESS), /25 ms/);
    assert.equal(await other.call('GET', 'late'), null);
  });
});
