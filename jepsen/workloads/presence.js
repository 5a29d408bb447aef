// Visitors with stock clients come, type, set a cursor and a plain presence, and die. Half of them also
// die with their first connection, so that only the cluster can clear what a killed node's clients left.
// After each healing all come to rest, and note what they see of each other.
import { promisify } from 'node:util';

import { at, call, textOf } from '../../tests/support/client.js';
import { COLLECTION } from '../../tests/support/node.js';
import { within } from '../../tests/support/wait.js';
import { checkOnlyWhatWasSet, checkViews, viewFaults } from '../checks/presence.js';
import { Rest, settle } from '../generator.js';

const KEY = 'presence';
// A cursor stands on the letter of an anchor. Words come and go between the anchors.
const ANCHORS = [...'ABCDEF'];
const TEXT = ANCHORS.map((anchor) => `[${anchor}]`).join('');
const USUAL_WORDS = 12;
const STEPS_PER_LIFE = 80;

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

class Visitor {
  isAlive = true;
  /** By channel. */
  values = {};
  #serial = 0;
  #channels = {};
  /** When it last heard of each presence, and when it last connected. */
  #heardAt = new Map();
  #connectedAt = 0;
  #death;
  #onDeath;

  constructor(name, client, { cluster, history }, diesWithConnection) {
    Object.assign(this, { name, client, cluster, history });
    this.#death = new Promise((resolve) => (this.#onDeath = resolve));
    client.connection.on('receive', ({ data }) => data?.a === 'p' && this.#heardAt.set(`${data.ch} ${data.id}`, performance.now()));
    client.connection.on('connected', () => {
      this.#connectedAt = performance.now();
      history.note('connected', { process: name, node: cluster.nodes.find(({ api }) => client.connection.socket.url.startsWith(api.socketUrl(''))).name });
    });
    if (diesWithConnection) client.connection.once('connected', () => client.connection.once('disconnected', () => this.die()));
  }

  #unlessItDies(promise) {
    return Promise.race([promise, this.#death]);
  }

  #join(channel, presence) {
    const lastShown = new Map();
    presence.on('error', (error) => this.client.errors.push(error));
    presence.on('receive', (id, value) => {
      if (!value || lastShown.get(id) === value.serial) return;
      lastShown.set(id, value.serial);
      this.history.note('shown', { process: this.name, channel, id, value });
    });
    this.#channels[channel] = { presence, own: presence.create(this.name) };
    return within('a presence subscription', promisify(presence.subscribe).call(presence));
  }

  async arrive() {
    const { connection } = this.client;
    this.doc = this.client.get(KEY).setMaxListeners(0); // each cursor that waits for it listens
    await this.#unlessItDies(Promise.all([
      this.client.subscribe(KEY),
      this.#join('cursors', connection.getDocPresence(COLLECTION, KEY)),
      this.#join('plain', connection.getPresence('lobby')),
    ]));
  }

  die() {
    if (!this.isAlive) return;
    this.isAlive = false;
    this.history.note('death', { process: this.name });
    this.cluster.dismiss(this.name);
    this.#onDeath();
  }

  /** The client resends no presence that it has lost, so nothing waits for the answer. */
  set(channel, anchor) {
    const value = anchor ? { serial: ++this.#serial, anchor } : null;
    this.values[channel] = value;
    this.history.note('set', { process: this.name, channel, value });
    const range = channel === 'cursors' && { index: textOf(this.doc.data).indexOf(anchor), length: 1 };
    this.#channels[channel].own.submit(value && { ...value, ...range }, (error) => error && this.client.errors.push(error));
  }

  /** A refusal, as for a full disk, makes the stock client forget all cursors. So it is the end. */
  type(random) {
    const text = textOf(this.doc.data);
    const words = [...text.matchAll(/\d+;/g)];
    const word = random.below(2 * USUAL_WORDS) < words.length && random.pick(words);
    const op = word ? at(word.index, { delete: word[0].length }) : at(text.indexOf(random.pick(ANCHORS)) - 1, { insert: `${random.below(1000)};` });
    return this.#unlessItDies(call(this.doc, 'submitOp', op).catch((error) => (error.code ? this.die() : Promise.reject(error))));
  }

  /** By channel and id. A cursor has the text that it selects in place of its range. */
  view(outageAt) {
    const text = this.doc.type ? textOf(this.doc.data) : '';
    const describe = (presence) => mapValues(presence.remotePresences, ({ index, length, ...value }, id) => ({
      ...value,
      ...(length !== undefined && { selected: text.slice(index, index + length) }),
      ...(this.#heardAt.get(`${presence.channel} ${id}`) < Math.min(outageAt, this.#connectedAt) && { predatesOutage: true }),
    }));
    return mapValues(this.#channels, ({ presence }) => describe(presence));
  }
}

class Room {
  visitors = [];
  #arrivals = 0;
  #restedAt = performance.now();
  /** When a majority of the nodes had last started anew between two rests. */
  #outageAt = 0;

  constructor(context) {
    this.context = context;
  }

  /** Somebody new takes the seat, and connects to the node `first`. */
  async fill(seat, first, diesWithConnection) {
    const name = `visitor${++this.#arrivals}`;
    const visitor = new Visitor(name, await this.context.cluster.connect(name, first), this.context, diesWithConnection);
    this.visitors[seat] = visitor;
    await visitor.arrive();
    return visitor;
  }

  async step(seat, random) {
    const visitor = this.visitors[seat];
    if (!visitor?.isAlive) await this.fill(seat, random.below(this.context.cluster.nodes.length), seat % 2);
    else if (random.oneIn(STEPS_PER_LIFE)) visitor.die();
    else if (random.oneIn(3)) await visitor.type(random);
    else visitor.set(random.pick(['cursors', 'cursors', 'plain']), random.oneIn(8) ? null : random.pick(ANCHORS));
  }

  #noteOutage() {
    const { nodes } = this.context.cluster;
    const starts = nodes.map(({ startedAt }) => startedAt).filter((time) => time > this.#restedAt);
    if (starts.length > nodes.length / 2) this.#outageAt = Math.max(...starts);
    this.#restedAt = performance.now();
  }

  async noteViews() {
    this.#noteOutage();
    const byName = (describe) => Object.fromEntries(this.visitors.filter((visitor) => visitor?.isAlive).map((visitor) => [visitor.name, describe(visitor)]));
    const { seen, waitedMs } = await settle(() => byName((visitor) => visitor.view(this.#outageAt)), (views) => viewFaults(views, byName(({ values }) => values)));
    this.context.history.note('views', { views: seen, waitedMs });
  }

  /** Faults end before the views are noted. This is about a node that stays away. */
  async noteViewsAfterKill() {
    const { cluster } = this.context;
    const node = (await cluster.leaderFirst()).at(-1);
    const place = cluster.nodes.indexOf(node);
    const [victim, witness] = [await this.fill(this.visitors.length, place, true), await this.fill(this.visitors.length, place + 1, false)];
    for (const visitor of [victim, witness]) for (const channel of ['cursors', 'plain']) visitor.set(channel, ANCHORS[0]);
    await this.noteViews();
    const release = await node.takeDown();
    victim.die();
    await this.noteViews();
    release();
    await cluster.members.whole();
  }
}

async function start(context) {
  const { cluster, generator } = context;
  const [room, rest] = [new Room(context), new Rest()];
  await cluster.nodes[0].api.write(KEY, TEXT);
  for (let seat = 0; seat <= cluster.nodes.length; seat++) generator.spawn(`seat${seat + 1}`, rest.between((random) => room.step(seat, random)));
  generator.afterHealing(() => rest.during(() => room.noteViews()));
  return () => room.noteViewsAfterKill();
}

export const presence = { start, essentials: [], finishesAlone: true, checks: { 'only what was set': checkOnlyWhatWasSet, 'views at rest': checkViews } };
