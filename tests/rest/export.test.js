// Exports: their form, and that no content can become markup. A CommonMark parser reads the Markdown.
import assert from 'node:assert/strict';
import { it } from 'node:test';

import markdownIt from 'markdown-it';

import { describeWithCluster } from '../support/cluster.js';
import { documentPath } from '../support/node.js';
import { Random } from '../support/random.js';

const parser = markdownIt({ html: true });
// So that it shows every link that it finds, as it is.
parser.validateLink = () => true;
parser.normalizeLink = (url) => url;

const PNG = 'data:image/png;base64,iVBORw0KGgo=';
const run = (insert, attributes) => ({ insert, attributes });
const row = (text, attributes) => [...(text ? [run(text)] : []), run('\n', attributes)];

const SAMPLE = [
  ...row('Plan', { header: 2, align: 'center' }),
  run('Be '), run('bold ', { bold: true }), run('or '), run('not', { italic: true, strike: true }), run(', un'), run('like', { bold: true }), run(' '),
  run('x<y', { code: true }), run('2', { script: 'super' }), run(' '), run('here', { link: 'https://example.com/?a=1&b=é', underline: true }),
  run('!', { color: '#f00', background: 'rgb(0, 0, 255)' }), run('\n\n'),
  ...row('one', { list: 'ordered' }), ...row('deep', { list: 'bullet', indent: 2 }), ...row('done', { list: 'checked', indent: 1 }), ...row('two', { list: 'ordered' }),
  ...row('open', { list: 'unchecked' }),
  ...row('said', { blockquote: true }), ...row('again', { blockquote: true }),
  ...row('a && b', { 'code-block': 'c' }), ...row('', { 'code-block': 'c' }), ...row('```', { 'code-block': 'c' }),
  run({ image: PNG }, { alt: 'a "cat"', width: '20' }), run({ video: 'https://example.com/v' }), run(' end'),
];

const SAMPLE_MARKDOWN = `## Plan

Be **bold** or *~~not~~*, un<strong>like</strong> \`x<y\`<sup>2</sup> <u>[here](https://example.com/?a=1&amp;b=%C3%A9)</u>!

1. one
   - deep
   - [x] done
2. two

- [ ] open

> said
>
> again

\`\`\`\`c
a && b

\`\`\`
\`\`\`\`

![a "cat"](${PNG})\ufffc end
`;

const SAMPLE_BODY = `<h2 style="text-align:center;">Plan</h2>
<p>Be <strong>bold </strong>or <em><s>not</s></em>, un<strong>like</strong> <code>x&lt;y</code><sup>2</sup> \
<a href="https://example.com/?a=1&amp;b=%C3%A9"><u>here</u></a><span style="color:#f00;background-color:rgb(0, 0, 255);">!</span></p>
<p><br></p>
<ol><li>one<ul><li>deep</li><li><input type="checkbox" disabled checked> done</li></ul></li>
<li>two</li></ol>
<ul><li><input type="checkbox" disabled> open</li></ul>
<blockquote>
<p>said</p>
<p>again</p>
</blockquote>
<pre><code class="language-c">a &amp;&amp; b

\`\`\`
</code></pre>
<p><img src="${PNG}" alt="a &quot;cat&quot;" width="20">\ufffc end</p>
`;

const HOSTILE = [
  ...'\\`*_[]()<>&~|#$!-+=.:"\'1a \t\u00a0\u3000\ufeffé😀', '  ', '    ', '**', '```', '~~~', '---', '===', '1. ', '7) ', '- ', '> ', '# ', ' #', '[x]: y', ']: ', '![', '](', '&amp;', '&#60;',
  '<script>alert(1)</script>', '</code></pre>', '<!--', '<https://example.com>', '[a](javascript:b)', 'word',
];
const LINKS = ['https://example.com/a_(b)', 'http://example.com/&amp;*a*', 'mailto:ada@example.com'];
const BLOCKS = [{}, {}, {}, { header: 1 }, { header: 6 }, { blockquote: true }, { 'code-block': true }, ...['ordered', 'bullet'].flatMap((list) => [0, 0, 1, 2].map((indent) => ({ list, indent })))];
const TAGS = { bold: 'strong', italic: 'em', strike: 's', underline: 'u', code: 'code' };

