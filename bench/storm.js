// Kills the leader under thousands of clients. Its own all move at once to the next node, resubscribe from their versions and resend.
import { formatNumber } from './report.js';
import { wholeNumber } from './scenario.js';
import { typeThroughFailover } from './typing.js';

function measure(run) {
  const documents = Math.ceil(run.clients / run.nodes);
  // Each document has a typist on each node.
  return typeThroughFailover(run, { documents, writers: run.nodes, watchers: 0, rate: documents * run.nodes, seconds: run.seconds });
}

const judge = ({ documents, reconnected = 0, recovery_ms: recovery = NaN, longest_wait_ms: wait, verified_keystrokes: verified }) => [
  { name: 'clients that came back', figure: `${reconnected}`, goal: `the leader's ${documents}`, isMet: reconnected >= documents },
  { name: 'until all were served again', figure: `${formatNumber(recovery)} ms` },
  { name: 'longest wait of any key', figure: `${formatNumber(wait)} ms` },
  { name: 'verified', figure: `${verified.toLocaleString('en-US')} keystrokes, each applied once` },
];

export const benchmarkStorm = {
  name: 'storm',
  options: { clients: wholeNumber('in all, each typing a key a second', 9000), seconds: wholeNumber('of typing', 6), nodes: wholeNumber('of Rowlock', 3, 3) },
  measure,
  judge,
};
