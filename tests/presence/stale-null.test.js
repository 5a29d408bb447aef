import { testWithCluster } from '../support/cluster.js';
import { arrive, sees } from './people.js';

testWithCluster('a client that moves to a node that missed the last values is told of their end', {}, async (cluster) => {
  const proxy = await cluster.proxyFirstNode();
  const [alone, second] = cluster.nodes;
  const ada = await arrive(cluster, 'ada', { channel: 'lobby', nodes: [alone] });
  const bob = await arrive(cluster, 'bob', { channel: 'lobby', nodes: [alone, second] });
  const cy = await arrive(cluster, 'cy', { channel: 'lobby', nodes: [second] });
  await Promise.all([ada.show(1), bob.show(0)]);
  await sees(cy, { ada: 1, bob: 0 });

  proxy.cut();
  for (const value of [2, 3, 4]) await ada.show(value);
  await sees(bob, { ada: 4 });
  await alone.kill();
  await sees(cy, { bob: 0 });
  await sees(bob, {});
});
