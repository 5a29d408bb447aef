// Times each feature through each interface at two sizes, while somebody types on every node.
//
// A case is `[name, play, interfaces, size, unit, growth]`. It is played through each interface at a
// tenth of its size, and then at all of it. `play(trial)` prepares, passes the request to `trial.timed`,
// and checks the result. Requests go to a follower, as most clients' do.
import { once, setMaxListeners } from 'node:events';
import { Worker } from 'node:worker_threads';
import { makeCertificate } from '../../tests/support/certificate.js';
import { formatNumber } from '../report.js';
import { allMerged, cpuMicroseconds, quantile, restartNode, roster, until, wholeNumber } from '../scenario.js';
import { DOCUMENT_CASES, traceCases } from './documents.js';
import { readTraces } from './inputs.js';
import { INTERFACES } from './interfaces.js';
import { OUTBOUND_CASES } from './outbound.js';
import { PORT_CASES } from './ports.js';
import { SERVICE_CASES } from './services.js';

const TLS_NODE = 2;
const KEY_PACE_MS = 5;
const GOAL_P99_MS = 50;
// How many times as long ten times the size may take. Caches and noise get a factor of 2.5.
const GROWTH = { flat: 2.5, linear: 25, square: 250, unjudged: Infinity };
// A time below this is mostly noise, and growth is judged as if it were this.
const NOISE_MS = 5;

function selectCases({ only = '', traces }) {
  const all = [...DOCUMENT_CASES, ...(traces ? readTraces(traces).flatMap(traceCases) : []), ...PORT_CASES, ...OUTBOUND_CASES, ...SERVICE_CASES];
  const cases = all
    .flatMap(([name, play, interfaces, size, unit, growth = 'linear']) => interfaces.map((via) => ({ name: `${name} (${via})`, play, via, size, unit, growth })))
    .filter(({ name }) => new RegExp(only, 'i').test(name));
  if (!cases.length) throw new Error(`no case matches "${only}"`);
  return cases;
}

/** One on each node. */
class Bystanders {
  #run;
  #workers = [];
  #started = 0;

  constructor(run) {
    this.#run = run;
  }

  async start() {
    await this.stop();
    const { addresses, token, certificates } = this.#run;
    this.#workers = addresses.map((address) => {
      const workerData = { address, token, ca: certificates[address], d: `bystander-${this.#started++}`, paceMs: KEY_PACE_MS };
      return new Worker(new URL('../bystander.js', import.meta.url), { workerData });
    });
    await this.latencies();
  }

  /** For each node, those since the last call. */
  latencies() {
    return Promise.all(this.#workers.map(async (worker) => {
      worker.postMessage(null);
      const [answer] = await once(worker, 'message', { signal: this.#run.interrupted });
      if (answer instanceof Error) throw new Error(`a bystander was cut off: ${answer.message}`);
      return answer;
    }));
  }

  stop() {
    return Promise.all(this.#workers.splice(0).map((worker) => worker.terminate()));
  }
}

async function leadership(run) {
  let found;
  await until(run, 'a leader', async () => (found = await roster(run).catch(() => null))?.leader);
  return { leader: found.leader - 1, term: found.term };
}

async function timeRequest(run, request) {
  const { leader, term } = await leadership(run);
  await run.bystanders.latencies();
  const [cpuBefore, started] = [cpuMicroseconds(run.pids), performance.now()];
  const result = await request();
  const [ms, cpu_ms] = [performance.now() - started, (cpuMicroseconds(run.pids) - cpuBefore) / 1000];
  const felt = (await run.bystanders.latencies()).map((keys) => ({ p99_ms: quantile(keys, 0.99), slowest_ms: quantile(keys, 1) }));
  const [follower] = felt.filter((_, node) => node !== leader).sort((a, b) => b.p99_ms - a.p99_ms);
  return { result, figures: { ms, cpu_ms, leader: felt[leader], follower, elections: (await leadership(run)).term - term } };
}

async function playAt(run, { play, via }, size) {
  const addresses = run.addresses.slice(0, TLS_NODE);
  const { leader } = await leadership(run);
  const node = INTERFACES[via].usesTls ? TLS_NODE : Number(leader === 0);
  const opened = [];
  async function open(name, address = run.addresses[node]) {
    opened.push(await INTERFACES[name].open(run, address));
    return opened.at(-1);
  }
  const merged = () => allMerged(run);
  let figures;
  async function timed(request) {
    const measured = await timeRequest(run, request);
    figures = { size, ...measured.figures };
    return measured.result;
  }
  async function restart() {
    await merged();
    await restartNode(run, node);
    await run.bystanders.start();
  }
  // Preparing and checking use another node, so that they warm nothing for the request.
  const other = addresses[Number(node === 0)];
  try {
    await play({ run, addresses, size, d: `case-${++run.trials}`, via: await open(via), rest: await open('rest', other), ws: await open('ws', other), open, timed, merged, restart });
    return figures;
  } finally {
    await Promise.allSettled(opened.map(async (client) => client.close?.()));
  }
}

