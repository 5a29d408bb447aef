// A client that moves to another node keeps what it shows, and that node has to set it right.
import assert from 'node:assert/strict';

import { testWithCluster } from '../support/cluster.js';
import { arrive, caret, channelOf, cursorMessage, hear, join, sees, settlesOn, submit, watch } from './people.js';

/** Somebody with both a cursor and a plain presence. */
async function visit(cluster, name, id, nodes) {
  const inDocument = await arrive(cluster, name, { id, nodes });
  const both = [inDocument, await join(inDocument.client, name, { channel: 'lobby' })];
  return {
    client: inDocument.client,
    show: (value) => Promise.all(both.map((person) => person.show(value))),
    sees: (expected) => Promise.all(both.map((person) => sees(person, expected))),
    seesAmongOthers: (other, value) => Promise.all(both.map(({ presence }) => settlesOn(() => presence.remotePresences[other] ?? null, value))),
  };
}

testWithCluster('a client whose node is cut off and dies shows nobody who died with it', {}, async (cluster) => {
  const proxy = await cluster.proxyFirstNode();
  const [alone, second] = cluster.nodes;
  const id = await cluster.createDocument('text');
  const [busy, back, late] = await Promise.all(['busy', 'back', 'late'].map((name) => visit(cluster, name, id, [alone])));
  const mover = await visit(cluster, 'mover', id, [alone, second]);
  const stayer = await visit(cluster, 'stayer', id, [second]);
  await Promise.all([busy.show(caret(0)), back.show(caret(0))]);
  await stayer.sees({ busy: caret(0), back: caret(0) });
  await back.show(null);
  await Promise.all([stayer, mover].map((each) => each.sees({ busy: caret(0) })));

  // The other nodes miss the last values of `busy`, the return of `back`, and all of `late`.
  proxy.cut();
  for (const index of [1, 2, 3]) await Promise.all([late, back, busy].map((each) => each.show(caret(index))));
  await busy.show(caret(4));
  await mover.seesAmongOthers('busy', caret(4));
  await alone.kill();
  await stayer.show(caret(1));
  await stayer.sees({});
  await mover.sees({ stayer: caret(1) });
});

testWithCluster('a client is told who has left by a node that has started since', {}, async (cluster) => {
  const [first, second, third] = cluster.nodes;
  const id = await cluster.createDocument('text');
  const [gone, mover, stayer] = await Promise.all([['gone', first], ['mover', first], ['stayer', third]].map(([name, node]) => visit(cluster, name, id, [node])));
  await Promise.all([gone.show(caret(1)), stayer.show(caret(2))]);
  await mover.sees({ gone: caret(1), stayer: caret(2) });
  await mover.client.goOffline();
  gone.client.close();
  await stayer.sees({});

  // Both learn of the end from their peers.
  for (const node of [second, first]) {
    await node.kill();
    await cluster.startNodes();
  }
  await mover.client.goOnline();
  await mover.sees({ stayer: caret(2) });
});

testWithCluster('what a client gets that has had an earlier connection', {}, async (cluster) => {
  const id = await cluster.createDocument('text');
  const ch = channelOf(id);
  const node = cluster.nodes[1];
  const [sender, witness] = [await cluster.socket(), await watch(cluster, ch, { node })];
  await witness.ask('s', id);
  const ended = [cursorMessage(id, { id: 'cursor' }), { a: 'p', ch, id: 'plain' }];
  for (const [pv, p] of [caret(0), null].entries()) {
    for (const message of ended) {
      await submit(sender, { ...message, pv, p });
      await hear(witness, message.id);
    }
  }
  await submit(sender, cursorMessage(id, { id: 'live', pv: 1e9, p: caret(1) }));
  await hear(witness, 'live');

  // Its earlier connection never subscribed, so only its id shows that it is not new.
  const earlier = await cluster.socket();
  const before = (await node.status()).applied;
  const [fresh, returning] = [await watch(cluster, ch, { node }), await watch(cluster, ch, { node, id: earlier.id })];
  for (const socket of [fresh, returning]) await socket.ask('s', id);
  const [cursor, plain, live] = [await hear(returning, 'cursor'), await hear(returning, 'plain'), await hear(returning, 'live')];
  const after = (await node.status()).applied;
  assert.deepEqual([cursor.p, plain.p, plain.pv], [null, null, Number.MAX_SAFE_INTEGER]);
  for (const { pv } of [cursor, live]) assert.ok(before <= pv && pv <= after, `pv ${pv} is no index from ${before} to ${after}`);
  assert.equal((await fresh.next()).id, 'live');

  // It may have sent its only `pr` over the earlier connection.
  await returning.submit(id, 1, { op: [{ insert: 'x' }] });
  assert.deepEqual((await hear(returning, 'live')).p, caret(2));
});
