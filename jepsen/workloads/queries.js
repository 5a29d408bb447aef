// Stock clients create, score and delete cards, while one at each node keeps live queries on them.
// After each healing the writers rest, and the queries' results are noted beside a fresh read.
import { call } from '../../tests/support/client.js';
import { COLLECTION } from '../../tests/support/node.js';
import { until } from '../../tests/support/wait.js';
import { QUERIES, checkLiveQueries, resultFaults } from '../checks/queries.js';
import { Rest, settle } from '../generator.js';
import { answered, asRefusal } from './editor.js';

const WRITERS = 2;
const CARDS_PER_WRITER = 4;
const SCORES = 10;

const cardsOf = (writer) => Array.from({ length: CARDS_PER_WRITER }, (_, index) => `card-${writer}-${index}`);

function drawChange(doc, random) {
  const score = random.below(SCORES);
  if (!doc.type) return ['create', { score }, 'json0'];
  return random.oneIn(6) ? ['del'] : ['submitOp', [{ p: ['score'], na: score - doc.data.score }]];
}

async function write(history, process, doc, random) {
  // After a refusal, the client has no version until it has fetched the document anew.
  await until(`${doc.id} to be loaded`, () => doc.version !== null);
  const [f, ...args] = drawChange(doc, random);
  answered(await history.perform({ process, f, key: doc.id }, () => call(doc, f, ...args).catch(asRefusal)));
}

/** Returns what gives each query's present result. */
function watch(client) {
  const live = Object.entries(QUERIES).map(([name, { query }]) => (
    [name, client.connection.createSubscribeQuery(COLLECTION, structuredClone(query)).on('error', (error) => client.errors.push(error))]
  ));
  const resultOf = ({ extra, results }) => extra ?? results?.map(({ id, version, data }) => ({ id, v: version, score: data?.score }));
  return () => Object.fromEntries(live.map(([name, query]) => [name, resultOf(query)]));
}

async function readCards({ nodes: [{ api }] }, ids) {
  const snapshots = await until('the cards to be read', () => Promise.all(ids.map((id) => api.read(id))).catch(() => null));
  return snapshots.flatMap((snapshot, index) => (snapshot ? { id: ids[index], v: snapshot.v, score: snapshot.data.score } : []));
}

async function start({ cluster, generator, history }) {
  const rest = new Rest();
  const ids = [];
  for (let index = 0; index < WRITERS; index++) {
    const name = `scorer${index + 1}`;
    const client = await cluster.connect(name, index);
    const docs = await Promise.all(cardsOf(index).map((id) => client.subscribe(id)));
    ids.push(...cardsOf(index));
    generator.spawn(name, rest.between((random) => write(history, name, random.pick(docs), random)));
  }
  const watchers = [];
  for (const index of cluster.nodes.keys()) watchers.push([`watcher${index + 1}`, watch(await cluster.connect(`watcher${index + 1}`, index))]);

  async function noteResults() {
    const cards = await readCards(cluster, ids);
    const { seen, waitedMs } = await settle(() => Object.fromEntries(watchers.map(([name, look]) => [name, look()])), (results) => resultFaults(results, cards));
    history.note('results', { cards, results: seen, waitedMs });
  }
  generator.afterHealing(() => rest.during(noteResults));
  return noteResults;
}

export const queries = { start, checks: { 'live results': checkLiveQueries } };
