// rowlock lock run, while it, its command and the cluster meet with accidents.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { describeWithCluster } from '../support/cluster.js';
import { EXIT, assertEnded, assertRefused, rowlock, succeed } from '../support/operator.js';
import { Child, run } from '../support/program.js';
import { until } from '../support/wait.js';
import { gateway, linesOf, through, whileRunning } from './support.js';

const PATIENT = ['--ttl', '10m'];
const HASTY = ['--ttl', '3s'];

// Prints the ids of its parent, of itself, and of an orphan in a session of its own that ignores SIGTERM.
const FAMILY = `trap 'echo terminated' TERM
  orphan=$(trap '' TERM; setsid sleep 120 >/dev/null 2>&1 & echo $!)
  echo $PPID $$ $orphan; for i in 1 2; do sleep 60 & wait; done`;

function stateOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8').match(/.*\) (\w)/)[1];
  } catch {
    return 'gone';
  }
}

const isDead = (pid) => ['gone', 'Z'].includes(stateOf(pid));

function scene(cluster) {
  const start = (name, options, script, environment = cluster.environment) => new Child(cluster.program, ['lock', 'run', name, ...options, '--', 'sh', '-c', script], environment);
  const lock = async (name) => (await cluster.startedNodes[0].request('GET', `/v1/locks/${name}`)).json;
  async function startFamily(name, options, environment) {
    const holder = start(name, options, FAMILY, environment);
    const [guard, ...family] = (await whileRunning(holder, 'the command', () => linesOf(holder)[0])).split(' ').map(Number);
    return { holder, guard, family };
  }
  async function startWaiter(name, options, script) {
    const ahead = (await lock(name)).waiters.length;
    const waiter = start(name, options, script);
    await whileRunning(waiter, 'its place in the queue', async () => waiter.stdout || (await lock(name)).waiters.length > ahead);
    return waiter;
  }
  /** Prints which of those processes still live when its turn comes. */
  const startSuccessor = (name, pids) => startWaiter(name, PATIENT, `echo alive: $(for pid in ${pids.join(' ')}; do kill -0 $pid 2>/dev/null && echo $pid; done)`);
  return { start, lock, startFamily, startWaiter, startSuccessor };
}

