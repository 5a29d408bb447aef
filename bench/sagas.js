// Sagas of two steps, whose participant is on loopback and answers at once.
import { describeRate, inRounds, runCalls, timingOptions } from './calls.js';
import { formatNumber } from './report.js';
import { ask, tokensOfUsers, wholeNumber } from './scenario.js';
import { findAddresses } from './servers.js';

const GOAL_PER_S = 2000;

async function measure(cluster) {
  const run = { ...cluster, tokens: await tokensOfUsers(cluster) };
  const { address } = await findAddresses();
  await ask(run, run.addresses[0], 'PUT', '/v1/destinations/bench', JSON.stringify({ url: `http://${address}` }));
  const figures = await inRounds(run, { sagas: () => runCalls(run, 'sagas', { args: ['--participant-port', address.split(':')[1]] }) });
  const { transactions } = JSON.parse(await ask(run, run.addresses[0], 'GET', '/v1/coordinated'));
  if (transactions.length) throw new Error(`the saga ${transactions[0].id} has not ended`);
  return figures;
}

export const benchmarkSagas = {
  name: 'sagas',
  options: { clients: wholeNumber('each with one saga in flight', 128), ...timingOptions() },
  measure,
  judge: ({ sagas }) => [{ name: 'sagas', figure: describeRate(sagas), goal: `${formatNumber(GOAL_PER_S)}/s`, isMet: sagas.per_s >= GOAL_PER_S }],
};
