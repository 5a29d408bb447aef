// A thread that types in a document of its own. Each message to it is answered with the latencies since the last.
import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { Socket } from './socket.js';

const PAUSE_MS = 2;

const latencies = [];
const socket = await Socket.open(workerData.address, workerData.token);
await socket.submit('bystander', 0, { create: { type: 'text' } });
parentPort.on('message', () => parentPort.postMessage(latencies.splice(0)));
for (let version = 1; ; version++) {
  latencies.push((await socket.submit('bystander', version, { op: ['x'] })).ms);
  await sleep(PAUSE_MS);
}