describeWithCluster('lock run', { size: 1 }, (cluster) => {
  const { start, lock, startFamily, startWaiter, startSuccessor } = scene(cluster);
  const under = (...command) => ['lock', 'run', 'job', ...PATIENT, '--', ...command];

  test('the command gets its words, input and fence and nothing of ours, and its status is passed on', async () => {
    const echoed = await rowlock(cluster, under('sh', '-c', 'cat; echo "$0" ${ROWLOCK_SESSION-none}; exit 42', '$(a) *;'), { input: 'in\n' });
    assert.deepEqual([echoed.status, echoed.stdout, echoed.stderr], [42, 'in\n$(a) *; none\n', '']);
    assertEnded(await rowlock(cluster, under('no-such-program')), 127, /cannot run no-such-program/);
    assert.equal((await run('sh', ['-c', '"$@" <&- >&- 2>&-', 'sh', cluster.program, ...under('no-such-program')], cluster.environment)).status, 127);
    for (const probe of [['grep', '-E', '^(SigBlk|SigIgn|Umask)', '/proc/self/status'], ['ls', '/proc/self/fd']]) {
      const [plain, locked] = await Promise.all([probe, [cluster.program, ...under(...probe)]].map((words) => run('nohup', words, cluster.environment)));
      assert.equal(locked.stdout, plain.stdout);
    }

    const fence = await succeed(cluster, under('sh', '-c', 'echo held | "$0" doc put notes/fenced >&2 && echo $ROWLOCK_FENCE', cluster.program));
    assert.deepEqual((await lock('job')).holders, []);
    await assertRefused(cluster, ['doc', 'put', 'notes/fenced'], /ERR_STALE_FENCE/, { environment: { ROWLOCK_FENCE: fence } });
  });

  test('readers share, others try or wait, and a waiter that is interrupted leaves the queue', async () => {
    const readers = ['a', 'b\u202e'].map((owner) => start('shared', [...PATIENT, '--shared', '--owner', owner], 'trap "exit 7" USR1; echo in; sleep 120 & wait'));
    for (const reader of readers) await whileRunning(reader, 'the command', () => reader.stdout);
    await assertRefused(cluster, ['lock', 'run', 'shared', '--try', 'true'], /ERR_LOCKED/);
    assertEnded(await rowlock(cluster, ['lock', 'run', 'shared', '--wait', '50ms', '--busy-status', 75, 'true']), 75, /ERR_LOCKED/);
    const impatient = await startWaiter('shared', PATIENT, 'echo never');
    const writer = await startWaiter('shared', PATIENT, 'echo written');
    assert.deepEqual([await impatient.stop('SIGINT'), impatient.stdout], ['SIGINT', '']);
    const listing = await succeed(cluster, ['lock', 'ls', 'shared']);
    assert.match(listing, /^NAME .*(\nshared +holds +shared +\d+ +admin +\d+ +(a|b\\u202e)){2}\nshared +waits +exclusive .*$/);
    assert.deepEqual(await Promise.all(readers.map((reader) => reader.stop('SIGUSR1'))), [7, 7]);
    assert.deepEqual([await writer.ended(), writer.stdout], [0, 'written\n']);
  });

  test('what the command leaves behind is stopped before the lock is freed, unless it is to stay', async () => {
    const script = 'setsid sleep 120 >/dev/null 2>&1 & echo $!';
    assert.equal(stateOf(await succeed(cluster, under('sh', '-c', script))), 'gone');
    const daemon = Number(await succeed(cluster, ['lock', 'run', 'job', '--leave-children', '--', 'sh', '-c', script]));
    assert.ok(!isDead(daemon));
    process.kill(daemon);
  });

  test('nothing outlives a kill -9 of rowlock, or of its guard', async () => {
    const [first, second] = await Promise.all(['first', 'second'].map((name) => startFamily(name, PATIENT)));
    await first.holder.stop('SIGKILL');
    await until('the command to die', () => [first.guard, ...first.family].every(isDead));
    process.kill(second.guard, 'SIGKILL');
    await second.holder.ended();
    assertEnded(second.holder, EXIT.unknown, /its guard was killed/);
    assert.ok(second.family.every(isDead));
  });

  test('when rowlock alone is stopped, or hears no answers, the command is dead before the next one starts', async () => {
    let isFailing = false;
    let isDeaf = false;
    // The last answer is slow, so a deadline that was counted from its arrival would be too late.
    const proxy = await gateway(cluster, async (request, response, ask) => {
      if (isDeaf || !isFailing || !request.url.endsWith('/renew')) return isDeaf;
      isDeaf = true;
      const answer = await ask();
      await sleep(1100);
      return answer.pipe(response.writeHead(answer.statusCode));
    });
    const [stopped, deaf] = await Promise.all([startFamily('stopped', HASTY), startFamily('deaf', ['--ttl', '6s', '--timeout', '2s'], through(cluster, proxy.url))]);
    const successors = await Promise.all([startSuccessor('stopped', stopped.family), startSuccessor('deaf', deaf.family)]);
    process.kill(stopped.holder.pid, 'SIGSTOP');
    isFailing = true;
    for (const successor of successors) assert.deepEqual([await successor.ended(), successor.stdout], [0, 'alive:\n']);
    process.kill(stopped.holder.pid, 'SIGCONT');
    for (const { holder } of [stopped, deaf]) {
      await holder.ended();
      assertEnded(holder, EXIT.unknown, /so the command was stopped/);
    }
  });

  test('a command that ends in time keeps its status, and a waiter its wait, though their sessions expire', async () => {
    const end = join(cluster.directory, 'end');
    const holder = start('paused', ['--ttl', '5s'], `echo in; until [ -e ${end} ]; do sleep 0.05; done; exit 9`);
    await whileRunning(holder, 'the command', () => holder.stdout);
    const waiter = await startWaiter('paused', HASTY, 'echo mine');
    for (const { pid } of [holder, waiter]) process.kill(pid, 'SIGSTOP');
    writeFileSync(end, '');
    await until('both sessions to expire', async () => !(await lock('paused')).holders.length);
    for (const { pid } of [holder, waiter]) process.kill(pid, 'SIGCONT');
    assert.deepEqual([await holder.ended(), holder.stderr, await waiter.ended(), waiter.stdout], [9, '', 0, 'mine\n']);
  });

  test('a lock that is broken stops its command, gently first', async () => {
    const { holder, family } = await startFamily('broken', ['--ttl', '10s']);
    await succeed(cluster, ['lock', 'break', 'broken', (await lock('broken')).holders[0].fence]);
    await holder.ended();
    assertEnded(holder, EXIT.unknown, /the lock was lost, so the command was stopped/);
    assert.deepEqual([linesOf(holder)[1], family.every(isDead)], ['terminated', true]);
    assertEnded(await rowlock(cluster, under('sh', '-c', '"$0" lock break job $ROWLOCK_FENCE', cluster.program)), EXIT.unknown, /lost before the command ended/);
  });

  test('on a terminal the command reads the keyboard, and ^Z, fg and ^C work', async (t) => {
    const terminal = spawn('script', ['--quiet', '--command', 'bash --norc +o history', '/dev/null'], { env: { PATH: process.env.PATH, PS1: 'ready:', TERM: 'dumb', ...cluster.environment } });
    t.after(() => terminal.kill('SIGKILL'));
    let screen = '';
    terminal.stdout.on('data', (text) => (screen += text));
    function type(keys, expected) {
      screen = '';
      terminal.stdin.write(keys);
      return until(`${expected} on the screen`, () => screen.match(expected));
    }
    await until('a prompt', () => screen.includes('ready:'));
    const [, pid] = await type(`${cluster.program} lock run typed --ttl 10m -- sh -c 'echo pid $$; while read a; do echo got $a; done'\r`, /pid (\d+)\s/);
    await type('one\r', /got one/);
    await type('\x1a', /Stopped[^]*ready:/);
    await until('the command to stop', () => stateOf(pid) === 'T');
    await type('fg\r', /lock run typed/);
    await type('two\r', /got two/);
    await type('\x03', /ready:/);
    await type('echo status $?\r', /status 130/);
    assert.deepEqual((await lock('typed')).holders, []);
  });
});

