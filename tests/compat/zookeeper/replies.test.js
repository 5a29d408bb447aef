// The same requests to a real ZooKeeper and to Rowlock must get the same replies and events.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { generateCases } from '../../differential/random.js';
import { describeWithCluster } from '../../support/cluster.js';
import { HOST } from '../../support/ports.js';
import { zookeeperPort } from '../../zookeeper/support.js';
import { CONTAINER, OPEN_ACL, SessionExpired, ZooKeeperWire, requests } from '../../zookeeper/wire.js';
import { BRIEF_JVM, startZkCli, startZooKeeper } from '../support.js';

const SESSIONS = 3;
const ROUNDS = 60;

/** One server's sessions, and what they were told, without what must differ between servers. */
class Transcript {
  lines = [];
  #clients = [];
  #owners = [0n];
  #zxids = new Set([0n]);

  constructor(port) {
    this.port = port;
  }

  async #connect(who, session) {
    const client = (this.#clients[who] = await ZooKeeperWire.connect({ port: this.port, timeout: 40_000, session }));
    if (!session) this.#owners.push(client.session.id);
    return client;
  }

  /** Sends all at once. */
  async send(who, batch) {
    const client = this.#clients[who] ?? (await this.#connect(who));
    const replies = await Promise.all(batch.map(([name, ...args]) => client.send(encode(name, ...args))));
    // Either server may send the events of a later write ahead of the reply to an earlier one.
    for (const [i, reply] of replies.entries()) this.lines.push({ who, request: batch[i], reply: { ...reply, zxid: null, eventsBefore: null } });
  }

