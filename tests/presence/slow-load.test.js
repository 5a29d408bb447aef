import { testWithCluster } from '../support/cluster.js';
import { clockToPass } from '../support/wait.js';
import { arrive, caret, join, sees } from './people.js';

const LONGER_THAN_A_HOLD_MS = 1500;

testWithCluster('a client whose document is slow to load gets the cursors after it', {}, async (cluster) => {
  const id = await cluster.createDocument('text');
  const [own, ...others] = cluster.nodes;
  const ada = await arrive(cluster, 'ada', { id, nodes: [own] });
  await ada.show(caret(1));
  await sees(await arrive(cluster, 'cy', { id, nodes: [own] }), { ada: caret(1) });
  const client = cluster.client({ nodes: [own] });
  await client.connected();

  for (const node of others) node.signal('SIGSTOP');
  const bob = join(client, 'bob', { id });
  await clockToPass(Date.now() + LONGER_THAN_A_HOLD_MS);
  for (const node of others) node.signal('SIGCONT');
  await sees(await bob, { ada: caret(1) });
});