async function playCase(run, oneCase) {
  const { name, unit, growth } = oneCase;
  const sizeAt = (divisor) => Math.max(2, Math.floor(oneCase.size / run.shrink / divisor));
  try {
    return { name, unit, growth, small: await playAt(run, oneCase, sizeAt(10)), large: await playAt(run, oneCase, sizeAt(1)) };
  } catch (error) {
    run.interrupted.throwIfAborted();
    await leadership(run);
    await run.bystanders.start();
    return { name, error: error.message.trim().slice(0, 300) };
  }
}

async function measure(cluster) {
  const cases = selectCases(cluster);
  const run = { ...cluster, restarted: new Map(), certificates: {}, trials: 0 };
  run.bystanders = new Bystanders(run);
  setMaxListeners(0, run.interrupted);
  try {
    const { cert, pem, options } = await makeCertificate({ directory: run.data }, 'node');
    run.certificates[run.addresses[TLS_NODE]] = pem;
    run.authorityFile = cert;
    await restartNode(run, TLS_NODE, options);
    await run.bystanders.start();
    const results = [];
    for (const oneCase of cases) {
      results.push(await playCase(run, oneCase));
      const { figure } = judgeCase(results.at(-1));
      console.error(`${results.length} of ${cases.length}, ${oneCase.name}: ${figure.trim().replaceAll(/ {2,}/g, '  ')}`);
    }
    return results;
  } finally {
    await run.bystanders.stop();
    await Promise.all([...run.restarted.values()].map((child) => child.stop()));
  }
}

const COLUMNS = ['size', 'ms at 1/10', 'ms in full', 'growth', "loops' CPU ms", 'leader p99/max', 'follower p99/max'];
const columns = (cells) => cells.map((cell, index) => cell.padStart(index ? COLUMNS[index].length + 3 : 20)).join('');

function judgeCase({ error, unit, growth, small, large }) {
  if (error) return { figure: `  failed: ${error}`, misses: ['failures'] };
  const worst = (role, figure) => Math.max(small[role][figure], large[role][figure]);
  const felt = (role) => `${worst(role, 'p99_ms').toFixed(0)}/${worst(role, 'slowest_ms').toFixed(0)}`;
  const misses = Object.entries({
    growth: large.ms > GROWTH[growth] * Math.max(small.ms, NOISE_MS),
    stalls: Math.max(worst('leader', 'p99_ms'), worst('follower', 'p99_ms')) >= GOAL_P99_MS,
    elections: small.elections + large.elections > 0,
  }).flatMap(([name, isMissed]) => (isMissed ? [name] : []));
  const cells = [`${large.size.toLocaleString('en-US')} ${unit}`, formatNumber(small.ms), formatNumber(large.ms), `${(large.ms / small.ms).toFixed(1)}×`, formatNumber(large.cpu_ms), felt('leader'), felt('follower')];
  return { figure: `${columns(cells)}  ${misses.join(', ')}`.trimEnd(), misses };
}

function judge(results) {
  const width = Math.max(30, ...results.map(({ name }) => name.length));
  const rows = results.map((result) => ({ name: result.name.padEnd(width), ...judgeCase(result) }));
  function total(name, goal) {
    const count = rows.filter(({ misses }) => misses.includes(name)).length;
    return { name, figure: `${count} of ${rows.length} cases`, goal, isMet: count === 0 };
  }
  return [
    { name: ''.padEnd(width), figure: columns(COLUMNS) },
    ...rows,
    total('failures', 'every result is right'),
    total('growth', 'no faster than the job needs'),
    total('stalls', `bystanders' p99 under ${GOAL_P99_MS} ms`),
    total('elections', 'none'),
  ];
}

export const benchmarkWide = {
  name: 'wide',
  // Without addresses to learn, clients stay with the node that they are given.
  nodeOptions: ['--redis', '--zookeeper', '--advertise-url', 'none'],
  options: {
    only: { meaning: 'a regular expression for the cases to run, such as "large paste|redis"' },
    traces: { meaning: 'a folder of editing traces to replay too' },
    shrink: wholeNumber('divides every size', 1),
    'election-timeout': { meaning: "the nodes' setting", isNodeOption: true },
  },
  measure,
  judge,
};
