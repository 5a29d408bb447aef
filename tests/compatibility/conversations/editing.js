// Creating, editing and deleting, alone and in races, in every type.
import { forEach, JSON0, RICH_TEXT, share, SUBTYPES, TEXT, TEXT_UNICODE, TYPES } from '../types.js';

const CREATED = 'ERR_DOC_ALREADY_CREATED';
const DELETED = 'ERR_DOC_WAS_DELETED';

const ofEveryType = (kind, { type, content, insert, remove } = kind) => [
  {
    name: 'a life from create to create again',
    async script({ people, run }) {
      const [ada, bob] = await people('ada', 'bob');
      const [a, b] = [ada.doc(), bob.doc()];
      await run(b, 'subscribe');
      await run(a, 'create', content('hello 😀'), type);
      await run(a, 'submitOp', insert(5, ',\n\0"é'));
      await run(b, 'submitOp', remove(0, 'he'));
      await run(a, 'submitOp', []);
      await run(a, 'del');
      await run(b, 'create', undefined, type);
      await run(a, 'fetch');
      await run(a, 'del');
      await run(a, 'create', 'of another type', type === 'text' ? 'json0' : 'text');
    },
  },
  {
    name: 'creates race',
    errors: [CREATED],
    async script({ people, start, run }) {
      const [ada, bob] = await people('ada', 'bob');
      for (const load of [null, 'fetch', 'subscribe']) {
        const [a, b] = [ada.doc(`after ${load}`), bob.doc(`after ${load}`)];
        if (load) await run(b, load);
        start(a, 'create', content('first'), type);
        await run(b, 'create', content('second'), type);
      }
    },
  },
  ...['subscribe', 'fetch'].flatMap((load) => [
    {
      name: `deletes race with edits, deletes and creates, after ${load}`,
      errors: [CREATED, DELETED],
      async script(stage, { start, run } = stage) {
        const { bob, a, b } = await share(stage, kind, content('abc'), load);
        const recreate = async () => {
          await run(a, 'fetch');
          await run(a, 'create', content('abc'), type);
          await run(b, 'fetch');
        };
        start(a, 'del');
        await run(b, 'submitOp', insert(1, 'too late'));
        await recreate();
        start(a, 'submitOp', insert(1, 'in time'));
        await run(b, 'del');
        await recreate();
        start(a, 'del');
        await run(b, 'del');
        await recreate();
        start(a, 'del');
        start(a, 'create', content('new'), type);
        bob.wire.holdsIncoming = true;
        await stage.settle();
        bob.wire.holdsIncoming = false;
        await run(b, 'del');
      },
    },
  ]),
];

const racingEdits = (kind, { content, insert, remove } = kind) =>
  ['subscribe', 'fetch'].map((load) => ({
    name: `edits race, after ${load}`,
    async script(stage, { start, run } = stage) {
      const { a, b } = await share(stage, kind, content('abcdefgh'), load);
      const races = [
        [remove(6, 'gh'), remove(6, 'gh')],
        [remove(1, 'bcd'), remove(2, 'cde')],
        [insert(1, 'AAA'), insert(1, 'BBB')],
        [remove(0, 'a'), insert(1, '😀')],
      ];
      for (const [first, second] of races) {
        start(a, 'submitOp', first);
        await run(b, 'submitOp', second);
        if (load === 'fetch') await run(a, 'fetch');
      }
    },
  }));

/** Each pair is a race, from the same `data`. Both orders are tried. */
const races = (name, { type }, data, pairs) => ({
  name,
  async script({ people, start, settle }) {
    const [ada, bob] = await people('ada', 'bob');
    const cases = pairs.flatMap((pair) => [pair, pair.toReversed()]);
    const docs = cases.map((_, index) => [ada.doc(`race ${index}`), bob.doc(`race ${index}`)]);
    for (const [a] of docs) start(a, 'create', structuredClone(data), type);
    await settle();
    for (const doc of docs.flat()) start(doc, 'subscribe');
    await settle();
    docs.forEach((both, index) => both.forEach((doc, side) => start(doc, 'submitOp', structuredClone(cases[index][side]))));
    await settle();
    docs.forEach((_, index) => ada.askForSnapshot('fetchSnapshot', `race ${index}`, null));
  },
});

export default [
  ...forEach(TYPES, ofEveryType),
  ...forEach([...TYPES, ...SUBTYPES], racingEdits),
  races('rich-text: formats, embeds and halves of a character race', RICH_TEXT, [{ insert: 'a😀b', attributes: { bold: true } }, { insert: { image: 'x' } }], [
    [[{ retain: 4, attributes: { color: 'red' } }], [{ retain: 5, attributes: { color: 'blue', bold: null } }]],
    [[{ retain: 2 }, { insert: 'between' }], [{ retain: 1 }, { delete: 1 }]],
    [[{ retain: 4 }, { insert: { video: { size: [1, 2.5] } } }], [{ retain: 3 }, { delete: 2 }]],
    [[{ delete: 1 }, { insert: 'x' }], [{ insert: 'y' }, { retain: 99 }]],
  ]),
  races('text: replacements and halves of a character race', TEXT, 'a😀b', [
    [[{ d: 1 }, 'L'], ['E']],
    [[2, '\ude01\ud83d'], [1, { d: 1 }]],
    [[3, { d: 1 }], [4, 'end']],
  ]),
  races('text-unicode: deletes by length and by text race', TEXT_UNICODE, 'a😀👍b', [
    [[1, { d: '😀👍' }], [2, '🎉']],
    [[{ d: 'a😀' }], [1, { d: 2 }]],
  ]),
  races('json0: lists, objects and numbers race', JSON0, { list: ['a', { n: 1 }, 'c'], map: { k: 1 } }, [
    [[{ p: ['list', 0], lm: 2 }], [{ p: ['list', 0], lm: 1 }]],
    [[{ p: ['list', 1], lm: 0 }], [{ p: ['list', 1, 'n'], na: 0.1 }, { p: ['list', 1], li: null }]],
    [[{ p: ['list', 1], ld: { n: 1 } }], [{ p: ['list', 1, 'n'], na: 2 }]],
    [[{ p: ['list', 2], ld: 'c', li: 'A' }], [{ p: ['list', 2], ld: 'c', li: 'B' }]],
    [[{ p: ['map', 'new'], oi: 'A' }], [{ p: ['map', 'new'], oi: ['B'] }]],
    [[{ p: ['map'], od: { k: 1 } }], [{ p: ['map', 'k'], od: 1, oi: 2 }]],
    [[{ p: ['map', 'k'], na: -0.3 }], [{ p: ['map', 'k'], na: 1e21 }]],
  ]),
  {
    name: 'json0 is the default type, and holds any value',
    async script({ people, start, settle }) {
      const [ada, bob] = await people('ada', 'bob');
      const values = [null, false, 0, -1.5, 2 ** 53, 5e-324, '', '\ud83d', [], {}, { v: 1, type: null, error: 1 }, { b: 1, 2: [{}], a: null }];
      values.forEach((value, index) => start(ada.doc(`value ${index}`), 'create', value));
      await settle();
      values.forEach((_, index) => start(bob.doc(`value ${index}`), 'fetch'));
    },
  },
];