  /** ZooKeeper deletes a session's ephemerals in no particular order. */
  #noteEvents(who, sorted) {
    const events = this.#clients[who].events.splice(0).map(({ type, path }) => `${type} ${path}`);
    this.lines.push({ who, events: sorted ? events.sort() : events });
  }

  async collectEvents({ sorted }) {
    await Promise.all(this.#clients.map((client) => client?.exists('/')));
    for (const [who, client] of this.#clients.entries()) if (client) this.#noteEvents(who, sorted);
  }

  async closeSession(who) {
    await this.send(who, [['closeSession']]);
    await this.#clients[who].closed();
    this.#noteEvents(who, true);
    this.#clients[who] = null;
  }

  async hangUp(who) {
    await this.send(who, [['sync', '/']]);
    this.#clients[who].close();
    await this.#clients[who].closed();
  }

  async resume(who, watches) {
    const { session, zxid } = this.#clients[who];
    await this.#connect(who, session);
    const { error, eventsBefore } = await this.#clients[who].setWatches(zxid, watches);
    this.lines.push({ who, watches, error, eventsBefore });
  }

  /** A zxid becomes its rank, and a session id its number. */
  async finish() {
    for (const [who, client] of this.#clients.entries()) if (client) await this.closeSession(who);
    JSON.stringify(this.lines, (key, value) => (typeof value === 'bigint' ? key.endsWith('zxid') && this.#zxids.add(value) && null : value));
    const ranks = [...this.#zxids].sort((a, b) => (a < b ? -1 : 1));
    return this.lines.map((line) => JSON.stringify(line, (key, value) => {
      if (key === 'ephemeralOwner') return this.#owners.indexOf(value);
      if (key === 'children') return value.toSorted();
      if (key.endsWith('time')) return value > 0n;
      return typeof value === 'bigint' ? ranks.indexOf(value) : value;
    }));
  }
}

const encode = (name, ...args) => (name === 'multi' ? requests.multi(args.map((step) => encode(...step))) : requests[name](...args));

/** Makes up requests over so few paths that they often meet. */
function requestMaker(random, root) {
  const name = () => random.pick(['a', 'a', 'b', 'é', 's0000000001']);
  const path = () => [root, ...Array.from({ length: random.pick([0, 1, 1, 1, 1, 2, 2]) }, name)].join('/');
  const version = () => random.pick([-1, -1, -1, 0, 0, 1, 2]);
  const data = () => random.pick([null, '', 'x', 'some data']);
  const below = () => `${root}/${random.chance(30) ? `${name()}/` : ''}`;
  function create(stat) {
    const flags = random.pick([0, 0, 0, 1, 1, 2, 3, CONTAINER]);
    return ['create', below() + (flags & 2 ? random.pick(['s', '']) : name()), { data: data(), flags, stat, acl: random.chance(3) ? [] : OPEN_ACL }];
  }
  const remove = () => ['delete', below() + name(), version()];
  const setData = () => ['setData', path(), data(), version()];
  const step = () => random.pick([() => create(false), remove, setData, () => ['check', path(), version()]])();
  const read = () => [random.pick(['exists', 'getData', 'getChildren', 'getChildren2']), path(), random.chance(70)];
  const makers = [
    ...[create, create, create].map((make) => () => make(random.chance(50))),
    remove, remove, setData, setData, read, read, read, read, read, read,
    () => ['multi', ...random.list(0, 3, step)],
    () => ['multi', ...random.list(1, 2, step)],
    () => ['removeWatches', path(), random.between(1, 3)],
    () => random.pick([['getAcl', path()], ['setAcl', path(), OPEN_ACL, version()], ['sync', path()], ['ping']]),
  ];
  const paths = () => [...new Set(random.list(0, 3, path))];
  return { batch: () => random.list(1, 4, () => random.pick(makers)()), watches: () => ({ data: paths(), exists: paths(), children: paths() }) };
}

/** A list of functions, each of which takes a transcript a step further. */
function makeScript(random, seed) {
  const root = `/case-${seed}`;
  const make = requestMaker(random, root);
  const script = [(t) => t.send(0, [['create', root]])];
  for (let round = 0; round < ROUNDS; round++) {
    const [who, batch, watches, roll] = [random.below(SESSIONS), make.batch(), make.watches(), random.below(100)];
    if (roll < 4) script.push((t) => t.closeSession(who));
    else if (roll < 12) script.push((t) => t.hangUp(who), (t) => t.send((who + 1) % SESSIONS, batch), (t) => t.resume(who, watches));
    else script.push((t) => t.send(who, batch));
    script.push((t) => t.collectEvents({ sorted: roll < 4 }));
  }
  return { script };
}

describeWithCluster('a real ZooKeeper and Rowlock', { size: 1, settings: ['--zookeeper', '--anonymous-locks'] }, (cluster) => {
  let real;
  // Rowlock's containers outlast any case, so ZooKeeper's must too.
  before(async () => (real = await startZooKeeper({ settings: { forceSync: 'no' }, options: [...BRIEF_JVM, '-Dznode.container.checkIntervalMs=86400000'] })));
  after(() => real?.stop());
  const onBoth = (act) => Promise.all([real.port, zookeeperPort(cluster.nodes[0])].map(act));

  async function assertAlike(script, what) {
    const [expected, actual] = await onBoth(async (port) => {
      const transcript = new Transcript(port);
      for (const step of script) await step(transcript);
      return transcript.finish();
    });
    for (const [i, line] of expected.entries()) {
      if (actual[i] !== line) assert.equal(actual[i], line, `${what}, after\n${expected.slice(Math.max(0, i - 12), i).join('\n')}\nreal: ${line}\nours: ${actual[i]}`);
    }
    assert.equal(actual.length, expected.length);
    return expected.join('\n');
  }

  test('start with the same tree, and refuse the same paths and flags', async () => {
    const looks = ['/', '/zookeeper', '/zookeeper/quota', '/zookeeper/other'].flatMap((path) => [['getChildren2', path], ['getData', path]]);
    const names = ['a/', '.', '..', 'a\0', 'a\u0001', 'a\u007f', 'a\u009f', 'a\u00a0', '\ud7ff', '\ue000', '\uf8ff', '\uf900', '\uffef', '\ufff0', '😀', '...', ' '];
    const batch = [
      ...looks,
      ['create', '/odd'],
      ['create', '/odd/a'],
      ...names.flatMap((name) => [['create', `/odd/${name}`], ['exists', `/odd/${name}`]]),
      ...['', 'relative', '/', '//a', '/zookeeper', '/missing/a'].map((path) => ['create', path]),
      ...['/', '/zookeeper', '/zookeeper/config', 'relative'].map((path) => ['delete', path]),
      ...[5, 6, 7, -1].map((flags) => ['create', '/odd/flags', { flags }]),
      ['setData', '/zookeeper/config', ''],
      ['setData', '/', 'of the root'],
      ['getData', '/'],
      // With several sessions, ZooKeeper 3.8.0 would count the watches of the others.
      ['getChildren', '/odd', true],
      ...[1, 2, 3].map((type) => ['checkWatches', '/odd', type]),
    ];
    await assertAlike(batch.map((request) => (t) => t.send(0, [request])), 'the fixed requests');
  });

  test('grant the same timeouts, and turn away the same sessions', async () => {
    const [expected, actual] = await onBoth(async (port) => {
      const clients = await Promise.all([0, 1000, 4001, 10_000, 60_000].map((timeout) => ZooKeeperWire.connect({ port, timeout, pings: false })));
      const [{ session: ended }, { session: live }] = clients.toReversed();
      await assert.rejects(ZooKeeperWire.connect({ port, session: { id: live.id, password: ended.password } }), SessionExpired);
      await clients.at(-1).closeSession();
      await assert.rejects(ZooKeeperWire.connect({ port, session: ended }), SessionExpired);
      for (const client of clients) client.close();
      return clients.map(({ timeout }) => timeout);
    });
    assert.deepEqual(actual, expected);
  });

  test('give the same replies and events to seeded requests', async () => {
    let all = '';
    for (const { seed, script } of generateCases('zookeeper', 20, makeScript)) all += await assertAlike(script, `SEED=${seed} CASES=1`);
    const outcomes = ['NoNode', 'NodeExists', 'NotEmpty', 'BadVersion', 'NoChildrenForEphemerals', 'InvalidACL', 'NoWatcher', 'RuntimeInconsistency'];
    for (const seen of process.env.CASES ? [] : [...outcomes, '"created /', '"deleted /', '"changed /', '"children /']) assert.ok(all.includes(seen), `no case had ${seen}`);
  });

  test('look the same in zkCli', async () => {
    const commands = [
      'create /cli top', 'create -s /cli/n- numbered', 'create -e /cli/mine', 'create -c /cli/box', 'create /cli/box/a', 'set /cli changed',
      'ls /cli', 'ls -R /cli', 'get /cli', 'get -s /cli/n-0000000000', 'stat /cli', 'getAcl /cli', 'sync /cli', 'get /none', 'delete /cli', 'deleteall /cli', 'ls /cli', 'quit',
    ];
    const [expected, actual] = await onBoth(async (port) => {
      const cli = startZkCli(`${HOST}:${port}`, ['-waitforconnection'], commands.join('\n'));
      await cli.ended();
      const shown = (text) => text.split('\n').filter((line) => line && !/^(Connecting to|WATCHER|WatchedEvent|Welcome|JLine|\[main|EndOfStream|\tat )|Zxid =|time =/.test(line));
      return [shown(cli.stdout), shown(cli.stderr)];
    });
    assert.ok(expected[0].includes('/cli/box/a') && expected[0].includes('numChildren = 3'), expected.flat().join('\n'));
    assert.deepEqual(actual, expected);
  });
});
