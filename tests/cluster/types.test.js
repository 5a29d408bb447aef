// Every type through a real cluster, with clients of every version and both formats.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { assertConverged, call, CLIENT_VERSIONS, clientFor, clientLibrary, contentOf } from '../support/client.js';
import { describeWithCluster } from '../support/cluster.js';
import { after, KEYBOARDS } from '../support/keyboards.js';
import { Random } from '../support/random.js';
import { Session } from '../support/session.js';
import { Typists } from '../support/typists.js';
import { until } from '../support/wait.js';

const FAILOVERS = Number(process.env.FAILOVERS ?? 2);

/** Every version that `nf` gives must be what the npm package makes of the ops. */
async function assertHistoryReplays(cluster, id, snapshot) {
  const sockets = await Promise.all(cluster.nodes.map((node) => cluster.socket({ node })));
  await sockets[0].ask('f', id, { v: 0 });
  const edits = sockets[0].inbox.splice(0);
  assert.equal(edits.length, snapshot.v);
  const type = clientLibrary().types.map[snapshot.type];
  let data;
  for (const { v, create, op } of edits) {
    data = create ? type.create(create.data) : type.apply(data, op);
    const past = await sockets[v % sockets.length].ask('nf', id, { id: 1, v: v + 1 });
    assert.deepEqual([past.v, past.type, contentOf(past.type, past.data)], [v + 1, type.uri, contentOf(type.uri, data)]);
  }
  assert.deepEqual(contentOf(type.uri, data), contentOf(type.uri, snapshot.data));
}

/** Each runs `type`, and has its first op arrive in another way. */
const DELIVERIES = {
  async 'the ack arrives'(client, type) {
    type();
  },

  async 'the typing is done offline'(client, type) {
    await client.goOffline();
    type();
    await client.goOnline();
  },

  'the resend is acknowledged': (client, type) => loseAck(client, type, { losesResend: false }),

  'the catch-up copy stands in for the ack': (client, type) => loseAck(client, type, { losesResend: true }),
};

async function loseAck(client, type, { losesResend }) {
  let ack;
  client.losesIncoming = (message) => {
    if (message.a === 'op' && message.src === client.connection.id) ack = message;
    return message.a === 'op';
  };
  type();
  await until('the ack to be lost', () => ack);
  await client.goOffline();
  client.losesIncoming = null;
  client.losesOutgoing = (message) => losesResend && message.a === 'op' && message.seq === ack.seq;
  await client.goOnline();
}

// Older clients move a fixup over the first queued op again and again, instead of over each.
const FIRST_TO_FIX_UP_A_LONG_QUEUE = 6;

describeWithCluster('the four types', {}, (cluster) => {
  it('converge through failovers and dropped connections, and keep every version', async (t) => {
    const random = new Random(1);
    const groups = await Promise.all(Object.entries(KEYBOARDS).map(async ([type, makeKeyboard], group) => {
      const [keyboard, ownRandom] = [makeKeyboard(), random.fork()];
      const clients = CLIENT_VERSIONS.map((version, first) => clientFor(t, cluster, { first, version, msgpack: (first + group) % 2 === 1 }));
      await call(clients[group].get(type), 'create', structuredClone(keyboard.empty), type);
      return Typists.startWith(clients, type, keyboard, ownRandom);
    }));
    const progress = () => Promise.all(groups.map((typists) => typists.progress()));

    for (let round = 0; round < FAILOVERS; round++) {
      await progress();
      const absent = groups.map(({ clients }) => random.pick(clients));
      await Promise.all(absent.map((client) => client.goOffline()));
      await cluster.replaceLeader();
      await Promise.all(absent.map((client) => client.goOnline()));
      await progress();
      await Promise.all(groups.map(({ clients }) => loseAck(random.pick(clients), () => {}, { losesResend: false })));
    }
    await progress();

    const snapshots = await Promise.all(groups.map((typists) => typists.finish(cluster.nodes)));
    await Promise.all(groups.map(({ docs }, group) => assertHistoryReplays(cluster, docs[0].id, snapshots[group])));
    t.diagnostic(`seed ${random.seed}; versions: ${snapshots.map(({ v }) => v).join(', ')}`);
  });

  describe("take back typing in another's row, and keep what is queued behind it", () => {
    const LENGTHS = { text: (text) => text.length, 'text-unicode': (text) => [...text].length };

    async function typeIntoLockedRow(t, { type, version, deliver, preventCompose, tokens }) {
      const id = cluster.newDocumentId();
      const ada = clientFor(t, cluster, { token: tokens.ada });
      const bob = clientFor(t, cluster, { token: tokens.bob, first: 1, version, msgpack: version % 2 === 0 });
      const session = new Session(ada);
      const hers = await ada.subscribe(id);
      await call(hers, 'create', '😀 above\n[a👍bcd]\nbelow', type);
      const his = Object.assign(await bob.subscribe(id), { preventCompose });
      const lengthOf = LENGTHS[type];
      const behind = (doc, mark) => lengthOf(doc.data.slice(0, doc.data.indexOf(mark) + mark.length));
      await session.lock(hers, behind(hers, '['));

      await deliver(bob, () => {
        his.submitOp(after(behind(his, 'above'), '!', lengthOf('\n[a'), 'BOB🎉', { d: lengthOf('👍bc') }));
        his.flush();
        his.submitOp(['🚀queued ']);
        his.submitOp(after(behind(his, 'BOB'), 'BY'));
        his.submitOp(after(behind(his, 'below'), ' too'));
        // Inside the text that Bob deletes, which must not come back as it was.
        hers.submitOp(after(behind(hers, '👍'), 'ADA', { d: 1 }));
      });
      const { data } = await assertConverged([hers, his], cluster.nodes);
      assert.equal(data, '🚀queued 😀 above!\n[a👍ADAcd]\nbelow too');
      assert.deepEqual(new Set(bob.refusals.map(({ refused }) => refused.holder)), new Set(['ada']));
      assert.deepEqual([ada.refusals, ada.errors, bob.errors], [[], [], []]);
    }

    for (const type of Object.keys(LENGTHS)) {
      for (const version of CLIENT_VERSIONS) {
        it(`${type}, with client ${version}`, async (t) => {
          const tokens = { ada: await cluster.tokenFor('ada'), bob: await cluster.tokenFor('bob') };
          const queues = version >= FIRST_TO_FIX_UP_A_LONG_QUEUE ? [false, true] : [false];
          const cases = queues.flatMap((preventCompose) => Object.values(DELIVERIES).map((deliver) => ({ deliver, preventCompose })));
          await Promise.all(cases.map((each) => typeIntoLockedRow(t, { type, version, tokens, ...each })));
        });
      }
    }
  });
});