function hostileRows(random, count) {
  const text = () => Array.from({ length: random.between(1, 3) }, () => random.pick(HOSTILE)).join('');
  const style = () => ({ ...Object.fromEntries(Object.keys(TAGS).filter(() => random.oneIn(4)).map((mark) => [mark, true])), ...(random.oneIn(5) && { link: random.pick(LINKS) }) });
  const piece = () => run(random.oneIn(15) ? { image: PNG } : text(), random.oneIn(2) ? style() : {});
  return Array.from({ length: count }, () => ({ runs: Array.from({ length: random.between(1, 4) }, piece), block: random.pick(BLOCKS) }));
}

/** A character with what it is inside of. Markdown may leave spaces and images out of emphasis. */
const cell = (character, tags) => `${character} ${tags.filter((tag) => !/[ 🖼]/u.test(character) || tag.startsWith('a ')).sort()}`;

function expectedRows(rows) {
  let lists = [];
  return rows.map(({ runs, block }) => {
    lists = block.list ? [...lists.filter(({ indent }) => indent < block.indent), block] : [];
    const isCode = block['code-block'];
    const place = isCode ? 'pre' : block.header ? `h${block.header}` : block.blockquote ? 'blockquote' : lists.map(({ list }) => (list === 'ordered' ? 'ol' : 'ul')).join();
    const tagsOf = (attributes) => (isCode ? [] : Object.entries(attributes).map(([name, value]) => TAGS[name] ?? `a ${value}`));
    return { place, cells: runs.flatMap(({ insert, attributes }) => [...(insert.image ? (isCode ? '\ufffc' : '🖼') : insert)].map((character) => cell(character, tagsOf(attributes)))) };
  });
}

const unescape = (html) => html.replace(/&(lt|gt|quot|amp);/g, (_, name) => ({ lt: '<', gt: '>', quot: '"', amp: '&' })[name]);

/** Reads HTML back into rows, and fails on any tag that an export has no business with. */
function rowsIn(html) {
  const [rows, open] = [[], []];
  let current;
  function add(text) {
    const isCode = open.includes('pre');
    for (const character of text) {
      if (character === '\n') current = null;
      else if (!current) rows.push((current = { place: open.filter((tag) => /^(h\d|[ou]l|blockquote|pre)$/.test(tag)).join(), cells: [] }));
      current?.cells.push(cell(character, isCode ? [] : open.filter((tag) => /^(strong|em|s|u|code|a .*)$/.test(tag))));
    }
  }
  for (const part of html.split(/(<[^>]*>)/)) {
    const [, closes, name, href] = part.match(/^<(\/?)(p|h\d|[ou]l|li|blockquote|pre|strong|em|s|u|code|a)(?: href="([^"]*)")?>$/) ?? [];
    if (name && /^(p|h\d|li)$/.test(name)) current = null;
    if (closes) assert.equal(open.pop().split(' ')[0], name);
    else if (name) open.push(href ? `a ${unescape(href)}` : name);
    else if (part === `<img src="${PNG}" alt="">`) add('🖼');
    else if (part.includes('<')) assert.fail(`unexpected markup: ${part}`);
    else add(unescape(part));
  }
  assert.deepEqual(open, []);
  return rows;
}

const bodyOf = (html) => html.match(/<body>\n(.*)<\/body>\n<\/html>\n$/s)[1];

