// Tellers attach a message to each transfer, however that ends, and a scribe makes single edits. Readers
// follow the feed by Server-Sent Events, over WebSocket, as a consumer and as a webhook.
import { until } from '../../tests/support/wait.js';
import { checkFeedCommits, checkFeedIsWhole, checkFeedOrder, checkOutbox } from '../checks/feed.js';
import { checkOutcomes } from '../checks/transfers.js';
import { Banks } from './bank.js';
import { Caller } from './caller.js';
import { Consumer, EventSourceReader, LEDGER, SocketReader, Webhook } from './feed-readers.js';
import { Teller } from './teller.js';

const page = (caller, query) => until('a page of the feed', () => (
  caller.send('GET', `/v1/changes?collection=${LEDGER}&${query}`, undefined, { headers: { accept: 'application/json' } }).catch(() => null)
));

/** Ends the feed with a message, and waits for each reader while it gets nearer. The check names those that do not arrive. */
async function catchUp(scribe, readers) {
  const { cursor: before } = await page(scribe, 'after=now');
  await scribe.arrange('POST', '/v1/transactions/feed-end/commit', { do: [{ c: LEDGER, message: {} }] });
  await Promise.allSettled(readers.map(async (reader) => {
    for (let last = reader.reached; last <= before; last = reader.reached) await until(`${reader.process} to go on`, () => reader.step().then(() => reader.reached > last));
  }));
}

async function start(context) {
  const { generator } = context;
  const scribe = new Caller(context, 'scribe');
  const { cursor } = await page(scribe, 'after=now');
  const kinds = { 'event-source': EventSourceReader, 'feed-socket': SocketReader, consumer: Consumer, webhook: Webhook };
  const readers = Object.entries(kinds).map(([name, Kind]) => new Kind(context, name, cursor));
  for (const reader of readers) await reader.open?.();

  const banks = new Banks(context, 'feed', LEDGER);
  await banks.draw();
  const tellers = [1, 2].map((number) => new Teller(context, `feed-teller${number}`, banks, { attachesMessages: true }));
  for (const teller of tellers) generator.spawn(teller.process, () => teller.transfer());
  for (const reader of readers) generator.spawn(reader.process, () => reader.step());
  generator.spawn(scribe.process, () => scribe.call({ f: 'scribble' }, 'POST', `/v1/docs/${LEDGER}/${banks.latest}.json1/ops`, { op: [{ p: ['notes', 0], li: 0 }] }));

  return async () => {
    readers.at(-1).receiver.isCalm = true;
    await tellers[0].transferInEveryWay();
    await banks.close();
    await catchUp(scribe, readers);
    context.history.note('readers', { processes: readers.map(({ process }) => process) });
  };
}

export const feed = {
  start,
  essentials: ['transact', 'follow', 'store'],
  checks: { order: checkFeedOrder, 'no gaps or extras': checkFeedIsWhole, 'whole commits': checkFeedCommits, outbox: checkOutbox, outcomes: checkOutcomes },
};
