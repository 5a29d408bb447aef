// Transactions of two documents beside single edits, both over HTTP.
import { describeRate, inRounds, newName, runCalls, timingOptions } from './calls.js';
import { ask, tokensOfUsers, wholeNumber } from './scenario.js';

const EDITS_IN = { edits: 1, transactions: 2 };

/** Each client takes 1 from its first document, and gives 1 to its second. */
async function measureKind(run, kind) {
  const name = newName();
  const documents = Array.from({ length: 2 * run.clients }, (_, i) => ({ path: `/v1/docs/bench/${name}-${i >> 1}-${i % 2}`, change: i % 2 ? 1 : -1 }));
  for (const { path } of documents) await ask(run, run.addresses[0], 'PUT', path, '{"type":"json0","data":{"n":0}}');
  const figures = await runCalls(run, kind, { name });

  let edits = 0;
  for (const [i, { path, change }] of documents.entries()) {
    const { v, data } = JSON.parse(await ask(run, run.addresses[i % run.addresses.length], 'GET', path));
    if (data.n !== change * (v - 1)) throw new Error(`${path} holds ${data.n} at version ${v}`);
    edits += v - 1;
  }
  if (edits !== figures.verified * EDITS_IN[kind]) throw new Error(`${figures.verified} ${kind} were acknowledged, and the documents have ${edits} edits`);
  return figures;
}

async function measure(cluster) {
  const run = { ...cluster, tokens: await tokensOfUsers(cluster) };
  return inRounds(run, { edits: () => measureKind(run, 'edits'), transactions: () => measureKind(run, 'transactions') });
}

function judge({ edits, transactions }) {
  const ratio = transactions.per_s / edits.per_s;
  return [
    { name: 'single edits', figure: describeRate(edits) },
    { name: 'transactions', figure: describeRate(transactions) },
    { name: 'transactions to edits', figure: `${ratio.toFixed(2)}×`, goal: 'a third', isMet: ratio >= 1 / 3 },
  ];
}

export const benchmarkTransactions = {
  name: 'transactions',
  options: { clients: wholeNumber('each with two documents, and one request in flight', 128), ...timingOptions() },
  measure,
  judge,
};
