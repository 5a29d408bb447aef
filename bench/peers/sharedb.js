// Stock ShareDB, one process with its in-memory database: node bench/peers/sharedb.js PORT
import WebSocketJSONStream from '@teamwork/websocket-json-stream';
import richText from 'rich-text';
import ShareDB from 'sharedb';
import { WebSocketServer } from 'ws';

ShareDB.types.register(richText.type);
ShareDB.logger.setMethods({ info() {} });

const backend = new ShareDB({ presence: true, doNotForwardSendPresenceErrorsToClient: true });
const server = new WebSocketServer({ host: '127.0.0.1', port: Number(process.argv[2]), backlog: 4096 });

server.on('listening', () => console.log('ready'));
server.on('connection', (socket, request) => {
  const stream = new WebSocketJSONStream(socket);
  // Without listeners, a client that leaves in the middle of a write would end the process.
  socket.on('error', () => {});
  stream.on('error', () => {});
  backend.listen(stream, request);
});
