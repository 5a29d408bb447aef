// The benchmark of locks gives no figure for a server that does not lock.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { test } from 'node:test';

import { HOST } from '../support/ports.js';
import { run } from '../support/program.js';

for (const [fault, released, complaint] of [
  ['grants a lock to everybody', ':1', /granted while another client holds the lock/],
  ['loses a lock', ':0', /not this client's any more/],
]) {
  test(`the load generator notices a Redis that ${fault}`, async (t) => {
    const server = createServer((socket) => {
      socket.on('error', () => {}).on('data', (command) => socket.write(`${command.includes('SET') ? '+OK' : released}\r\n`));
    });
    await once(server.listen(0, HOST), 'listening');
    t.after(() => server.close());
    const clients = released === ':1' ? 16 : 1;
    const { status, stdout, stderr } = await run('build/rowlock-load', ['--calls', 'redis-one-lock', '--clients', clients, '--warm-up', 40, `${HOST}:${server.address().port}`]);
    assert.match(stderr, complaint);
    assert.deepEqual([status, stdout], [1, '']);
  });
}
