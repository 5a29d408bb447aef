// What waits behind an op: rollbacks, composing, pausing, and going offline.
import assert from 'node:assert/strict';

import { contentOf } from '../../support/client.js';
import { KEYBOARDS } from '../../support/keyboards.js';
import { Random } from '../../support/random.js';
import { forEach, JSON0, share, TEXT_UNICODE, TYPES } from '../types.js';

/** Has the server refuse the next op, which the client itself finds in order. */
function spoilNextOp({ connection }) {
  const spoil = (message) => {
    if (message.a !== 'op') return;
    message.v += 100;
    connection.removeListener('send', spoil);
  };
  connection.on('send', spoil);
}

const rollback = (kind, name, refused) => ({
  name: `${name}: a refused op is rolled back, with another queued behind it`,
  errors: ['ERR_OP_VERSION_NEWER_THAN_CURRENT_SNAPSHOT'],
  async script(stage, { start, run } = stage) {
    const { bob, a, b } = await share(stage, kind, kind.content('abcdef'));
    spoilNextOp(bob);
    start(b, 'submitOp', refused());
    b.flush();
    start(b, 'submitOp', kind.insert(0, 'queued'));
    await run(a, 'submitOp', kind.insert(6, 'meanwhile'));
    // With no callback, the error is an event.
    spoilNextOp(bob);
    b.submitOp(kind.insert(0, 'unwatched'));
    await stage.settle();
    await run(b, 'submitOp', kind.insert(0, 'afterwards'));
  },
});

const offline = (kind, { type, content, insert, remove } = kind) => [
  {
    name: 'edits made offline merge with what was missed',
    async script(stage, { start, run, reconnect } = stage) {
      const { bob, a, b } = await share(stage, kind, content('abcdef'));
      bob.wire.close();
      start(b, 'submitOp', insert(3, 'offline'));
      start(b, 'submitOp', remove(0, 'ab'));
      start(bob.doc('made offline'), 'create', content('new'), type);
      await run(a, 'submitOp', insert(3, 'online'));
      await run(a, 'submitOp', remove(1, 'bc'));
      await reconnect(bob);
    },
  },
  ...['Outgoing', 'Incoming'].map((direction) => ({
    name: `a create, an edit and a delete count once when ${direction === 'Outgoing' ? 'they are' : 'their acks are'} lost`,
    async script({ people, start, run, reconnect }) {
      const [ada, bob] = await people('ada', 'bob');
      const [a, b] = [ada.doc(), bob.doc()];
      const lose = (...call) => {
        bob.wire[`holds${direction}`] = true;
        return run(b, ...call);
      };
      await run(a, 'subscribe');
      await lose('create', content('abc'), type);
      await reconnect(bob);
      await run(b, 'subscribe');
      await lose('submitOp', insert(1, 'once'));
      start(b, 'submitOp', insert(0, 'queued'));
      await run(a, 'submitOp', insert(1, 'after'));
      await reconnect(bob);
      await lose('del');
      await reconnect(bob);
    },
  })),
];

const RANDOM_ROUNDS = Number(process.env.ROUNDS ?? 15);

const typingAtRandom = (kind) => [{
  name: 'two type at random, while their messages are held up and lost',
  async script(stage, { start, settle, reconnect } = stage) {
    const [random, keyboard] = [new Random(1), KEYBOARDS[kind.type]()];
    const { ada, bob, a, b } = await share(stage, kind, structuredClone(keyboard.empty));
    for (let round = 0; round < RANDOM_ROUNDS; round++) {
      for (const doc of [a, b]) for (let keys = random.below(4); keys > 0; keys--) start(doc, 'submitOp', keyboard.randomOp(doc.data, random));
      for (const { wire } of [ada, bob]) Object.assign(wire, { holdsOutgoing: random.oneIn(3), holdsIncoming: random.oneIn(3) });
      await (random.oneIn(8) ? reconnect(random.pick([ada, bob])) : settle());
    }
    for (const person of [ada, bob]) await reconnect(person);
    assert.deepEqual(contentOf(a.type.uri, a.data), contentOf(b.type.uri, b.data));
    keyboard.assertComplete(a.data);
  },
}];

export default [
  ...forEach(TYPES, typingAtRandom),
  ...TYPES.map((kind) => rollback(kind, kind.name, () => kind.remove(1, 'bc'))),
  rollback(TEXT_UNICODE, 'text-unicode that deletes by length', () => [1, { d: 2 }]),
  ...forEach(TYPES, offline),
  {
    name: 'a resend finds itself behind ops that its author missed',
    async script(stage, { start, run, reconnect } = stage) {
      const { bob, a, b } = await share(stage, JSON0, { n: 0 });
      bob.wire.holdsIncoming = true;
      start(a, 'submitOp', [{ p: ['n'], na: 1 }]);
      await run(b, 'submitOp', [{ p: ['n'], na: 10 }]);
      await run(a, 'submitOp', [{ p: ['n'], na: 100 }]);
      await reconnect(bob);
    },
  },
  {
    name: 'an edit made offline meets a document that was deleted and created again',
    errors: ['ERR_DOC_WAS_DELETED'],
    async script(stage, { start, run, reconnect } = stage) {
      const { bob, a, b } = await share(stage, JSON0, { n: 0 });
      bob.wire.close();
      start(b, 'submitOp', [{ p: ['n'], na: 1 }]);
      start(a, 'del');
      await run(a, 'create', 'anew', 'text');
      await reconnect(bob);
    },
  },
  {
    name: 'ops of several documents are resent together',
    async script({ people, start, settle, reconnect }) {
      const [ada] = await people('ada');
      const docs = ['x', 'y', 'z'].map((id) => ada.doc(id));
      for (const doc of docs) start(doc, 'create', 0);
      await settle();
      ada.wire.holdsIncoming = true;
      for (const doc of docs.toReversed()) {
        start(doc, 'submitOp', [{ p: [], na: 1 }]);
        await settle();
        ada.wire.holdsOutgoing = doc.id === 'y';
      }
      await reconnect(ada);
      for (const { id } of docs) ada.askForSnapshot('fetchSnapshot', id, null);
    },
  },
  ...[{}, { preventCompose: true }, { submitSource: true }].map((settings) => ({
    name: `a paused document queues its edits, with ${Object.keys(settings)[0] ?? 'composing'}`,
    async script(stage, { start, run } = stage) {
      const { a, b } = await share(stage, JSON0, []);
      Object.assign(b, settings).pause();
      for (const [index, source] of ['keys', 'keys', { tool: 'paste' }, undefined].entries()) start(b, 'submitOp', [{ p: [index], li: index }], { source });
      await run(a, 'submitOp', [{ p: [0], li: 'meanwhile' }], { source: 'not sent' });
      b.resume();
      await stage.settle();
      await run(b, 'del', { source: 'menu' });
      start(b, 'create', [], 'json0', { source: 'menu' });
      start(b, 'submitOp', [{ p: [0], li: 'with the create' }], { source: 'menu' });
    },
  })),
];
