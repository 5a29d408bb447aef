// The real ShareDB server, in memory, over `ws`.
import { once } from 'node:events';

import WebSocketJSONStream from '@teamwork/websocket-json-stream';
import ShareDB from 'sharedb';
import { WebSocketServer } from 'ws';

// The server shares its registry of types with the newest client.
import '../support/client.js';
import { HOST } from '../support/ports.js';

ShareDB.logger.setMethods({ info() {}, warn() {} });

/** ShareDB leaves the meaning of a query to the database. This is as much of MongoDB's as the conversations use. */
class Database extends ShareDB.MemoryDB {
  _querySync(all, { $sort = {}, $skip = 0, $limit = Infinity, $count, ...filter }) {
    const snapshots = all.filter(({ data }) => Object.entries(filter).every(([field, wanted]) => data[field] === wanted));
    if ($count) return { snapshots: [], extra: snapshots.length };
    for (const [field, direction] of Object.entries($sort)) snapshots.sort((a, b) => direction * (a.data[field] - b.data[field]));
    return { snapshots: snapshots.slice($skip, $skip + $limit) };
  }
}

export async function startShareDB() {
  const backend = new ShareDB({ db: new Database(), presence: true, doNotForwardSendPresenceErrorsToClient: true });
  // All its work is done within a turn. With a turn for each message, how TCP groups them cannot matter.
  backend.use('receive', (_, next) => setImmediate(next));
  const server = new WebSocketServer({ host: HOST, port: 0 });
  server.on('connection', (socket) => {
    // A client may leave in the middle of a write.
    backend.listen(new WebSocketJSONStream(socket.on('error', () => {})).on('error', () => {}));
  });
  await once(server, 'listening');
  return { urls: [`ws://${HOST}:${server.address().port}`], close: () => server.close() };
}