describeWithCluster('while nodes die', {}, (cluster) => {
  const { start, startFamily, startWaiter } = scene(cluster);

  test('two contenders take turns, and the feed shows each turn once, through a kill of every node', async () => {
    const total = join(cluster.directory, 'total');
    writeFileSync(total, '0');
    const feed = new Child(cluster.program, ['changes', '--collection', 'turns', '--json'], cluster.environment);
    await whileRunning(feed, 'the feed to open', () => feed.stderr.includes('the feed is at'));
    // A turn lasts until the test makes its file.
    const turn = (n) => `n=$(cat ${total}); echo $ROWLOCK_FENCE; until [ -e ${total}.${n} ]; do sleep 0.1; done; echo $((n + 1)) > ${total}
      echo '{"do": [{"c": "turns", "message": '$n'}]}' | ${cluster.program} txn run >/dev/null`;
    const fences = [];
    let holder = start('turns', PATIENT, turn(0));
    const leader = await cluster.leader();
    for (const [n, node] of [leader, ...cluster.nodes.filter((other) => other !== leader)].entries()) {
      fences.push(Number(await whileRunning(holder, 'its turn', () => linesOf(holder)[0])));
      const waiter = await startWaiter('turns', PATIENT, turn(n + 1));
      await node.kill();
      await cluster.leader();
      assert.equal(waiter.stdout, '');
      writeFileSync(`${total}.${n}`, '');
      assert.deepEqual([await holder.ended(), holder.stderr], [0, '']);
      await cluster.startNodes();
      holder = waiter;
    }
    writeFileSync(`${total}.3`, '');
    assert.deepEqual([await holder.ended(), readFileSync(total, 'utf8')], [0, '4\n']);
    assert.ok(fences[0] < fences[1] && fences[1] < fences[2]);
    await whileRunning(feed, 'the last turn', () => feed.stdout.includes('"message":3'));
    await feed.stop();
    assert.deepEqual(linesOf(feed).map((line) => JSON.parse(line).message), [0, 1, 2, 3]);
  });

  test('without a quorum the command is stopped, and no other is started', async () => {
    const { holder, family } = await startFamily('minority', HASTY);
    const leader = await cluster.leader();
    await Promise.all(cluster.nodes.filter((node) => node !== leader).map((node) => node.kill()));
    const late = start('free', ['--timeout', '1s'], 'echo never');
    await whileRunning(holder, 'the command to be stopped', () => holder.stderr);
    assert.ok(family.every(isDead));
    assert.deepEqual([await late.ended(), late.stdout], [EXIT.unreachable, '']);
    await cluster.startNodes();
    await holder.ended();
    assertEnded(holder, EXIT.unknown, /the session could not be renewed, so the command was stopped/);
  });
});
