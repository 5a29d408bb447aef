// A thread that types in a document of its own. Each message to it is answered with the latencies of
// the keys since the last, or with an Error once its socket has failed.
//
// It keeps its pace whether or not keys are acknowledged, and times each from when it was due. So a
// stall counts for all the keys that it delays.
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { Socket } from './socket.js';

const { address, token, ca, d = 'bystander', paceMs = 2 } = workerData;
const socket = await Socket.open(address, token, { ca });
await socket.submit(d, 0, { create: { type: 'text' } });

const keys = [];
let version = 1;

function press(due) {
  keys.push(socket.submit(d, version++, { op: ['x'] }).then(() => performance.now() - due, (error) => error));
}

// With one more key, so that even the briefest span has one.
parentPort.on('message', async () => {
  press(performance.now());
  const latencies = await Promise.all(keys.splice(0));
  parentPort.postMessage(latencies.find((latency) => latency instanceof Error) ?? latencies);
});

for (let due = performance.now(); ; await sleep(due - performance.now())) {
  for (; due <= performance.now(); due += paceMs) press(due);
}
