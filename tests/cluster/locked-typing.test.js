// Stock clients type around and into a locked row, and are compared with plain strings.
import assert from 'node:assert/strict';
import { it } from 'node:test';

import { assertConverged, at, call, textOf } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import { Random } from '../support/random.js';
import { openEditor } from '../support/session.js';
import { until } from '../support/wait.js';

const ROUNDS = 40;

// Each part lies between marks that nobody edits, so any client can find it in its own text.
const MARKS = { above: '()', locked: '[]', below: '{}' };
const layOut = ({ above, locked, below }) => `(${above})\n[${locked}]\n{${below}}\n`;

/** Edits `part` of the client's text at random. Returns the part's new text. */
function editPart({ client, doc }, part, random, { formats = false } = {}) {
  const text = textOf(doc.data);
  const start = text.indexOf(MARKS[part][0]) + 1;
  const before = text.slice(start, text.indexOf(MARKS[part][1]));
  const offset = random.between(0, before.length);
  const length = Math.min(random.below(4), before.length - offset);
  const inserted = length && random.oneIn(2) ? '' : String.fromCharCode(random.between(0x4e00, 0x9fff)).repeat(random.between(1, 3));
  const components = formats && length && random.oneIn(3)
    ? [{ retain: length, attributes: { bold: true } }]
    : [inserted && { insert: inserted }, length && { delete: length }].filter(Boolean);
  doc.submitOp(at(start + offset, ...components), (error) => error && client.errors.push(error));
  return before.slice(0, offset) + inserted + before.slice(offset + length);
}

/** Runs `type`, and returns once the op's ack, and all else that came meanwhile, has been lost. */
async function loseAck({ client }, type) {
  let isLost = false;
  client.losesIncoming = (message) => {
    isLost ||= message.a === 'op' && message.src === client.connection.id;
    return message.a === 'op';
  };
  type();
  await until('the ack to be lost', () => isLost);
}

const DELIVERIES = {
  async 'the ack arrives'(editor, type) {
    type();
  },

  async 'the typing is done offline'({ client }, type) {
    await client.goOffline();
    type();
    await client.goOnline();
  },

  async 'the ack is lost, and the resend is acknowledged'(editor, type) {
    await loseAck(editor, type);
    await editor.client.goOffline();
    editor.client.losesIncoming = null;
    await editor.client.goOnline();
  },

  async 'the ack is lost, and the catch-up copy stands in for it'(editor, type) {
    const { client, doc } = editor;
    await loseAck(editor, type);
    const { seq } = doc.inflightOp;
    await client.goOffline();
    client.losesIncoming = null;
    client.losesOutgoing = (message) => message.a === 'op' && message.seq === seq;
    await client.goOnline();
  },
};

describeWithCluster('typing near a lock', {}, (cluster) => {
  async function lockedDocument(parts) {
    const id = await cluster.createDocument(layOut(parts));
    const ada = await openEditor(cluster, 'ada', id, { first: 0 });
    // Bob has no add-on at all.
    const client = cluster.client({ first: 1, token: await cluster.tokenFor('bob') });
    await ada.session.lock(ada.doc, layOut(parts).indexOf('['));
    return { ada, bob: { client, doc: await client.subscribe(id) } };
  }

  for (const [name, deliver] of Object.entries(DELIVERIES)) {
    it(`takes back typing in the row and keeps what is queued behind it, when ${name}`, async () => {
      const { ada, bob } = await lockedDocument({ above: '', locked: 'abcdef', below: '' });
      await deliver(bob, () => {
        bob.doc.submitOp(at(5, { insert: 'BOB' }, { delete: 4 }));
        bob.doc.flush();
        bob.doc.submitOp(at(1, { insert: 'queued' }));
        // Inside the text that Bob deletes, which must not come back as it was.
        ada.doc.submitOp(at(6, { insert: 'ADA' }, { delete: 1 }));
      });
      const { data } = await assertConverged([ada.doc, bob.doc], cluster.nodes);
      assert.equal(textOf(data), layOut({ above: 'queued', locked: 'abADAdef', below: '' }));
      assert.deepEqual(new Set(bob.client.refusals.map(({ refused }) => refused.holder)), new Set(['ada']));
      assert.deepEqual([ada.client.refusals, ada.client.errors, bob.client.errors], [[], [], []]);
    });

    it(`counts the holder's typing as her own, when ${name}`, async () => {
      const { ada, bob } = await lockedDocument({ above: '', locked: '', below: '' });
      await deliver(ada, () => {
        ada.doc.submitOp(at(4, { insert: 'sent' }));
        ada.doc.flush();
        ada.doc.submitOp(at(8, { insert: ' and queued' }));
      });
      const { data } = await assertConverged([ada.doc, bob.doc], cluster.nodes);
      assert.equal(textOf(data), layOut({ above: '', locked: 'sent and queued', below: '' }));
      assert.deepEqual([ada.client.refusals, ada.client.errors], [[], []]);
    });
  }

  it("counts the holder's typing as her own, when the op is lost and resent to another node", async () => {
    const { ada, bob } = await lockedDocument({ above: '', locked: '', below: '' });
    ada.client.losesOutgoing = (message) => message.a === 'op' && !message.src;
    const typed = call(ada.doc, 'submitOp', at(4, { insert: 'resent' }));
    ada.doc.flush();
    await ada.client.goOffline();
    await ada.client.goOnline();
    await typed;
    const { data } = await assertConverged([ada.doc, bob.doc], cluster.nodes);
    assert.equal(textOf(data), layOut({ above: '', locked: 'resent', below: '' }));
  });

  for (const seed of [1, 2, 3]) {
    it(`leaves the row to its holder and the rest to the other, at random (seed ${seed})`, async () => {
      const random = new Random(seed);
      const model = { above: 'some text above', locked: 'the text of the locked row', below: 'some text below' };
      const { ada, bob } = await lockedDocument(model);
      const type = () => {
        for (let count = random.between(1, 6); count > 0; count--) {
          const part = random.pick(['above', 'locked', 'locked', 'below']);
          if (part === 'locked') editPart(bob, part, random, { formats: true });
          else model[part] = editPart(bob, part, random);
          if (random.oneIn(2)) bob.doc.flush();
          if (random.oneIn(2)) model.locked = editPart(ada, 'locked', random);
          if (random.oneIn(2)) ada.doc.flush();
        }
        // At least one op, even if the edits above cancel out.
        model.below += '.';
        bob.doc.submitOp(at(textOf(bob.doc.data).indexOf('}'), { insert: '.' }));
      };

      for (let round = 0; round < ROUNDS; round++) {
        const [delivery, deliver] = random.pick(Object.entries(DELIVERIES));
        await deliver(bob, type);
        if (random.oneIn(3)) type();
        const { data } = await assertConverged([ada.doc, bob.doc], cluster.nodes);
        assert.deepEqual(data.ops, [{ insert: layOut(model) }], `seed ${random.seed}, round ${round}: ${delivery}`);
      }
      assert.notDeepEqual(bob.client.refusals, []);
      assert.deepEqual([ada.client.refusals, ada.client.errors, bob.client.errors], [[], [], []]);
    });
  }
});
