// Holds many subscribed connections, ten to a document, and then has one of each ten type.
import { formatNumber } from './report.js';
import { wholeNumber } from './scenario.js';
import { keptUp, megabytes, sum, typeAfterIdling } from './typing.js';

const CLIENTS_PER_DOCUMENT = 10;
const SECONDS_PER_KEY = 2;
const GOAL_BYTES = 4000;

async function measure(run) {
  const documents = Math.ceil(run.connections / run.generators / CLIENTS_PER_DOCUMENT);
  const shape = { documents, writers: 1, watchers: CLIENTS_PER_DOCUMENT - 1, rate: Math.ceil(documents / SECONDS_PER_KEY), seconds: run.seconds, timeout: 120 };
  // Each has descriptors and source ports of its own.
  return typeAfterIdling(run, Array.from({ length: run.generators }, (_, index) => ({ ...shape, seed: index, source: `127.0.0.${index + 2}` })));
}

function judge({ connections, bytes_per_connection: bytes, largest_connected_bytes: largest, verified_keystrokes: verified, results }) {
  const total = (field) => formatNumber(sum(results.map((result) => result[field])));
  const worst = (field) => formatNumber(Math.max(...results.map((result) => result[field])));
  return [
    { name: 'connections', figure: `${connections.toLocaleString('en-US')}; the largest node holds ${megabytes(largest)}` },
    { name: 'memory for each', figure: `${formatNumber(bytes)} bytes, with its share of the documents`, goal: `${GOAL_BYTES}`, isMet: bytes <= GOAL_BYTES },
    { name: 'typing', figure: `${total('acks_per_s')} of ${total('offered_per_s')} keys/s`, goal: 'keeps up', isMet: results.every(keptUp) },
    { name: 'in the slowest generator', figure: `p50 ${worst('p50_ms')} ms, p99 ${worst('p99_ms')} ms` },
    { name: 'verified', figure: `${verified.toLocaleString('en-US')} keystrokes, at every subscriber` },
  ];
}

export const benchmarkConnections = {
  name: 'connections',
  options: {
    connections: wholeNumber('in all', 50_000),
    generators: wholeNumber('processes that share them', 5),
    seconds: wholeNumber('of typing', 10),
    nodes: wholeNumber('of Rowlock', 3),
  },
  measure,
  judge,
};
