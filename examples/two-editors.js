// Two stock ShareDB clients on different nodes edit one document, and one of them locks a row.
// Start a cluster with `make run`, and set ROWLOCK_URL and ROWLOCK_TOKEN as it says.
import richText from 'rich-text';
import ShareDB from 'sharedb/lib/client/index.js';
import WebSocket from 'ws';

ShareDB.types.register(richText.type);
const { ROWLOCK_URL = 'http://127.0.0.1:7700', ROWLOCK_TOKEN } = process.env;
const urls = ROWLOCK_URL.split(',');
const id = `shopping-${Date.now()}`;

const call = (doc, method, ...args) =>
  new Promise((resolve, reject) => doc[method](...args, (error) => (error ? reject(error) : resolve())));
const show = (label, doc) => console.log(label, JSON.stringify(doc.data.ops.map((op) => op.insert).join('')));

async function open(url) {
  const socket = new WebSocket(`${url.replace('http', 'ws')}/ws?token=${ROWLOCK_TOKEN}`);
  const doc = new ShareDB.Connection(socket.on('error', console.error)).get('notes', id);
  await call(doc, 'subscribe');
  return doc;
}

// Locks are Rowlock's addition to the protocol: send a message, and pick out its answer.
const ask = ({ connection }, message) =>
  new Promise((resolve, reject) => {
    connection.on('receive', (request) => {
      if (request.data?.a !== message.a) return;
      request.data.error ? reject(request.data.error) : resolve(request.data);
      request.data = null;
    });
    connection.send(message);
  });

const ada = await open(urls[0]);
await call(ada, 'create', [{ insert: 'milk\nbread\n' }], 'rich-text');
const bob = await open(urls.at(-1));

await ask(ada, { a: 'lock', c: 'notes', d: id, v: ada.version, index: 0, length: 0 });
const typing = call(bob, 'submitOp', [{ insert: 'no ' }, { retain: 5 }, { insert: 'rye ' }]);
show('Bob types:', bob);
await typing;
show('Bob keeps:', bob); // Ada's row is as it was, and the rest of his edit stays.

await call(ada, 'submitOp', [{ insert: 'oat ' }]);
await ask(ada, { a: 'end' });
await call(bob, 'fetch');
show('Ada sees: ', ada);
show('Bob sees: ', bob);
for (const doc of [ada, bob]) doc.connection.close();
