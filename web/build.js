// Bundles the app, and writes it out as a C file for src/front/rest/assets.c, with the licence
// notices of the packages that went in.
//   node web/build.js OUTPUT_DIRECTORY
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';

import { build } from 'esbuild';

const WEB = dirname(fileURLToPath(import.meta.url));
const CONTENT_TYPES = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.json': 'application/json',
  '.txt': 'text/plain; charset=utf-8',
};

const read = (path) => readFileSync(join(WEB, path), 'utf8');
const hash = (content) => createHash('sha256').update(content).digest('hex').slice(0, 16);

// esbuild has printed the errors by the time that it throws.
const bundle = (options) =>
  build({
    absWorkingDir: WEB,
    outdir: 'assets',
    bundle: true,
    minify: true,
    charset: 'utf8',
    target: ['chrome111', 'firefox121', 'safari16.4'],
    legalComments: 'none',
    write: false,
    metafile: true,
    logLevel: 'warning',
    ...options,
  }).catch(() => process.exit(1));

function file(path, content, { isImmutable = false, extension = extname(path) } = {}) {
  return { path, content: Buffer.from(content), type: CONTENT_TYPES[extension], isImmutable };
}

/** A file whose name changes with its content, so that it can be cached for ever. */
function versioned(name, content) {
  const extension = extname(name);
  return { name, ...file(`/assets/${basename(name, extension)}-${hash(content)}${extension}`, content, { isImmutable: true }) };
}

function notice(directory) {
  const { name, version, license, author } = JSON.parse(read(`${directory}/package.json`));
  const texts = (pattern) => readdirSync(join(WEB, directory)).filter((entry) => pattern.test(entry)).map((entry) => read(`${directory}/${entry}`).trim());
  const heading = `${name} ${version}: bundled in the editor`;
  const body =
    texts(/^(licen[cs]e|copying|notice)/i).join('\n\n') ||
    texts(/^readme/i).join('').match(/^Copyright[^]*/m)?.[0] ||
    `By ${author?.name ?? author}, under the licence ${license}. The package has no text of it.`;
  return `\n${heading}\n${'='.repeat(heading.length)}\n\n${body}\n`;
}

function notices(metafile) {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const packages = inputs.map((path) => path.match(/^[^:]*node_modules\/(@[^/]+\/)?[^/]+/)?.[0]).filter(Boolean);
  return [...new Set(packages)].sort().map(notice).join('');
}

function cBytes(content) {
  const lines = content.toString('hex').replace(/../g, '\\x$&').match(/.{1,4096}/g);
  return `{\n"${lines.join('"\n"')}", ${content.length}}`;
}

function cSource(files) {
  const entries = files.map(({ path, type, content, isImmutable }) => {
    const names = [path, type, hash(content)].map((text) => JSON.stringify(text));
    return `{${names.join(', ')}, ${isImmutable}, ${cBytes(content)}, ${cBytes(gzipSync(content, { level: 9 }))}},\n`;
  });
  return `#include "front/rest/assets.h"\n\nconst struct asset assets[] = {\n${entries.join('')}{0}};\n`;
}

const app = await bundle({ entryPoints: { app: 'app/main.ts' }, format: 'esm', loader: { '.svg': 'dataurl' } });
const parts = [
  ...app.outputFiles.map((output) => versioned(basename(output.path), output.contents)),
  versioned('icon.svg', read('app/icon.svg')),
];
const html = parts.reduce((text, part) => text.replace(`"${part.name}"`, `"${part.path}"`), read('app/index.html'));
const worker = await bundle({
  entryPoints: ['worker/service-worker.ts'],
  define: { FILES: JSON.stringify(['/', ...parts.map((part) => part.path)]), BUILD: JSON.stringify(hash(html)) },
});
const licences = notices(app.metafile);

const output = resolve(process.argv[2]);
mkdirSync(output, { recursive: true });
writeFileSync(join(output, 'notices.txt'), licences);
writeFileSync(
  join(output, 'assets.c'),
  cSource([
    file('/', html, { extension: '.html' }),
    ...parts,
    file('/assets/service-worker.js', worker.outputFiles[0].contents),
    file('/assets/notices.txt', `The editor contains this work of other people.\n${licences}`),
    file('/v1/openapi.json', read('../docs/openapi.json')),
  ]),
);
