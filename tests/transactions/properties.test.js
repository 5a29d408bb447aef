// Random ops of every type, with the npm packages as the judge.
import assert from 'node:assert/strict';
import { it } from 'node:test';

import { generateCases } from '../differential/random.js';
import { json0 } from '../differential/types/json0.js';
import { text, textUnicode } from '../differential/types/plain-text.js';
import { clone } from '../differential/types/reference.js';
import { richText } from '../differential/types/rich-text.js';
import { describeWithCluster } from '../support/cluster.js';
import { Teller, c, pathOf } from './support.js';

const CASES = 80;
const AT_ONCE = 20;

// Rows and members, so that most ops leave others something to edit.
const FILLERS = {
  json0: (data) => [{ a: data ?? null }, { b: [1, 'two', { n: 3 }] }, 'text', 4],
  'rich-text': (data) => ({ ops: [{ insert: 'a\nb\nc\nd\n' }, ...(data?.ops ?? data ?? []), { insert: 'e\nf\ng\nh' }] }),
};
const withRoom = (type, data) => FILLERS[type.name]?.(data) ?? `a\nb\nc\nd\n${data ?? ''}e\nf\ng\nh`;

// A format of null is none, and no op can bring one back.
const plain = (data) => JSON.parse(JSON.stringify(data, (key, value) => {
  const formats = key === 'attributes' && Object.entries(value).filter(([, format]) => format !== null);
  return formats ? (formats.length ? Object.fromEntries(formats) : undefined) : value;
}));

// Subtracting undoes adding only while floating point is exact.
const rounds = (data, op) => /"na"/.test(JSON.stringify(op)) && /\d\.\d|\de[+-]|\d{15}/.test(JSON.stringify([data, op]));

describeWithCluster('random transactions', { size: 1 }, (cluster) => {
  const teller = () => new Teller(cluster.nodes[0]);
  const tryOp = async (d, op) => (await teller().send('POST', pathOf(d, '/ops'), { op })).status === 200;
  const committedOps = async (d, from) => (await teller().must('GET', pathOf(d, `/ops?from=${from}`))).ops.map(({ op }) => op);

  /** `check` returns whether its case was one that counts. */
  async function forCases(purpose, type, check) {
    const cases = generateCases(`${purpose} ${type.name}`, CASES, (random) => {
      const data = type.create(withRoom(type, type.randomData(random, false)));
      return { data, ops: Array.from({ length: 6 }, () => type.randomOp(random, clone(data), false)) };
    });
    let counted = 0;
    for (let i = 0; i < cases.length; i += AT_ONCE) {
      await Promise.all(cases.slice(i, i + AT_ONCE).map(async (each) => {
        const counts = await check(await teller().create(type.name, each.data), each).catch((error) => assert.fail(`${JSON.stringify(each)}\n${error.message}`));
        counted += counts;
      }));
    }
    assert.ok(counted > cases.length / 4, `only ${counted} cases counted`);
  }

  for (const type of [richText, text, textUnicode, json0]) {
    it(`reverts any ${type.name} op`, () => forCases('revert', type, async (d, { data, ops: [op] }) => {
      if (rounds(data, op) || !await tryOp(d, op)) return false;
      await teller().must('POST', pathOf(d, '/revert'), { v: 1 });
      type.assertRestored(plain(await teller().data(d)), plain(data));
      return true;
    }));

    it(`commits a prepared ${type.name} op after whatever others were allowed to do`, () => forCases('prepare', type, async (d, { data, ops: [op, ...others] }) => {
      if ((await teller().send('POST', `/v1/transactions/${d}/prepare`, { do: [{ c, d, op }] })).status !== 200) return false;
      const before = await teller().must('GET', pathOf(d, '/locks'));
      for (const other of others) await teller().send('POST', pathOf(d, '/ops'), { op: other, v: 1 });
      const [between, { locks }] = [await teller().data(d), await teller().must('GET', pathOf(d, '/locks'))];
      const [{ v }] = (await teller().say(d, 'commit')).results;
      const [committed] = await committedOps(d, v - 1);
      type.assertRestored(plain(await teller().data(d)), plain(type.apply(clone(between), committed)));
      // What it did to the places that it had locked is what it would have done at once.
      if (type === json0) {
        const at = (document, path) => path.reduce((inner, step) => inner?.[step], document);
        const [then, now] = [type.apply(clone(data), op), await teller().data(d)].map(plain);
        before.locks.forEach(({ path }, i) => assert.deepEqual(at(now, locks[i].path), at(then, path)));
      } else {
        const places = (delta, runs) => {
          let position = 0;
          return (delta.ops ?? delta).flatMap((part) => {
            const start = position;
            position += typeof part === 'number' ? part : part.retain ?? part.delete ?? (typeof part.d === 'string' ? [...part.d].length : part.d) ?? 0;
            const run = runs.findLastIndex(({ index }) => index <= start);
            return typeof part === 'number' || (part.retain && !part.attributes) ? [] : [[run, start - runs[run].index, part]];
          });
        };
        const twin = await teller().create(type.name, data);
        assert.ok(await tryOp(twin, op));
        assert.deepEqual(places(committed, locks), places((await committedOps(twin, 1))[0], before.locks));
      }
      return v > 2 && locks.length > 0;
    }));
  }
});
