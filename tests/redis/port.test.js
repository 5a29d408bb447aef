// What a single Redis cannot be compared with: tokens, limits, the sandbox, and order across nodes.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { before, describe, test } from 'node:test';

import { describeWithCluster } from '../support/cluster.js';
import { succeed } from '../support/operator.js';
import { until } from '../support/wait.js';
import { assertError, connect, locksToken, times } from './support.js';
import { CLOSED, OK, encode } from './wire.js';

const SETTINGS = ['--redis', '--election-timeout', '2s', '--max-user-connections', '80', '--max-user-subscriptions', '1100', '--max-client-queue', '1MiB'];
const UNDONE = /; nothing was changed$/;
const LARGEST = 'x'.repeat(64 * 1024);

describeWithCluster('the Redis port', { settings: SETTINGS }, (cluster) => {
  let clients, client;
  before(async () => {
    clients = await Promise.all(cluster.nodes.map((node) => connect(cluster, { node })));
    client = clients[cluster.nodes.indexOf(await cluster.leader())];
  });
  const evaluate = (script, ...args) => client.call('EVAL', script, 0, ...args);

  async function assertClosesOn(text, error, options) {
    const doomed = await connect(cluster, options);
    doomed.write(text);
    assertError(await doomed.next(), error);
    assert.deepEqual(await doomed.next(), CLOSED);
  }

  test('the manual lists the commands that there are', async () => {
    const table = /^## Commands$[^]*?^Every other/m.exec(readFileSync('docs/redis.md', 'utf8'))[0];
    const listed = [...table.matchAll(/`([A-Z_]+)`/g)].map(([, name]) => name.toLowerCase());
    assert.deepEqual(listed.sort(), (await client.call('COMMAND', 'LIST')).sort());
  });

  describe('tokens', () => {
    test('nothing runs without one', async () => {
      const stranger = await connect(cluster, { token: null });
      for (const reply of await stranger.pipeline([['PING'], ['GET', 'a'], ['SET', 'a', 1], ['INFO'], ['HELLO', 3], ['SUBSCRIBE', 'a'], ['MULTI']])) assertError(reply, /^NOAUTH/);
      assertError(await stranger.call('AUTH', 'not.a.token'), /^WRONGPASS/);
      assertError(await stranger.call('HELLO', 3, 'AUTH', 'default', await cluster.tokenFor('writer')), /^NOPERM/);
      assert.deepEqual((await stranger.pipeline([['AUTH', 'anyone', cluster.token], ['GET', 'a']])), [OK, null]);
    });

    test('a viewer only reads', async () => {
      const viewer = await connect(cluster, { token: await locksToken(cluster, 'viewer', 'viewer') });
      await client.call('SET', 'seen', 'this');
      for (const words of [['DEL', 'seen'], ['GETDEL', 'seen'], ['PUBLISH', 'a', 'b'], ['EVAL', 'return 1', 0], ['SCRIPT', 'FLUSH']]) assertError(await viewer.call(...words), /^NOPERM/);
      assertError((await viewer.pipeline([['MULTI'], ['DEL', 'seen'], ['EXEC']]))[2], /^EXECABORT/);
      assert.equal(await viewer.call('GET', 'seen'), 'this');
    });

    test('a revoked user is disconnected before any later message', async () => {
      const leaver = await connect(cluster, { node: cluster.nodes[1], token: await locksToken(cluster, 'leaver') });
      await leaver.call('SUBSCRIBE', 'secrets');
      assert.ok((await cluster.nodes[0].request('POST', '/v1/tokens/revoke', { body: '{"sub":"leaver"}' })).status < 300);
      await client.call('PUBLISH', 'secrets', 'too late');
      assert.deepEqual(await leaver.next(), CLOSED);
    });

    test('a connection ends with its token, unless it brings a fresh one', async () => {
      const [expiring, renewed] = await until('a brief token to be in time', async () => {
        const token = await locksToken(cluster, 'brief', 'editor', { expires_in: 2 });
        const pair = await Promise.all(times(2, () => connect(cluster, { token: null })));
        const replies = await Promise.all([pair[0].call('AUTH', token), pair[1].pipeline([['AUTH', token], ['AUTH', cluster.token]])]);
        return replies.flat().every((reply) => reply.status) && pair;
      });
      assert.deepEqual(await expiring.next(), CLOSED);
      assert.deepEqual(await renewed.call('PING'), { status: 'PONG' });
    });

    test('connections count against their user', async () => {
      const token = await locksToken(cluster, 'crowd');
      const crowd = await Promise.all(times(80, () => connect(cluster, { token })));
      await assertClosesOn(encode(['AUTH', token]), /^ERR max number of clients reached.*max-user-connections/, { token: null });
      crowd.forEach((each) => each.close());
    });
  });

  describe('bad input', () => {
    test("a browser's request runs nothing", async () => {
      for (const method of ['POST', 'GET', 'DEL']) await assertClosesOn(`${method} / HTTP/1.1\r\nHost: a\r\n\r\nSET browsed 1\r\n`, /not HTTP/);
      assert.equal(await client.call('EXISTS', 'browsed'), 0);
    });

    test('what is malformed or too large closes the connection, before it has all come', async () => {
      for (const text of ['*x\r\n', '*1\r\n+PING\r\n', '*1\r\n$-1\r\n', '*1\r\n$1\r\nabc\r\n', 'GET "a\r\n', '*20001\r\n', '*1\r\n$1048576\r\n', 'a'.repeat(20_000)]) await assertClosesOn(text, /^ERR Protocol error/);
      for (const text of ['*11\r\n', '*1\r\n$20000\r\n']) await assertClosesOn(text, /too large/, { token: null });
    });

    test('an error cannot be made to hold another reply', async () => {
      assert.deepEqual(await client.pipeline([['a\r\n+OK'], ['ECHO', 'next']]), [{ error: "ERR unknown command 'a  +OK'" }, 'next']);
    });
  });

  describe('limits', () => {
    test('the largest names and values fit, and no larger', async () => {
      const name = 'n'.repeat(400);
      assert.deepEqual(await client.pipeline([['SET', name, LARGEST, 'EX', 100], ['GET', name], ['DEL', name], ['ZADD', name, 1, name], ['ZRANGE', name, 0, -1], ['DEL', name]]), [OK, LARGEST, 1, 1, [name], 1]);
      assertError(await client.call('SET', 'a', `${LARGEST}x`), /65536 bytes/);
      for (const words of [['MSET', 'a', 1, `${name}x`, 1], ['HSET', 'a', 'b', 1, `${name}x`, 1], ['PUBLISH', `${name}x`, 1], ['SUBSCRIBE', `${name}x`]]) assertError(await client.call(...words), /400 bytes/);
      assertError(await client.call('RPUSH', 'a', ...times(12, () => LARGEST), ...times(4989, () => '')), /5000 elements/);
      assert.equal(await client.call('EXISTS', 'a'), 0);
      assert.equal((await client.pipeline(times(16, () => ['RPUSH', 'heavy', LARGEST]))).at(-1), 16);
      assertError(await client.call('RPUSH', 'heavy', 'x'), /1 MiB; nothing/);
      assertError((await client.pipeline([['MULTI'], ...times(3, () => ['LRANGE', 'heavy', 0, -1]), ['DEL', 'heavy'], ['EXEC']])).at(-1), /reply can have 2 MiB/);
      assert.equal(await client.call('DEL', 'heavy'), 1);
    });

    test('the largest collection can be read, changed and deleted', async () => {
      const members = times(5000, (i) => `${i}`.padStart(100, '0'));
      assert.equal(await client.call('ZADD', 'full', ...members.flatMap((member, i) => [i, member])), 5000);
      assertError(await client.call('ZADD', 'full', 0, 'one more'), UNDONE);
      assert.deepEqual(await client.pipeline([['ZRANGE', 'full', 0, -1], ['ZINCRBY', 'full', 9000, members[0]], ['ZREVRANGE', 'full', 0, 0]]), [members, '9000', [members[0]]]);
      assertError((await client.pipeline([['MULTI'], ...times(9, () => ['ZCOUNT', 'full', 0, 'inf']), ['EXEC']])).at(-1), /too much work/);
      assert.equal(await client.call('DEL', 'full'), 1);
    });

    test('a subscriber that does not read is disconnected', async () => {
      const deaf = await connect(cluster, { node: await cluster.leader() });
      await deaf.call('PSUBSCRIBE', ...times(50, (i) => `loud${'*'.repeat(i)}`));
      deaf.socket.pause();
      await until('the subscriber to be dropped', async () => (await client.call('PUBLISH', 'loud', LARGEST)) === 0);
    });

    test('patterns are few, short, and never backtrack', async () => {
      const listener = await connect(cluster);
      assertError(await listener.call('PSUBSCRIBE', ...times(1001, (i) => `${i}*`)), /1000 patterns/);
      assertError(await listener.call('SUBSCRIBE', ...times(1101, (i) => i)), /max-user-subscriptions/);
      assertError(await client.call('KEYS', 'a'.repeat(128)), /127 characters/);
      const name = 'a'.repeat(400);
      assert.deepEqual(await client.pipeline([['SET', name, 1], ['KEYS', `${'*a'.repeat(126)}b`], ['KEYS', '*a'.repeat(127)]]), [OK, [], [name]]);
    });
  });

  describe('the sandbox', () => {
    const OUT_OF_TIME = /a script can run for 25 ms/;
    const OUT_OF_EITHER = /a script can (run for 25 ms|allocate 16 MiB)/;
    const RUNAWAYS = [
      ['while true do end', OUT_OF_TIME],
      ['while true do pcall(function() while true do end end) end', OUT_OF_TIME],
      ['xpcall(error, function() while true do end end)', OUT_OF_TIME],
      ['coroutine.resume(coroutine.create(function() while true do end end))', OUT_OF_TIME],
      ['pcall(string.rep, "", 2^31 - 1)', OUT_OF_TIME],
      ['pcall(string.find, ("a"):rep(100), ("a*"):rep(30) .. "b")', OUT_OF_TIME],
      ['pcall(string.gsub, ("a"):rep(100), (".-"):rep(30) .. "b", "")', OUT_OF_TIME],
      ['local s, t = ("\\0"):rep(1e5), {} for i = 1, 1e4 do t[i] = s end pcall(table.sort, t)', OUT_OF_TIME],
      ['pcall(table.insert, {}, -2^31, 1)', OUT_OF_EITHER],
      ['pcall(string.rep, "x", 2^31 - 1)', OUT_OF_EITHER],
      ['local s = ("x"):rep(1e3) while true do pcall(function() s = s .. s end) end', OUT_OF_EITHER],
      ['local s, t = ("x"):rep(1e5), {} for i = 1, 1e4 do t[i] = s end pcall(table.concat, t)', OUT_OF_EITHER],
      ['while true do pcall(redis.pcall, "incr", "undone") end', /25 ms|too much work/],
      ['for i = 1, 129 do pcall(redis.call, "publish", "a", i) end', /128 messages/],
      ['local t = {} t[1] = t return t', /nested 100 deep/],
      ['local t = {("x"):rep(1e4)} for i = 1, 50 do t = {t, t} end return t', /2 MiB|25 ms/],
    ];

    test('a limit stops a script wherever it is, and undoes it', async () => {
      for (const [script, limit] of RUNAWAYS) {
        const reply = await evaluate(`redis.call("set", "undone", 1) ${script}`);
        assertError(reply, limit);
        assertError(reply, UNDONE);
      }
      assert.equal(await evaluate('return redis.call("exists", "undone")'), 0);
    });

    test("the compiler is bound too, and a transaction's scripts share their time", async () => {
      assertError(await client.call('SCRIPT', 'LOAD', `local a return ${'a or '.repeat(13_000)}1`), OUT_OF_TIME);
      assertError((await client.pipeline([['MULTI'], ...times(500, () => ['EVAL', 'for i = 1, 3e5 do end', 0]), ['EXEC']])).at(-1), OUT_OF_TIME);
    });

    test('a script that is tried again in the slow queue takes effect once, and in order', async () => {
      const long = ['EVAL', 'redis.call("incr", "once") return redis.call("exists", unpack(ARGV))', 0, ...times(2100, () => 'once')];
      assert.deepEqual(await client.pipeline([long, ['GET', 'once']]), [2100, '1']);
    });

    test('nothing outside can be reached', async () => {
      for (const name of 'load loadstring loadfile dofile require module package io os debug print getfenv setfenv newproxy collectgarbage'.split(' ')) {
        assertError(await evaluate(`return ${name}`), /nonexistent global/);
      }
      assert.equal(await evaluate('return type(string.dump)'), 'nil');
      assertError(await evaluate('\x1bLuaQ\0\x01\x04\x08\x04\x08\0'), /bytecode is not allowed/);
      assertError(await evaluate('return {map = {}}'), /RESP3's types/);
    });

    test("a script's addresses do not give away the libraries'", async () => {
      const [address] = /0x\w+/.exec(await evaluate('return tostring({})'));
      assert.ok(BigInt(address) < 2n ** 46n + 2n ** 24n, address);
    });

    test('what would overflow a stack is an error', async () => {
      assertError(await evaluate('return ("a"):rep(1e4):find(("a?"):rep(1e4))'), /pattern too long/);
      assert.equal(await evaluate('return ("a"):rep(2048):find(("a?"):rep(2048))'), 1);
      assertError(await evaluate('return unpack({}, -2^31, 2^31 - 1)'), /too many results/);
      assertError(await evaluate('local function f() return 1 + f() end return f()'), /stack overflow|25 ms/);
      assertError(await evaluate('local function f() return (("a"):gsub("a", f)) end return f()'), /C stack overflow/);
      assertError(await evaluate(`return ${'('.repeat(10_000)}`), /too many syntax levels/);
    });

    test('nothing passes from one run to the next', async () => {
      const look = 'return {type(rawget(_G, "left")), ("a"):upper(), type(redis.call), type(math.extra)}';
      const spoil = `local seen = (function() ${look} end)() rawset(_G, "left", 1) getmetatable("").__index.upper = nil redis.call = nil math.extra = 1 return seen`;
      for (const script of [spoil, spoil, look]) assert.deepEqual(await evaluate(script), ['nil', 'A', 'function', 'nil']);
      const [seeded, draw] = ['math.randomseed(7) return math.random(1e9)', 'return math.random(1e9) .. math.random(1e9)'];
      const [first, afterFirst, second, afterSecond] = await client.pipeline([seeded, draw, seeded, draw].map((script) => ['EVAL', script, 0]));
      assert.equal(first, second);
      assert.notEqual(afterFirst, afterSecond);
    });
  });

  describe('across nodes', () => {
    test('pipelined reads, writes and local commands keep their order', async () => {
      await Promise.all(clients.map(async (each, n) => {
        const commands = times(200, (i) => [['GET', `order${n}`], ['ECHO', i], ['INCR', `order${n}`]]).flat();
        assert.deepEqual(await each.pipeline(commands), times(200, (i) => [i ? `${i}` : null, `${i}`, i + 1]).flat());
      }));
    });

    test('a write is seen at once on the other nodes', async () => {
      for (let i = 1; i <= 30; i++) assert.deepEqual([await clients[i % 3].call('INCR', 'shared'), await clients[(i + 1) % 3].call('GET', 'shared')], [i, `${i}`]);
    });

    test('every node hears messages in order, but none of a script that was undone', async () => {
      const listeners = await Promise.all(cluster.nodes.map((node) => connect(cluster, { node })));
      for (const listener of listeners) await listener.call('SUBSCRIBE', 'news');
      assertError(await evaluate('redis.call("publish", "news", "undone") redis.call("get", ("k"):rep(401))'), UNDONE);
      for (let i = 0; i < 6; i++) assert.equal(await clients[i % 3].call('PUBLISH', 'news', i), 1);
      for (const listener of listeners) for (let i = 0; i < 6; i++) assert.deepEqual(await listener.next(), ['message', 'news', `${i}`]);
    });

    test('the last 1,000 scripts work everywhere', async () => {
      const digests = await client.pipeline(times(1001, (i) => ['SCRIPT', 'LOAD', `return ${i}`]));
      for (const each of clients) {
        assertError(await each.call('EVALSHA', digests[0], 0), /^NOSCRIPT/);
        assert.deepEqual([await each.call('EVALSHA', digests[1], 0), await each.call('EVALSHA', digests[1000], 0)], [1, 1000]);
      }
    });

    test('SCAN finds each key that stays once, from the store and from memory', async () => {
      const names = times(300, (i) => `scanned:${i}`);
      await client.call('MSET', ...names.slice(0, 200).flatMap((name) => [name, 1]));
      await cluster.allMerged();
      await client.pipeline([['MSET', ...names.slice(200).flatMap((name) => [name, 1])], ['DEL', ...names.splice(0, 50)], ['RPUSH', 'scanned:list', 1]]);
      const found = [];
      for (let cursor = 0, turn = 0; cursor !== '0'; turn++) {
        const [next, page] = await clients[turn % 3].call('SCAN', cursor, 'MATCH', 'scanned:*', 'COUNT', 20, 'TYPE', 'string');
        found.push(...page);
        cursor = next;
      }
      assert.deepEqual(found.sort(), names.sort());
    });

    test('keys expire by themselves, and never early', async () => {
      const size = await client.call('DBSIZE');
      const sent = performance.now();
      await client.pipeline([['SET', 'brief', 1, 'PX', 400], ['MULTI'], ['SET', 'renewed', 1, 'PX', 100], ['EXEC'], ['SET', 'renewed', 1, 'EX', 1000], ['HSET', 'fields', 'a', 1], ['PEXPIRE', 'fields', 200]]);
      await until('the key to expire', async () => !(await clients[1].call('EXISTS', 'brief')));
      assert.ok(performance.now() - sent >= 400);
      await until('both keys to be deleted', async () => (await client.call('DBSIZE')) === size + 1);
      assert.deepEqual(await client.pipeline([['GET', 'renewed'], ['HSET', 'fields', 'b', 2], ['HGETALL', 'fields'], ['TTL', 'fields']]), ['1', 1, ['b', '2'], -1]);
    });

    test('the replicas are equal', async () => {
      assert.match(await succeed(cluster, ['check']), /All members are whole, and equal/);
    });
  });
});
