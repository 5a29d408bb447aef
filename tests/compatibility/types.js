// The same few edits in each type, so that a conversation is written once for all of them.
import { at } from '../support/client.js';

const skip = (index, component) => (index ? [index, component] : [component]);

const inJson0 = (name, wrap, component) => ({
  name: `json0 with ${name}`,
  type: 'json0',
  content: (text) => ({ body: wrap(text) }),
  insert: (index, text) => [component(index, text, 'i')],
  remove: (index, text) => [component(index, text, 'd')],
});

const richText = {
  type: 'rich-text',
  content: (text) => ({ ops: text ? [{ insert: text }] : [] }),
  insert: (index, text) => ({ ops: at(index, { insert: text }) }),
  remove: (index, text) => ({ ops: at(index, { delete: text.length }) }),
};

const text = {
  type: 'text',
  content: (string) => string,
  insert: skip,
  remove: (index, { length }) => skip(index, { d: length }),
};

export const TYPES = [
  richText,
  text,
  { ...text, type: 'text-unicode', remove: (index, string) => skip(index, { d: string }) },
  { ...inJson0('strings', String, (index, string, kind) => ({ p: ['body', index], [`s${kind}`]: string })), name: 'json0' },
].map((each) => ({ name: each.type, ...each }));

export const SUBTYPES = [
  inJson0('text0', String, (index, string, kind) => ({ p: ['body'], t: 'text0', o: [{ p: index, [kind]: string }] })),
  inJson0('rich-text', richText.content, (index, string, kind) => {
    return { p: ['body'], t: 'rich-text', o: richText[kind === 'i' ? 'insert' : 'remove'](index, string) };
  }),
];

export const [RICH_TEXT, TEXT, TEXT_UNICODE, JSON0] = TYPES;

/** Ada creates a document that holds `data`, and Bob loads it, by `load`. */
export async function share({ people, start, run }, { type }, data, load = 'subscribe') {
  const [ada, bob] = await people('ada', 'bob');
  const [a, b] = [ada.doc(), bob.doc()];
  start(a, 'create', data, type);
  await run(a, load);
  await run(b, load);
  return { ada, bob, a, b };
}
