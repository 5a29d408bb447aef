// Presence when nodes die, lose their links, or change their leader.
import assert from 'node:assert/strict';

import { at, call } from '../support/client.js';
import { testWithCluster } from '../support/cluster.js';
import { arrive, caret, channelOf, cursorMessage, hear, sees, settlesOn, submit, usersIn, watch } from './people.js';

testWithCluster("a dead leader's clients vanish, and those that move on return", {}, async (cluster) => {
  const id = await cluster.createDocument('text');
  const leader = await cluster.leader();
  const [second, third] = cluster.nodes.filter((node) => node !== leader);
  const stuck = await arrive(cluster, 'stuck', { id, nodes: [leader] });
  const mover = await arrive(cluster, 'mover', { id, nodes: [leader, second] });
  const stayer = await arrive(cluster, 'stayer', { id, nodes: [third] });
  await Promise.all([stuck.show(caret(1)), mover.show(caret(2)), stayer.show(caret(3))]);
  await sees(stayer, { stuck: caret(1), mover: caret(2) });
  await sees(mover, { stuck: caret(1), stayer: caret(3) });

  await leader.kill();
  await call(stayer.doc, 'submitOp', at(0, { insert: 'more ' }));
  await sees(stayer, { mover: caret(7) });
  await sees(mover, { stayer: caret(8) });
  await settlesOn(() => usersIn(second, id), ['mover', 'stayer']);

  await leader.start();
  await sees(stayer, { stuck: caret(6), mover: caret(7) });
  await sees(await arrive(cluster, 'late', { id, nodes: [leader] }), { stuck: caret(6), mover: caret(7), stayer: caret(8) });
});

testWithCluster('what a link loses is made up for, and a partition clears presence until it heals', {}, async (cluster) => {
  const proxy = await cluster.proxyFirstNode();
  const [alone, second, third] = cluster.nodes;
  const id = await cluster.createDocument('text');
  await cluster.replaceLeaderUntil((leader) => leader === alone);
  const ada = await arrive(cluster, 'ada', { id, nodes: [alone] });
  const brief = await arrive(cluster, 'brief', { id, nodes: [alone] });
  const bob = await arrive(cluster, 'bob', { id, nodes: [second] });
  await Promise.all([ada.show(caret(1)), brief.show(caret(2)), bob.show(caret(3))]);
  await sees(bob, { ada: caret(1), brief: caret(2) });
  await sees(ada, { brief: caret(2), bob: caret(3) });

  // The leader applies this edit, which never commits. No cursor may show it.
  const [writer, watcher] = [await cluster.socket({ node: alone }), await watch(cluster, channelOf(id), { node: alone })];
  await watcher.ask('s', id);
  for (const name of ['ahead', 'current']) {
    await submit(writer, cursorMessage(id, { id: name, p: caret(3) }));
    await hear(watcher, name);
  }
  proxy.cut();
  writer.send(writer.opMessage(id, 1, { op: [{ insert: 'lost ' }] }));
  await submit(writer, cursorMessage(id, { id: 'ahead', v: 2, p: caret(0) }));
  await submit(writer, cursorMessage(id, { id: 'current', p: caret(4) }));
  const { v, p } = await hear(watcher, 'current');
  assert.deepEqual([v, p], [1, caret(4)]);
  brief.client.close();

  await sees(bob, {});
  await settlesOn(() => usersIn(third, id), ['bob']);
  await watcher.closed();
  assert.deepEqual(watcher.inbox.filter((message) => message.v > 1 || (message.id === 'ahead' && message.p)), []);
  await call(bob.doc, 'submitOp', at(0, { insert: '> ' }));
  proxy.heal();
  await sees(bob, { ada: caret(3) });
  await sees(ada, { bob: caret(5) });

  // This time the sockets last, so only the nodes can bring each other up to date.
  await cluster.replaceLeaderUntil((leader) => leader !== alone);
  const cy = await arrive(cluster, 'cy', { id, nodes: [alone] });
  await cy.show(caret(1));
  await sees(bob, { ada: caret(3), cy: caret(1) });
  proxy.cut();
  await Promise.all([ada.show(null), cy.show(caret(0)), bob.show(caret(6))]);
  proxy.heal();
  await sees(bob, { cy: caret(0) });
  await sees(cy, { bob: caret(6) });
});
