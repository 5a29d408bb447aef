// The same commands go to a real Redis and to Rowlock, and must get the same bytes back.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { after, before, test } from 'node:test';
import { inspect } from 'node:util';

import { connect, redisPort, times } from '../../redis/support.js';
import { RedisWire, encode } from '../../redis/wire.js';
import { describeWithCluster } from '../../support/cluster.js';
import { HOST } from '../../support/ports.js';
import { run } from '../../support/program.js';
import { Random } from '../../support/random.js';
import { startRedis } from '../support.js';
import { Commands, TTL_UNIT_MS } from './commands.js';
import { SCRIPTS } from './scripts.js';

const ROUNDS = Number(process.env.ROUNDS ?? 60);
const STEPS_PER_ROUND = 100;

const pairsOf = (items) => times(items.length / 2, (i) => JSON.stringify(items.slice(2 * i, 2 * i + 2))).sort();

/** Takes out what Redis leaves open, the order of keys and fields, and the passing of time. */
function settle([name], reply) {
  if (name === 'hgetall' && reply.map) return { map: pairsOf(reply.map) };
  if (Array.isArray(reply) && name === 'hgetall') return pairsOf(reply);
  if (Array.isArray(reply) && ['keys', 'hkeys', 'hvals'].includes(name)) return reply.toSorted();
  if (['ttl', 'pttl'].includes(name) && reply > 0) return Math.round((Number(reply) * (name === 'ttl' ? 1000 : 1)) / TTL_UNIT_MS);
  return reply;
}

