// Turns measurements into Markdown.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import { join, relative } from 'node:path';
import { BUILD_DIRECTORY } from './servers.js';

/** Whole numbers from 100 up, three digits below. */
export const formatNumber = (number) =>
  number >= 100 ? Math.round(number).toLocaleString('en-US') : number.toPrecision(3);

export function median(results, field) {
  const sorted = results.map((result) => result[field]).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

export function spread(results, field) {
  const numbers = results.map((result) => result[field]);
  return { value: median(results, field), lowest: Math.min(...numbers), highest: Math.max(...numbers) };
}

export function markdownTable(textTitles, numberTitles, rows) {
  const alignments = [...textTitles.map(() => '---'), ...numberTitles.map(() => '--:')];
  return [[...textTitles, ...numberTitles], alignments, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function saveReport(name, text) {
  const directory = join(BUILD_DIRECTORY, 'bench');
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, name), `${text}\n`);
  console.error(`wrote ${relative('.', join(directory, name))}`);
}

export function describeMachine() {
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
