// Reads 100 rows of a large document, and times replacing and exporting texts.
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { Random } from '../tests/support/random.js';
import { allMerged, ask, quantile, restartNode, roster, until, wholeNumber } from './scenario.js';
import { Socket } from './socket.js';

const ROW_BYTES = 50;
const ROWS_READ = 100;
const READS = 300;
const SMALL_ROWS = 200;
const SMALL_ROUNDS = 50;
const LARGE_ROUNDS = 3;
const CHANGED_ROWS = 10;
const IN_FLIGHT = 200;
const FORMATS = ['text', 'markdown', 'html', 'json'];
const GOAL_READ_MS = 5;

const rowText = (number, words = 'of a long and rather dull text') => `${`row ${number} ${words} `.padEnd(ROW_BYTES - 1, 'x')}\n`;
const rowsOf = (count, words) => Array.from({ length: count }, (_, number) => rowText(number, words));

/** Over a connection that stays open. Returns the body, and the `ms` until its last byte. */
async function timed(run, address, method, path, body) {
  const options = { method, agent: run.agent, headers: { authorization: `Bearer ${run.token}` } };
  run.interrupted.throwIfAborted();
  const started = performance.now();
  const [response] = await once(request(`http://${address}/v1/docs/bench/${path}`, options).end(body), 'response');
  const pieces = await response.toArray();
  const ms = performance.now() - started;
  if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${Buffer.concat(pieces)}`);
  return { ms, body: Buffer.concat(pieces) };
}

async function readRows(run, address, query) {
  const { ms, body } = await timed(run, address, 'GET', `large/rows?${query}&limit=${ROWS_READ}`);
  const range = JSON.parse(body);
  if (range.rows.length !== ROWS_READ) throw new Error(`${query} gave ${range.rows.length} rows`);
  return { ms, ...range };
}

/** Each range is read by its start, and then by its id, on another node. */
async function measureReads(run, random) {
  const { total } = await readRows(run, run.addresses[0], 'start=0');
  const [byStart, byId] = [[], []];
  for (let i = -run.addresses.length; i < READS; i++) {
    const [first, second] = [i, i + 1].map((turn) => run.addresses.at(turn % run.addresses.length));
    const expected = await readRows(run, first, `start=${random.below(total - ROWS_READ)}`);
    const found = await readRows(run, second, `from=${expected.rows[0].id}`);
    if (found.start !== expected.start || JSON.stringify(found.rows) !== JSON.stringify(expected.rows)) throw new Error(`row ${expected.start} reads wrongly by its id`);
    if (i < 0) continue;
    byStart.push(expected.ms);
    byId.push(found.ms);
  }
  return { by_start_p50_ms: quantile(byStart, 0.5), by_start_p99_ms: quantile(byStart, 0.99), by_id_p50_ms: quantile(byId, 0.5), by_id_p99_ms: quantile(byId, 0.99) };
}

/** This is not timed, so a machine that is too busy to answer in time may try again. */
function createLarge(run) {
  const text = rowsOf(run.rows).join('');
  const isUnknown = (error) => (error.status === 503 ? null : Promise.reject(error));
  return until(run, 'the document to be created', () => ask(run, run.addresses[0], 'PUT', '/v1/docs/bench/large/text', text).catch(isUnknown));
}

/** Restarts a follower. Its first read loads the document, and its first by id builds the index. */
async function measureFirstReads(run, random) {
  await allMerged(run);
  const node = (await roster(run)).leader % run.addresses.length;
  const address = run.addresses[node];
  const { rows } = await readRows(run, run.addresses.at(node - 1), `start=${random.below(run.rows - ROWS_READ)}`);
  await restartNode(run, node);
  return { first_ms: (await readRows(run, address, 'start=0')).ms, first_by_id_ms: (await readRows(run, address, `from=${rows[0].id}`)).ms };
}

async function insertRows(run, random) {
  const socket = await Socket.open(run.addresses[0], run.token);
  try {
    const inFlight = [];
    for (let edit = 0; edit < run.edits; edit++) {
      const op = [{ retain: (1 + random.below(run.rows + edit)) * ROW_BYTES }, { insert: rowText(edit, 'was inserted') }];
      inFlight.push(socket.submit('large', edit + 1, { op }));
      if (inFlight.length < IN_FLIGHT) continue;
      run.interrupted.throwIfAborted();
      await Promise.all(inFlight.splice(0));
    }
    await Promise.all(inFlight);
  } finally {
    socket.close();
  }
}

async function median(rounds, measureOnce) {
  const times = [];
  while (times.length < rounds) times.push((await measureOnce(times.length)).ms);
  return quantile(times, 0.5);
}

/** The first and last rows are among those that change. */
async function measureTexts(run, id, count, rounds) {
  const address = run.addresses[(await roster(run)).leader - 1];
  const put = (lines) => timed(run, address, 'PUT', `${id}/text`, Buffer.from(lines.join('')));
  const rows = rowsOf(count);
  const figures = { create_ms: (await put(rows)).ms };
  figures.put_few_ms = await median(rounds, (round) => {
    for (let i = 0; i < CHANGED_ROWS; i++) rows[Math.floor((i * (count - 1)) / (CHANGED_ROWS - 1))] = rowText(i, `of round ${round}`);
    return put(rows);
  });
  if ((await timed(run, address, 'GET', `${id}/text`)).body.toString() !== rows.join('')) throw new Error('the text was replaced wrongly');
  for (const format of FORMATS) figures[`export_${format}_ms`] = await median(rounds, () => timed(run, address, 'GET', `${id}/export?format=${format}`));
  figures.put_all_ms = await median(rounds, (round) => put(rowsOf(count, round % 2 ? 'with other words' : 'is changed throughout')));
  return figures;
}

async function measure(cluster) {
  const run = { ...cluster, agent: new Agent({ keepAlive: true }), restarted: new Map() };
  const random = new Random(1);
  const measureRows = async () => ({ ...(await measureFirstReads(run, random)), ...(await measureReads(run, random)) });
  try {
    await createLarge(run);
    const fresh = await measureRows();
    await insertRows(run, random);
    const edited = await measureRows();
    return { fresh, edited, small: await measureTexts(run, 'small', SMALL_ROWS, SMALL_ROUNDS), large: await measureTexts(run, 'replaced', run.rows, LARGE_ROUNDS) };
  } finally {
    run.agent.destroy();
    await Promise.all([...run.restarted.values()].map((child) => child.stop()));
  }
}

function judge(figures, { rows }) {
  const row = (name, ms, goal) => ({ name, figure: `${ms.toFixed(ms < 10 ? 2 : 0)} ms`, goal: goal && `under ${goal} ms`, isMet: ms < goal });
  const reads = (state, times) => [
    row(`${state}, first after restart`, times.first_ms),
    row(`${state}, first by id`, times.first_by_id_ms),
    row(`${state}, by start, median`, times.by_start_p50_ms),
    row(`${state}, by start, p99`, times.by_start_p99_ms, GOAL_READ_MS),
    row(`${state}, by id, median`, times.by_id_p50_ms),
    row(`${state}, by id, p99`, times.by_id_p99_ms, GOAL_READ_MS),
  ];
  const texts = (size, times) => [
    row(`${size}, create`, times.create_ms),
    row(`${size}, PUT of ${CHANGED_ROWS} rows`, times.put_few_ms),
    row(`${size}, PUT of all rows`, times.put_all_ms),
    ...FORMATS.map((format) => row(`${size}, export ${format}`, times[`export_${format}_ms`])),
  ];
  return [
    ...reads('fresh', figures.fresh),
    ...reads('edited', figures.edited),
    ...texts(`${(SMALL_ROWS * ROW_BYTES) / 1e3} KB`, figures.small),
    ...texts(`${(rows * ROW_BYTES) / 1e6} MB`, figures.large),
  ];
}

export const benchmarkRows = {
  name: 'rows',
  options: {
    rows: wholeNumber(`of ${ROW_BYTES} bytes each`, 1_000_000, 1000),
    edits: wholeNumber('rows inserted at random places', 200_000, 0),
  },
  measure,
  judge,
};
