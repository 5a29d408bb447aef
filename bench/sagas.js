// Sagas of two steps on loopback. Each client submits one under a random id, and waits for its end.
//
// The clients and the participant share the nodes' cores, so they use bare sockets.
import { randomUUID } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatNumber } from './report.js';
import { ask, quantile, wholeNumber } from './scenario.js';

const HOST = '127.0.0.1';
const STEPS = 2;
const GOAL_PER_SECOND = 2000;
const MICROSECONDS_PER_TICK = 10_000;

/** Calls `take` with the body of each HTTP message that arrives. */
function readMessages(socket, take) {
  let input = '';
  socket.setNoDelay().setEncoding('latin1');
  socket.on('data', (text) => {
    input += text;
    for (let end; (end = input.indexOf('\r\n\r\n')) >= 0; ) {
      const size = end + 4 + Number(input.match(/^content-length: (\d+)/im)[1]);
      if (input.length < size) return;
      take(input.slice(end + 4, size));
      input = input.slice(size);
    }
  });
}

function cpuMicroseconds(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return (Number(user) + Number(system)) * MICROSECONDS_PER_TICK;
}

/** Ends after `tally.isOver` is set. */
function submitInTurn(run, address, body, tally) {
  const socket = connect({ host: HOST, port: address.split(':')[1], signal: run.interrupted });
  const rest = `?wait=60000 HTTP/1.1\r\nHost: ${address}\r\nAuthorization: Bearer ${run.token}\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
  let started;
  function submit() {
    started = performance.now();
    socket.write(`PUT /v1/coordinated/${randomUUID()}${rest}`);
  }
  return new Promise((resolve, reject) => {
    socket.on('error', reject).on('close', () => reject(new Error('a node closed a connection')));
    readMessages(socket, (answer) => {
      if (JSON.parse(answer).state !== 'committed') return reject(new Error(`a saga did not commit: ${answer}`));
      tally.latencies.push(performance.now() - started);
      tally.isOver ? resolve() : submit();
    });
    submit();
  });
}

async function sample(run, tally) {
  const { commit } = JSON.parse(await ask(run, run.addresses[0], 'GET', '/v1/status'));
  const servers = run.pids.reduce((sum, pid) => sum + cpuMicroseconds(pid), 0);
  return { commit, servers, load: cpuMicroseconds(process.pid), ms: performance.now(), sagas: tally.latencies.length };
}

async function observe(run, tally) {
  await sleep(1000 * run['warm-up'], undefined, { signal: run.interrupted });
  const first = await sample(run, tally);
  await sleep(1000 * run.seconds, undefined, { signal: run.interrupted });
  const last = await sample(run, tally);
  tally.isOver = true;
  const perSaga = (name) => (last[name] - first[name]) / (last.sagas - first.sagas);
  const latencies = tally.latencies.slice(first.sagas, last.sagas);
  return { per_s: 1000 / perSaga('ms'), p50_ms: quantile(latencies, 0.5), p99_ms: quantile(latencies, 0.99), entries: perSaga('commit'), server_cpu_us: perSaga('servers'), load_cpu_us: perSaga('load') };
}

async function measure(run) {
  setMaxListeners(0, run.interrupted);
  const tally = { calls: 0, latencies: [], isOver: false };
  const participant = createServer((socket) => {
    socket.on('error', () => {}).unref(); // the nodes keep their connections until they stop
    readMessages(socket, () => {
      tally.calls++;
      socket.write('HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n');
    });
  });
  await once(participant.listen({ host: HOST, port: 0, signal: run.interrupted }), 'listening');
  const url = `http://${HOST}:${participant.address().port}`;
  await ask(run, run.addresses[0], 'PUT', '/v1/destinations/bench', JSON.stringify({ url }));

  const step = { action: `${url}/transfer`, compensate: `${url}/refund`, payload: { account: 17, cents: 1200 } };
  const body = JSON.stringify({ pattern: 'saga', steps: Array(STEPS).fill(step) });
  const clients = Array.from({ length: run.clients }, (_, i) => submitInTurn(run, run.addresses[i % run.addresses.length], body, tally));
  const [figures] = await Promise.all([observe(run, tally), ...clients]);
  if (tally.calls < STEPS * tally.latencies.length) throw new Error(`${tally.latencies.length} sagas committed after only ${tally.calls} calls`);
  return figures;
}

function judge(figures) {
  const row = (name, number, unit = '') => ({ name, figure: `${formatNumber(number)}${unit}` });
  return [
    { ...row('sagas a second', figures.per_s), goal: `${formatNumber(GOAL_PER_SECOND)} or more`, isMet: figures.per_s >= GOAL_PER_SECOND },
    row('until the end, median', figures.p50_ms, ' ms'),
    row('until the end, p99', figures.p99_ms, ' ms'),
    row('log entries a saga', figures.entries),
    row("the nodes' CPU a saga", figures.server_cpu_us, ' µs'),
    row("the load's CPU a saga", figures.load_cpu_us, ' µs'),
  ];
}

export const benchmarkSagas = {
  name: 'sagas',
  options: {
    clients: wholeNumber('each with one saga at a time', 64),
    seconds: wholeNumber('of the measurement', 10),
    'warm-up': wholeNumber('seconds before it', 1, 0),
  },
  measure,
  judge,
};
