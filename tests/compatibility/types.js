// The same few edits in each type, so that a conversation is written once for all of them.
import { at, CLIENT_VERSIONS } from '../support/client.js';
import { after } from '../support/keyboards.js';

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
  insert: after,
  remove: (index, { length }) => after(index, { d: length }),
};

export const TYPES = [
  richText,
  text,
  { ...text, type: 'text-unicode', remove: (index, string) => after(index, { d: string }) },
  { ...inJson0('strings', String, (index, string, kind) => ({ p: ['body', index], [`s${kind}`]: string })), name: 'json0' },
].map((kind, index) => ({ name: kind.type, oldClient: CLIENT_VERSIONS[index], ...kind }));

export const SUBTYPES = [
  inJson0('text0', String, (index, string, kind) => ({ p: ['body'], t: 'text0', o: [{ p: index, [kind]: string }] })),
  inJson0('rich-text', richText.content, (index, string, kind) => {
    return { p: ['body'], t: 'rich-text', o: richText[kind === 'i' ? 'insert' : 'remove'](index, string) };
  }),
].map((kind, index) => ({ oldClient: CLIENT_VERSIONS[index], ...kind }));

export const [RICH_TEXT, TEXT, TEXT_UNICODE, JSON0] = TYPES;

/** The conversations that `write` gives for each of `kinds`. */
export const forEach = (kinds, write) =>
  kinds.flatMap((kind) => write(kind).map((conversation) => ({ ...conversation, kind, name: `${kind.name}: ${conversation.name}` })));

/** Ada creates a document that holds `data`, and Bob loads it, by `load`. */
export async function share({ people, start, run }, { type }, data, load = 'subscribe') {
  const [ada, bob] = await people('ada', 'bob');
  const [a, b] = [ada.doc(), bob.doc()];
  start(a, 'create', data, type);
  await run(a, load);
  await run(b, load);
  return { ada, bob, a, b };
}
