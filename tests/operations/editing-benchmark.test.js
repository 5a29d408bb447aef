// Each path of the editing benchmarks, briefly. No goal is expected of a busy machine.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import { WebSocketServer } from 'ws';

import { judge } from '../../bench/editing-report.js';
import { HOST } from '../support/ports.js';
import { RELEASE, run } from '../support/program.js';

async function benchmark(...args) {
  const { status, stdout, stderr } = await run(process.execPath, ['bench/run.js', ...args, '--rowlock', RELEASE, '--json']);
  assert.ok(status === 0 || /^bench: missed the goal/m.test(stderr), stdout + stderr);
  return stdout.trim().split('\n').map((line) => JSON.parse(line));
}

const BRIEFLY = ['--rounds', 1, '--warm-up', 0, '--seconds', 1];

test('typists go on through a failover of five nodes, in msgpack over TLS', async () => {
  const [gap] = await benchmark('--servers', 'rowlock-tls-msgpack', '--workloads', 'gap', '--nodes', 5, ...BRIEFLY);
  assert.ok(gap.reconnected > 0 && gap.verified_keystrokes > 0, JSON.stringify(gap));
});

test('a soak verifies its documents after each interval and each cut', async () => {
  const [{ intervals }] = await benchmark('soak', '--peak', 400, '--seconds', 4, '--interval', 1, '--nodes', 1);
  assert.equal(intervals.length, 4);
  for (const [index, interval] of intervals.entries()) {
    assert.ok(interval.verified_keystrokes > (intervals[index - 1]?.verified_keystrokes ?? 0) && interval.heap_bytes[0] > 0, JSON.stringify(interval));
  }
});

test('goals are judged by medians, and a failure or a backlog misses them', () => {
  const rounds = (server, workload, field, numbers, more) => numbers.map((number) => ({ server, workload, [field]: number, ...more }));
  const verdicts = judge([
    ...rounds('rowlock', 'many', 'acks_per_s', [1, 300, 310]),
    ...rounds('sharedb', 'many', 'acks_per_s', [100]),
    ...rounds('rowlock', 'hot', 'acks_per_s', [1100, 1190, 9000]),
    ...rounds('sharedb', 'hot', 'acks_per_s', [100]),
    ...rounds('rowlock', 'one', 'p50_ms', [1]),
    ...rounds('rowlock', 'crowd-1000', 'p99_ms', [900], { acks_per_s: 1500, offered_per_s: 2000 }),
    { server: 'rowlock', workload: 'gap', failure: 'stalled' },
  ]);
  assert.deepEqual(Object.fromEntries(verdicts.map(({ workload, isMet }) => [workload, isMet])), { many: true, hot: false, 'crowd-1000': false, gap: false });
});

/** Types against a server for one writer, which calls `onKey(acknowledge)` and stores a key once that is called. */
async function typeAgainst(t, onKey, ...args) {
  const server = new WebSocketServer({ host: HOST, port: 0 });
  t.after(() => server.close());
  server.on('connection', (socket) => {
    let text, version;
    const reply = (message) => socket.send(JSON.stringify(message));
    socket.on('error', () => {}).on('message', (bytes) => {
      const { a, c, d, v, seq, create, op } = JSON.parse(bytes);
      if (a === 'hs') return reply({ a, id: 'writer' });
      if (a !== 'op') return reply({ a, c, d, data: { v: version, data: { ops: [{ insert: text }] } } });
      function acknowledge({ isKept = true } = {}) {
        const position = op?.ops[0].retain ?? 0;
        if (isKept) text = create?.data.ops[0].insert ?? text.slice(0, position) + op.ops.at(-1).insert + text.slice(position);
        version = v + 1;
        reply({ a, c, d, v, seq, src: 'writer' });
      }
      return create ? acknowledge() : onKey(acknowledge);
    });
  });
  await once(server, 'listening');
  return run('build/rowlock-load', ['--documents', 1, '--watchers', 0, '--warm-up', 0, '--seconds', 0.5, ...args, `${HOST}:${server.address().port}`]);
}

test('latency at a fixed rate includes the keys that a slow server never got to', async (t) => {
  let keys = 0;
  const { stdout, stderr } = await typeAgainst(t, (acknowledge) => (++keys === 1 ? acknowledge() : setTimeout(acknowledge, 1500)), '--rate', 1000, '--seconds', 1);
  const result = JSON.parse(stdout || assert.fail(stderr));
  assert.deepEqual([result.acks, result.verified_keystrokes], [1, 2]);
  assert.ok(result.overdue > 100 && result.p50_ms > 100, stdout);
});

test('a pipelining writer sends without acks, and a stall is told apart from a lost keystroke', async (t) => {
  let keys = 0;
  const stalled = await typeAgainst(t, () => keys++, '--rate', 1000, '--pipeline', '--timeout', 1);
  assert.deepEqual([stalled.status, keys > 1], [3, true], stalled.stderr);
  const wrong = await typeAgainst(t, (acknowledge) => acknowledge({ isKept: false }), '--rate', 1000, '--pipeline');
  assert.equal(wrong.status, 1);
  assert.match(wrong.stderr, /differs from what was typed/);
});
