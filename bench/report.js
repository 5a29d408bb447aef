// Turns measurements into Markdown.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import os from 'node:os';
import { BUILD_DIRECTORY, SERVERS } from './servers.js';

// What Rowlock's rate in each workload is divided by. `big` asks whether size slows an edit down.
const BASELINES = {
  many: { workload: 'many', server: 'sharedb', title: 'ShareDB' },
  hot: { workload: 'hot', server: 'sharedb', title: 'ShareDB' },
  big: { workload: 'small', server: 'rowlock', title: 'its own `small`' },
};

const COLUMNS = [
  ['Workload', '---'],
  ['Server', '---'],
  ['Acks/s', '--:'],
  ['Lowest to highest', '--:'],
  ['p50 ms', '--:'],
  ['p99 ms', '--:'],
  ['Server CPU µs/ack', '--:'],
  ['Load CPU µs/ack', '--:'],
  ['Ratio', '---'],
];

/** Whole numbers from 100 up, three digits below. */
export const formatNumber = (number) =>
  number >= 100 ? Math.round(number).toLocaleString('en-US') : number.toPrecision(3);

export function median(results, field) {
  const sorted = results.map((result) => result[field]).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

const select = (results, { workload, server }) =>
  results.filter((result) => result.workload === workload && result.server === server);

function ratio(results, workload) {
  const baseline = BASELINES[workload];
  const others = baseline ? select(results, baseline) : [];
  if (others.length === 0) return '';
  const ours = select(results, { workload, server: 'rowlock' });
  const times = median(ours, 'acks_per_s') / median(others, 'acks_per_s');
  return `${times.toFixed(2)}× ${baseline.title}`;
}

function row(results, workload, server) {
  const rounds = select(results, { workload, server });
  const rates = rounds.map((result) => result.acks_per_s);
  const typical = (field) => formatNumber(median(rounds, field));
  return [
    workload,
    SERVERS[server].title,
    typical('acks_per_s'),
    `${formatNumber(Math.min(...rates))} to ${formatNumber(Math.max(...rates))}`,
    ...['p50_ms', 'p99_ms', 'server_cpu_us_per_ack', 'load_cpu_us_per_ack'].map(typical),
    server === 'rowlock' ? ratio(results, workload) : '',
  ];
}

function describeMachine() {
  const cores = execFileSync('nproc', { encoding: 'utf8' }).trim();
  const memory = (os.totalmem() / 2 ** 30).toFixed(1);
  const df = execFileSync('df', ['--output=fstype', BUILD_DIRECTORY], { encoding: 'utf8' });
  const fileSystem = df.trim().split('\n').at(-1);
  const sharedb = createRequire(import.meta.url)('sharedb/package.json');
  return (
    `Servers and load generator share ${cores} cores (${os.cpus()[0]?.model ?? os.arch()}) and ${memory} GiB. ` +
    `Linux ${os.release()}, data on ${fileSystem}, ShareDB ${sharedb.version} on Node ${process.versions.node}.`
  );
}

/** `results` are the load generator's, each with its `server` added. */
export function report(results, { workloads, servers, rounds, warmUp, seconds }) {
  const table = [
    COLUMNS.map(([title]) => title),
    COLUMNS.map(([, alignment]) => alignment),
    ...workloads.flatMap((workload) => servers.map((server) => row(results, workload, server))),
  ];
  const keystrokes = results.reduce((sum, result) => sum + result.verified_keystrokes, 0);
  return [
    ...table.map((cells) => `| ${cells.join(' | ')} |`),
    '',
    `Medians of ${rounds} round${rounds === 1 ? '' : 's'} of ${seconds} s, each on a fresh server after ` +
      `${warmUp} s of warm-up. All ${keystrokes.toLocaleString('en-US')} keystrokes were verified.`,
    describeMachine(),
  ].join('\n');
}
