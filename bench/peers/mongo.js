// What ShareDB needs to survive the loss of a database server: a MongoDB replica set, and Redis for broadcasts.
import { join } from 'node:path';
import { startRedis, startServers } from '../../tests/compat/support.js';
import { HOST } from '../../tests/support/ports.js';
import { Child } from '../../tests/support/program.js';
import { until } from '../../tests/support/wait.js';
import { requireDriver } from './drivers.js';

const REPLICA_SET = 'bench';
// A fifth of MongoDB's default.
const ELECTION_TIMEOUT_MS = 2000;

async function command(port, request) {
  const { MongoClient } = requireDriver('mongodb');
  const client = await MongoClient.connect(`mongodb://${HOST}:${port}/?directConnection=true&serverSelectionTimeoutMS=2000`);
  return client.db('admin').command(request).finally(() => client.close());
}

function startMembers(build) {
  const launch = ({ index, ports, directory }) =>
    new Child(
      'mongod',
      [
        ...['--bind_ip', HOST, '--port', ports[index], '--nounixsocket', '--dbpath', directory, '--quiet', '--logpath', `${directory}.log`],
        ...['--wiredTigerCacheSizeGB', 1, '--replSet', REPLICA_SET, '--oplogSize', 2048],
      ],
      { PATH: `${process.env.PATH}:${join(build, 'mongodb/bin')}` },
    );
  const isUnreachable = (error) => (error.name === 'MongoServerSelectionError' ? false : Promise.reject(error));
  return startServers({ name: 'mongodb', size: 3, parent: build, launch, isReady: (port) => command(port, { ping: 1 }).catch(isUnreachable) });
}

async function findPrimary({ port, children }) {
  const members = await until('a primary and two secondaries', async () => {
    const status = await command(port, { replSetGetStatus: 1 });
    return status.members.map(({ stateStr }) => stateStr).sort().join() === 'PRIMARY,SECONDARY,SECONDARY' && status.members;
  });
  const { _id: index } = members.find(({ stateStr }) => stateStr === 'PRIMARY');
  return { kill: () => process.kill(children[index].pid, 'SIGKILL') };
}

/** Awaits `use({urls, pids, findPrimary})`. The data is in `build`, on the disk that Rowlock uses. */
export async function withMongoAndRedis(build, use) {
  let mongo, redis;
  try {
    mongo = await startMembers(build);
    redis = await startRedis({ parent: build });
    const members = mongo.address.split(',').map((host, _id) => ({ _id, host }));
    const settings = { electionTimeoutMillis: ELECTION_TIMEOUT_MS };
    await command(mongo.port, { replSetInitiate: { _id: REPLICA_SET, members, settings, writeConcernMajorityJournalDefault: true } });
    await findPrimary(mongo);
    return await use({
      urls: [`mongodb://${mongo.address}/sharedb?replicaSet=${REPLICA_SET}&w=majority&journal=true&retryWrites=true`, `redis://${redis.address}`],
      pids: [...mongo.children, ...redis.children].map(({ pid }) => pid),
      findPrimary: () => findPrimary(mongo),
    });
  } finally {
    await Promise.all([mongo?.stop(), redis?.stop()]);
  }
}