/** Rowlock words these few more briefly. */
const shorten = (bytes) => bytes
  .replace(/(ERR unknown command '[^']*')[^\r]*/g, '$1')
  .replace(/ERR (Wrong number of args calling Redis command from script|wrong number of arguments for '\w+' command)/g, 'ERR arity')
  .replace(/(ERR (Unknown Redis command|unknown subcommand|Can't execute))[^\r]*/g, '$1');

const VARIES = new Set(['hgetall', 'keys', 'hkeys', 'hvals', 'ttl', 'pttl']);

function comparable({ words, shows = [] }, { value, bytes }) {
  if (value?.error || !shows.some(([name]) => VARIES.has(name))) return shorten(bytes);
  const plain = (reply) => (reply?.error ? shorten(reply.error) : reply);
  if (words[0] === 'EXEC') return shows.map((each, i) => plain(settle(each, value[i])));
  if (words[1]?.includes?.('pcall')) return [value[0], plain(settle(shows[0], value[1]))];
  return settle(shows[0], value);
}

describeWithCluster('beside a real Redis', { settings: ['--redis', '--election-timeout', '2s'] }, (cluster) => {
  let redis;
  before(async () => (redis = await startRedis()));
  after(() => redis.stop());

  async function connectBoth(protocol, node) {
    const real = await RedisWire.connect(redis.port);
    cluster.atTearDown(() => real.close());
    await real.call('HELLO', protocol);
    return [real, await connect(cluster, { protocol, node })];
  }

  /** A step with `frames` gets that many replies. */
  async function compare(clients, steps, where = '') {
    const frames = steps.flatMap((step) => times(step.frames ?? 1, () => step));
    const [expected, actual] = await Promise.all(clients.map((client) => {
      client.write(steps.map((step) => step.text ?? encode(step.words)).join(''));
      return Promise.all(frames.map(async (step) => comparable(step, await client.nextFrame())));
    }));
    frames.forEach((step, i) => assert.deepEqual({ reply: actual[i] }, { reply: expected[i] }, `${where}${inspect({ step, rowlock: actual[i], redis: expected[i] }, { depth: 5 })}`));
    return expected;
  }

  const stepsOf = (...lines) => lines.map((line) => (typeof line === 'string' ? { words: line.split(' ') } : line));

  for (const protocol of [2, 3]) {
    test(`random commands, alone, in scripts and in transactions, in RESP${protocol}`, async (t) => {
      const random = new Random(`redis-${protocol}`);
      const commands = new Commands(random);
      const pairs = await Promise.all(cluster.nodes.map((node) => connectBoth(protocol, node)));
      const replies = [];
      for (let round = 0; round < ROUNDS; round++) {
        const steps = times(STEPS_PER_ROUND, () => commands.steps()).flat();
        replies.push(...(await compare(random.pick(pairs), steps, `SEED=${random.seed}, round ${round}: `)));
      }
      const errors = replies.filter((reply) => `${reply}`.startsWith('-')).length;
      t.diagnostic(`${replies.length} replies, ${errors} of them errors`);
      assert.ok(errors > replies.length / 20 && errors < replies.length / 2);
    });

    test(`scripts' values and errors in RESP${protocol}`, async () => {
      const steps = SCRIPTS.map((script) => ({ words: ['EVAL', script, 2, 'first', 'second', '30000', 'text'] }));
      await compare(await connectBoth(protocol), [...stepsOf('DEL first second'), ...steps]);
    });

    test(`the cache of scripts in RESP${protocol}`, async () => {
      const [reading, writing] = ['return(redis.call("get","first"))', 'return(redis.call("incr","counted"))'];
      const [read, write] = [reading, writing].map((text) => createHash('sha1').update(text).digest('hex'));
      await compare(await connectBoth(protocol), stepsOf(
        'SCRIPT FLUSH', `EVALSHA ${read} 0`, `SCRIPT LOAD ${reading}`, `SCRIPT EXISTS ${read} ${write} short`, `EVALSHA ${read.toUpperCase()} 0`,
        `EVAL ${writing} 0`, `EVALSHA ${write} 0`, `EVALSHA_RO ${write} 0`, `EVAL_RO ${reading} 0`, 'EVALSHA short 0', 'SCRIPT LOAD return(',
        'EVAL return 1', 'EVAL return -1', 'EVAL return x', 'SCRIPT FLUSH ASYNC', `EVALSHA ${write} 0`, 'SCRIPT NOTHING',
        'MULTI', `EVAL ${writing} 0`, `EVALSHA ${write} 0`, `EVALSHA ${read} 0`, 'EXEC',
      ));
    });

    test(`connections and transactions in RESP${protocol}`, async () => {
      await compare(await connectBoth(protocol), stepsOf(
        'PING', 'PING a b', 'SELECT 0', 'SELECT 99', 'SELECT x', 'CLIENT GETNAME', 'CLIENT SETNAME ada', 'CLIENT GETNAME', 'CLIENT SETNAME a\nb',
        'CLIENT NOTHING', 'HELLO 4', 'HELLO x', `HELLO ${protocol} AUTH only`, 'NOTHING at all', 'WAIT 0 0', 'SCAN x', 'SCAN 0 COUNT 0', 'SCAN 0 MATCH',
        'EXEC', 'DISCARD', 'MULTI', 'EXEC', 'MULTI', 'MULTI', 'PING', 'EXEC', 'MULTI', 'SET lost 1', 'NOTHING', 'EXEC', 'GET lost',
        { text: '\r\n*0\r\nset inline "two words"\r\n' }, { text: "  GET   'inline'\n" }, 'DEL inline', { words: ['QUIT'], frames: 2 },
      ));
    });

    test(`subscriptions in RESP${protocol}`, async () => {
      const [listeners, speakers] = [await connectBoth(protocol), await connectBoth(protocol)];
      const several = (line, frames) => ({ words: line.split(' '), frames });
      await compare(listeners, stepsOf('UNSUBSCRIBE', 'PUNSUBSCRIBE x', several('SUBSCRIBE news sport news', 3), 'PSUBSCRIBE n[a-e]*', 'PING', 'PING hello', 'GET lost'));
      await compare(speakers, stepsOf('PUBLISH news one', 'PUBLISH nothing two', 'PUBLISH name three', 'EVAL redis.call("publish","sport",4) 0'));
      await compare(listeners, [{ text: '', words: [], frames: 4 }]);
      await compare(listeners, stepsOf(several('UNSUBSCRIBE sport other', 2), 'PUNSUBSCRIBE', 'UNSUBSCRIBE', 'PING', 'GET lost'));
    });
  }

  test('redis-cli looks around', async () => {
    const options = ['-h', HOST, '-p', redisPort(cluster.nodes[1])];
    const environment = { REDISCLI_AUTH: cluster.token };
    const cli = async (...args) => {
      const { status, stdout, stderr } = await run('redis-cli', [...options, ...args], environment);
      assert.deepEqual([status, stderr], [0, '']);
      return stdout.trim();
    };
    const names = times(50, (i) => `seen:${i}`).sort();
    assert.equal(await cli('mset', ...names.flatMap((name) => [name, 1])), 'OK');
    assert.deepEqual((await cli('--scan', '--pattern', 'seen:*')).split('\n').sort(), names);
    assert.equal(await cli('-3', 'type', 'seen:1'), 'string');
    assert.match(await cli('info'), /^rowlock_version:[^]*^role:master/m);
    assert.match(await cli('--bigkeys'), new RegExp(`Sampled ${await cli('dbsize')} keys`));
    // Only on a terminal does it ask for COMMAND DOCS, which its help comes from.
    const terminal = ['--quiet', '--return', '--command', `redis-cli ${options.join(' ')}`, '/dev/null'];
    const session = await run('script', terminal, { ...environment, TERM: 'dumb', REDISCLI_HISTFILE: '/dev/null' }, 'help pexpire\nttl seen:1\nquit\n');
    assert.match(session.stdout, /PEXPIRE.*key milliseconds \[NX\|XX\|GT\|LT\][^]*\(integer\) -1/);
  });
});
