// The CPU time that a crowd's cursors cost the nodes: node bench/presence.js [CLIENTS [MOVES_PER_S [SECONDS]]]
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import richText from 'rich-text';
import WebSocket from 'ws';

import { BUILD_DIRECTORY, SERVERS } from './servers.js';

const [clientCount = 500, movesPerSecond = 3, seconds = 10] = process.argv.slice(2).map(Number);
const CURSOR = { a: 'p', ch: 'bench.crowd', c: 'bench', d: 'crowd', t: richText.type.uri, v: 1 };
const TEXT_LENGTH = 1000;
const WARM_UP_SECONDS = 2;

const cpuMicroseconds = (pids) => pids.reduce((sum, pid) => sum + parseInt(readFileSync(`/proc/${pid}/schedstat`, 'utf8'), 10) / 1000, 0);

/** Only a client with `onMessage` parses what it gets: this process could not keep up otherwise. */
async function connect(address, token, onMessage) {
  const socket = new WebSocket(`ws://${address}/ws?token=${token}`);
  const [[response]] = await Promise.all([once(socket, 'upgrade'), once(socket, 'open')]);
  if (onMessage) socket.on('message', (data) => onMessage(JSON.parse(data)));
  else response.socket.removeAllListeners('data').resume();
  for (const a of ['s', 'ps']) socket.send(JSON.stringify({ ...CURSOR, a, v: null, seq: 1 }));
  return socket;
}

async function measure({ addresses, pids, token }) {
  await fetch(`http://${addresses[0]}/v1/docs/bench/crowd/text`, { method: 'PUT', headers: { authorization: `Bearer ${token}` }, body: 'x'.repeat(TEXT_LENGTH) });
  const delays = [];
  const noteDelay = ({ a, p }) => a === 'p' && p && delays.push(performance.now() - p.at);
  const sockets = [];
  for (let i = 0; i < clientCount; i++) sockets.push(await connect(addresses[i % addresses.length], token, i ? null : noteDelay));

  let moves = 0;
  async function moveFor(duration) {
    const [start, before] = [performance.now(), moves];
    for (let elapsed; (elapsed = (performance.now() - start) / 1000) < duration; await sleep(1)) {
      for (; moves - before < elapsed * clientCount * movesPerSecond; moves++) {
        const p = { index: moves % TEXT_LENGTH, length: 0, at: Math.round(performance.now()) };
        sockets[moves % clientCount].send(JSON.stringify({ ...CURSOR, id: `cursor-${moves % clientCount}`, pv: moves, p }));
      }
    }
    return moves - before;
  }

  await moveFor(WARM_UP_SECONDS);
  delays.length = 0;
  const cpuBefore = cpuMicroseconds(pids);
  const sent = await moveFor(seconds);
  const cpu = cpuMicroseconds(pids) - cpuBefore;
  for (const socket of sockets) socket.terminate();
  console.log(`${clientCount} clients sent ${sent} moves in ${seconds} s, of which one client got ${delays.length}`);
  console.log(`CPU of all nodes: ${(cpu / seconds / 1e4).toFixed(1)}% of a core, ${(cpu / sent).toFixed(1)} µs a move, ${(cpu / delays.length / clientCount).toFixed(2)} µs a delivery`);
  console.log(`median delay: ${delays.sort((a, b) => a - b)[delays.length >> 1].toFixed(0)} ms`);
}

const interruption = new AbortController();
process.once('SIGINT', () => interruption.abort());
await SERVERS.rowlock.run({ interrupted: interruption.signal, rowlock: join(BUILD_DIRECTORY, 'rowlock') }, measure);
