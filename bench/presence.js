// The CPU time that a crowd's cursors cost the nodes.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

import richText from 'rich-text';
import WebSocket from 'ws';

import { ask, cpuMicroseconds, wholeNumber } from './scenario.js';

export const cursorIn = (d) => ({ a: 'p', ch: `bench.${d}`, c: 'bench', d, t: richText.type.uri, v: 1 });

const CURSOR = cursorIn('crowd');
const TEXT_LENGTH = 1000;
const WARM_UP_SECONDS = 2;

/** Only a client with `onMessage` parses what it gets: this process could not keep up otherwise. */
export async function joinCrowd(address, token, cursor, onMessage) {
  const socket = new WebSocket(`ws://${address}/ws?token=${token}`);
  const [[response]] = await Promise.all([once(socket, 'upgrade'), once(socket, 'open')]);
  if (onMessage) socket.on('message', (data) => onMessage(JSON.parse(data)));
  else response.socket.removeAllListeners('data').resume();
  for (const a of ['s', 'ps']) socket.send(JSON.stringify({ ...cursor, a, v: null, seq: 1 }));
  return socket;
}

async function moveCursors({ pids, moves: movesPerSecond, seconds, interrupted }, sockets, delays) {
  const clientCount = sockets.length;
  let moves = 0;
  async function moveFor(duration) {
    const [start, before] = [performance.now(), moves];
    for (let elapsed; (elapsed = (performance.now() - start) / 1000) < duration; await sleep(1, null, { signal: interrupted })) {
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
  if (!delays.length) throw new Error('no move reached the first client');
  return {
    moves_sent: sent,
    moves_received: delays.length,
    cpu_percent: cpu / seconds / 1e4,
    move_us: cpu / sent,
    delivery_us: cpu / delays.length / clientCount,
    delay_p50_ms: delays.sort((a, b) => a - b)[delays.length >> 1],
  };
}

async function measure(run) {
  const { addresses, token } = run;
  await ask(run, addresses[0], 'PUT', `/v1/docs/${CURSOR.c}/${CURSOR.d}/text`, 'x'.repeat(TEXT_LENGTH));
  const [sockets, delays] = [[], []];
  const noteDelay = ({ a, p }) => a === 'p' && p && delays.push(performance.now() - p.at);
  try {
    for (let i = 0; i < run.clients; i++) sockets.push(await joinCrowd(addresses[i % addresses.length], token, CURSOR, i ? null : noteDelay));
    return await moveCursors(run, sockets, delays);
  } finally {
    for (const socket of sockets) socket.terminate();
  }
}

const judge = (figures) => [
  { name: 'moves', figure: `${figures.moves_sent}, of which one client got ${figures.moves_received}` },
  { name: 'CPU of all nodes', figure: `${figures.cpu_percent.toFixed(1)}% of a core` },
  { name: 'for each move', figure: `${figures.move_us.toFixed(1)} µs` },
  { name: 'for each message delivered', figure: `${figures.delivery_us.toFixed(2)} µs` },
  { name: 'delay, median', figure: `${figures.delay_p50_ms.toFixed(0)} ms` },
];

export const benchmarkPresence = {
  name: 'presence',
  options: {
    clients: wholeNumber('in one document', 500, 2),
    moves: wholeNumber("of each client's cursor in a second", 3),
    seconds: wholeNumber('of moving', 10),
  },
  measure,
  judge,
};
