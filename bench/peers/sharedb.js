// One stock ShareDB app server: node bench/peers/sharedb.js PORT [MONGO_URL REDIS_URL]
// Without the two URLs it keeps everything in memory.
import { promisify } from 'node:util';
import WebSocketJSONStream from '@teamwork/websocket-json-stream';
import richText from 'rich-text';
import ShareDB from 'sharedb';
import { WebSocketServer } from 'ws';
import { requireDriver } from './drivers.js';

ShareDB.types.register(richText.type);
ShareDB.logger.setMethods({ info() {} });

// Lets one submit for each document run at a time, so that writers on a busy one wait instead of retrying.
function serializeSubmits(backend) {
  const queues = new Map();
  const keyOf = ({ collection, id }) => JSON.stringify([collection, id]);
  backend.use('submit', (request, next) => {
    request.isQueued = true;
    const queue = queues.get(keyOf(request));
    if (queue) return queue.push(next);
    queues.set(keyOf(request), []);
    next();
  });
  backend.on('submitRequestEnd', (_, request) => {
    if (!request.isQueued) return;
    const next = queues.get(keyOf(request)).shift();
    if (next) setImmediate(next);
    else queues.delete(keyOf(request));
  });
}

async function connectStores(mongoUrl, redisUrl) {
  const db = requireDriver('sharedb-mongo')(mongoUrl, { getOpsWithoutStrictLinking: true });
  await promisify(db.getDbs.bind(db))();
  const MilestoneDb = requireDriver('sharedb-milestone-mongo');
  const connectRedis = () => requireDriver('redis').createClient({ url: redisUrl }).connect();
  return {
    db,
    milestoneDb: new MilestoneDb(mongoUrl).on('error', console.error),
    pubsub: requireDriver('sharedb-redis-pubsub')({ client: await connectRedis(), observer: await connectRedis() }),
  };
}

const [port, mongoUrl, redisUrl] = process.argv.slice(2);
const stores = mongoUrl && (await connectStores(mongoUrl, redisUrl));
const backend = new ShareDB({ presence: true, doNotForwardSendPresenceErrorsToClient: true, ...stores });
if (stores) serializeSubmits(backend);
const server = new WebSocketServer({ host: '127.0.0.1', port: Number(port), backlog: 4096 });

server.on('listening', () => console.log('ready'));
server.on('connection', (socket, request) => {
  const stream = new WebSocketJSONStream(socket);
  // Without listeners, a client that leaves in the middle of a write would end the process.
  socket.on('error', () => {});
  stream.on('error', () => {});
  backend.listen(stream, request);
});
