import assert from 'node:assert/strict';

import { makeCertificate } from '../support/certificate.js';
import { testWithCluster } from '../support/cluster.js';
import { UNFOUNDED, blankNode, found } from '../support/operator.js';
import { HOST } from '../support/ports.js';
import { connect, ok, zookeeperPort } from './support.js';
import { ConnectionLoss } from './wire.js';

testWithCluster('the ZooKeeper port uses TLS when the client port does, and nothing else', UNFOUNDED, async (cluster) => {
  const { pem, options } = await makeCertificate(cluster, 'tls');
  const node = blankNode(cluster, { ca: pem });
  await found(cluster, node, [...options, '--zookeeper-listen', `${HOST}:${zookeeperPort(node)}`]);
  await ok((await connect(cluster, { node, ca: pem })).create('/secret'));
  await assert.rejects(connect(cluster, { node }), ConnectionLoss);
});
