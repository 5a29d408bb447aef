// Draws Snowflake ids and segments of a counter from one node, in batches.
import { describeRate, inRounds, runCalls, timingOptions } from './calls.js';
import { formatNumber } from './report.js';
import { roster, tokensOfUsers, wholeNumber } from './scenario.js';

const GOAL_PER_S = 1_000_000;

async function measure(cluster) {
  // A follower, which has the longer way to the log.
  const follower = cluster.addresses[(await roster(cluster)).leader % cluster.addresses.length];
  const run = { ...cluster, addresses: [follower], tokens: await tokensOfUsers(cluster) };
  const draw = (kind) => () => runCalls(run, kind, { args: ['--batch', run.batch] });
  return inRounds(run, { snowflakes: draw('snowflakes'), segments: draw('segments') });
}

const judge = (figures, { batch }) =>
  Object.entries(figures).flatMap(([kind, rates]) => [
    { name: `${kind}, batches`, figure: describeRate(rates) },
    { name: `${kind}, ids`, figure: `${formatNumber(rates.per_s * batch)}/s`, goal: `${formatNumber(GOAL_PER_S)}/s`, isMet: rates.per_s * batch >= GOAL_PER_S },
  ]);

export const benchmarkIds = {
  name: 'ids',
  options: { clients: wholeNumber('each with one request in flight', 8), batch: wholeNumber('ids in one request', 1000), ...timingOptions() },
  measure,
  judge,
};