describeWithCluster('exports', { size: 1 }, (cluster) => {
  const request = (method, id, view, body) => cluster.nodes[0].request(method, documentPath(id, view), { body: body && JSON.stringify(body) });
  const get = (id, format, more = '') => request('GET', id, `/export?format=${format}${more}`);

  async function create(body) {
    const id = cluster.newDocumentId();
    assert.equal((await request('PUT', id, '', body)).status, 201);
    return id;
  }

  async function assertRoundTrip(rows) {
    const id = await create({ data: rows.flatMap(({ runs, block }) => [...runs, run('\n', block)]) });
    const expected = expectedRows(rows);
    for (const html of [bodyOf((await get(id, 'html')).text), parser.render((await get(id, 'markdown')).text)]) {
      const actual = rowsIn(html);
      expected.forEach((wanted, i) => assert.deepEqual(actual[i], wanted));
      assert.equal(actual.length, expected.length);
    }
  }

  it("writes Quill's formats in each format", async () => {
    const id = await create({ data: SAMPLE });
    assert.equal((await get(id, 'markdown')).text, SAMPLE_MARKDOWN);
    assert.equal(bodyOf((await get(id, 'html')).text), SAMPLE_BODY);
    assert.equal((await get(id, 'text')).text, await cluster.nodes[0].text(id));
    assert.deepEqual((await get(id, 'json')).json, await cluster.nodes[0].snapshot(id));
  });

  it('keeps hostile text as text, in any format and any block', async () => {
    await assertRoundTrip(hostileRows(new Random('export'), 2000));
  });

  it('keeps rows whole that are longer than a piece, and code that no fence could hold', async () => {
    const long = (attributes) => run('*😀 <b>`'.repeat(12_000), attributes);
    await assertRoundTrip([
      { runs: [long({}), long({ bold: true }), run('x'.repeat(70_000), { code: true })], block: { header: 1 } },
      ...['`'.repeat(40), '</code></pre>', '# <b>'].map((text) => ({ runs: [run(text, {})], block: { 'code-block': true } })),
      ...Array.from({ length: 120 }, (_, i) => ({ runs: [run('item', {})], block: { list: 'ordered', indent: i > 110 ? i % 2 : 0 } })),
    ]);
  });

  it('keeps empty items and neighbouring lists apart in Markdown', async () => {
    const id = await create({ data: [...row('a', { list: 'bullet' }), ...row('', { list: 'bullet', indent: 1 }), ...row(''), ...row('b', { list: 'bullet' })] });
    assert.equal(parser.render((await get(id, 'markdown')).text).replace(/\s/g, ''), '<ul><li>a<ul><li></li></ul></li></ul><ul><li>b</li></ul>');
  });

  it('leaves out links, images and values that are not safe', async () => {
    const urls = ['javascript:alert(1)', ' javascript:alert(1)', 'java\nscript:a', '//example.com', '/v1/docs', 'file:///a', 'data:text/html,a', 'data:image/svg+xml;base64,AA', `${PNG}"`, `https://${'a'.repeat(5000)}`, 7, {}];
    const values = ['red;position:fixed', '"><script>', 'url(x)', 'rgb(0);x:url(a)', 'rgb(', '#', 99, -1, 1.5, [], { a: 1 }, null, false];
    const id = await create({
      data: [
        ...urls.flatMap((url) => [run('a', { link: url }), run({ image: url })]), run('\n'),
        ...values.flatMap((value) => [run('b', { color: value, background: value, script: value, onclick: value }), run('\n', { header: value, align: value, list: value, indent: value, direction: value })]),
        run('c', { link: 'HTTPS://a/"><\n `\\' }), run({ image: 'https://a/" onerror="b' }, { alt: '">\n\n<b>](x)', width: '1" x="' }), run('\n'),
        ...row('d', { 'code-block': '"><b>\n' }),
      ],
    });
    const [link, source] = ['HTTPS://a/%22%3E%3C%0A%20%60%5C', 'https://a/%22%20onerror=%22b'];
    const safe = `<p>${'a\ufffc'.repeat(urls.length)}</p>\n${'<p>b</p>\n'.repeat(values.length)}<p><a href="${link}">c</a><img src="${source}" alt="ALT"></p>\n<pre><code>d\n</code></pre>\n`;
    assert.equal(bodyOf((await get(id, 'html')).text), safe.replace('ALT', '&quot;&gt;  &lt;b&gt;](x)'));
    assert.equal(parser.render((await get(id, 'markdown')).text).replace(/alt="[^"]*"/, 'alt="ALT"'), safe);
  });

  it('exports the plain types as text, whatever their line ends and control characters', async () => {
    for (const type of ['text', 'text-unicode', 'rich-text']) {
      const text = '# 😀 <b>\r\n\r\na\r# b\0\x1b\r\n';
      const id = await create({ type, text });
      assert.equal((await request('GET', id, '/export')).text, text);
      assert.equal((await get(id, 'markdown')).text, '\\# 😀 \\<b\\>\n\na\ufffd\\# b\ufffd\ufffd\n');
      assert.equal(bodyOf((await get(id, 'html')).text), '<p># 😀 &lt;b&gt;</p>\n<p><br></p>\n<p>a\ufffd# b\ufffd\ufffd</p>\n');
    }
    assert.equal((await get(await create({ data: [run('\ud83d\n\ude00\ud83d')] }), 'markdown')).text, '\ufffd\n\n\ufffd\ufffd\n');
    assert.equal((await get(await create({ text: '' }), 'markdown')).text, '');
    assert.equal((await get(await create({ text: `${'\n'.repeat(50_000)}a` }), 'markdown')).text, 'a\n');
  });

  it('exports a JSON document only as JSON, and refuses what it cannot do', async () => {
    const id = await create({ type: 'json0', data: { a: [1] } });
    assert.deepEqual((await request('GET', id, '/export')).json.data, { a: [1] });
    for (const format of ['text', 'markdown', 'html']) assert.equal((await get(id, format)).json.code, 'ERR_WRONG_TYPE');
    for (const format of ['pdf', '', 'json&v=x']) assert.equal((await get(id, format)).status, 400);
    const missing = await get('missing', 'html');
    assert.deepEqual([missing.status, missing.headers['content-disposition']], [404, undefined]);
  });

  it('exports a past version by number, time or name', async () => {
    const id = await create({ text: 'first\n' });
    await request('PUT', id, '/names/draft', {});
    await cluster.nodes[0].putText(id, 'second\n');
    for (const moment of ['&v=1', '&name=draft']) assert.equal((await get(id, 'markdown', moment)).text, 'first\n');
    assert.equal((await get(id, 'markdown', `&ts=${Date.now() + 60_000}`)).text, 'second\n');
    assert.match((await get(id, 'html', '&v=1')).text, new RegExp(`<title>${id}</title>`));
  });

  it('names the file after the title, safely, and sandboxes it', async () => {
    const id = await create({ text: 'a', title: '../é "x";\u202e</title>%' });
    const { headers, text } = await get(id, 'html');
    assert.equal(headers['content-disposition'], 'attachment; filename="_.__ _x_____title__.html"; filename*=UTF-8\'\'_._%C3%A9%20_x_%3B___title_%25.html');
    assert.match(headers['content-security-policy'], /^sandbox; default-src 'none'/);
    assert.deepEqual([headers['content-type'], headers['x-content-type-options']], ['text/html; charset=utf-8', 'nosniff']);
    assert.ok(text.includes('<title>../é &quot;x&quot;;\u202e&lt;/title&gt;%</title>'));
    const nameOf = async (title, format) => decodeURIComponent((await get(await create({ text: 'a', title }), format)).headers['content-disposition'].split("''")[1]);
    assert.equal(await nameOf('todo.TXT', 'text'), 'todo.TXT');
    assert.equal(await nameOf('😀'.repeat(80), 'markdown'), `${'😀'.repeat(50)}.md`);
  });
});
