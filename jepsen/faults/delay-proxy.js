// The process behind delay.js. It passes on connections, and holds back the bytes of those that
// have an end among the addresses of the latest rule.
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const [address, port, targetPort] = process.argv.slice(2);
let rule = { addresses: [] };
process.on('message', (message) => (rule = message));

function forward(from, to, ends) {
  let queue = Promise.resolve();
  const inOrder = (deliver) => {
    const isSlow = ends.some((end) => rule.addresses.includes(end));
    const due = isSlow && sleep(rule.delayMs * (0.5 + Math.random()));
    queue = queue.then(() => due).then(deliver);
  };
  from.on('data', (data) => inOrder(() => to.write(data)));
  from.on('close', () => inOrder(() => to.destroySoon()));
  from.on('error', () => {}); // `close` follows
}

createServer({ noDelay: true }, (caller) => {
  const target = connect({ host: '127.0.0.1', port: Number(targetPort), noDelay: true });
  const ends = [address, caller.remoteAddress];
  forward(caller, target, ends);
  forward(target, caller, ends);
}).listen(Number(port), address, () => process.send('listening'));
