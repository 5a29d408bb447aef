// The parts of the app's shell that need no browser.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';

const { buildSync } = createRequire(new URL('../../web/', import.meta.url))('esbuild');

function load(path) {
  const [{ text }] = buildSync({ entryPoints: [`web/app/${path}`], bundle: true, format: 'esm', write: false }).outputFiles;
  return import(`data:text/javascript,${encodeURIComponent(text)}`);
}

const { richTextOf } = await load('home/markdown.ts');
const { sampleBetween } = await load('cluster/metrics.ts');
const { href, parseRoute } = await load('routes.ts');

// Each piece of formatted text is followed by its formats.
const MARKDOWN = [
  ['', '\n'],
  ['Title\n===\nwrapped\nline  \nbroken', 'Title\n{"header":1}wrapped line\nbroken\n'],
  ['***a*** ~~b~~ `c` <u>d</u> \\* &amp;', 'a{"italic":true,"bold":true} b{"strike":true} c{"code":true} d{"underline":true} * &\n'],
  ['1. a\n   - b\n\n   more\n2. c', 'a\n{"list":"ordered"}b\n{"list":"bullet","indent":1}more\n{"indent":1}c\n{"list":"ordered"}'],
  ['- [x] a\n- [ ] b\n-', 'a\n{"list":"checked"}b\n{"list":"unchecked"}\n{"list":"bullet"}'],
  ['> a\n\n```js\n*b*\n\n```', 'a\n{"blockquote":true}*b*\n{"code-block":true}\n{"code-block":true}'],
  ['| a | b |\n|-|-|\n| 1 | 2 |', 'a{"bold":true}\tb{"bold":true}\n1\t2\n'],
  ['---\ntitle: a\n---\nb', 'title: a\n{"code-block":true}b\n'],
  ['[a](https://example.com) ![b](https://example.com/b.png) [c](c.md)', 'a{"link":"https://example.com"} b{"link":"https://example.com/b.png"} c\n'],
  ['[a](javascript:alert(1)) <img src=x onerror=alert(1)> <u>b\n\nc', '[a](javascript:alert(1)) <img src=x onerror=alert(1)> b{"underline":true}\nc\n'],
];

test('Markdown keeps its words, and gains no unsafe link', () => {
  for (const [markdown, expected] of MARKDOWN) {
    assert.equal(richTextOf(markdown).ops.map(({ insert, attributes }) => insert + (JSON.stringify(attributes) ?? '')).join(''), expected);
  }
});

test('rates and percentiles sum over the nodes, but for one that has restarted or is new', () => {
  const reading = (fast, middle, all) =>
    new Map([
      ['rowlock_writes_total{outcome="committed"}', all],
      ...Object.entries({ 0.002: fast, '0.010': middle, '+Inf': all }).map(([bound, count]) => [`rowlock_write_seconds_bucket{le="${bound}"}`, count]),
    ]);
  const round = (nodes) => new Map(Object.entries(nodes));
  const before = round({ a: reading(5, 5, 5), b: reading(0, 0, 0), restarted: reading(900, 900, 900) });
  const now = round({ a: reading(25, 45, 45), b: reading(0, 40, 60), restarted: reading(1, 1, 1), joined: reading(7, 7, 7) });
  assert.deepEqual(sampleBetween(before, now, 2, 0), { timeMs: 0, writesPerSecond: 50, readsPerSecond: 0, medianMs: 6, slowMs: 10 });
  assert.equal(sampleBetween(now, now, 1, 0).medianMs, null);
  assert.equal(sampleBetween(new Map(), now, 1, 0), null);
});

test('any name survives the address bar', () => {
  for (const name of ['a b', '100%', '%2F', '#?&token=x', '..', '文档😀', 'link=rl_x']) {
    for (const route of [{ page: 'document', c: name, d: `${name}/${name}` }, { page: 'folder', c: name, folder: `${name}/${name}` }]) {
      const { hash } = new URL(href(route), 'http://127.0.0.1');
      assert.deepEqual(parseRoute(hash), route);
      assert.equal(new URLSearchParams(hash.slice(1)).size, 1);
    }
  }
  for (const fragment of ['#/d/notes', '#/c/%E0', '#/nowhere']) assert.equal(parseRoute(fragment), null);
});
