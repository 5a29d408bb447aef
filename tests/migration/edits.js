// Random documents and ops of each type, as an application would make them.
import json0 from 'ot-json0';
import text from 'ot-text';
import textUnicode from 'ot-text-unicode';
import richText from 'rich-text';

import { at, mergedRuns, textOf } from '../support/client.js';

const WORDS = ['a', 'row ', '\n', 'é', '日本', '"{[', '\\', '}'];

function textOp(random, length, words) {
  const index = random.below(length + 1);
  const change = index < length && random.oneIn(3) ? { d: 1 } : random.pick(words);
  return index ? [index, change] : [change];
}

function richTextOp(random, data) {
  const { length } = textOf(data);
  const index = random.below(length + 1);
  const inserts = [{ insert: random.pick(WORDS) }, { insert: 'b', attributes: { size: 1.5 } }, { insert: { image: 'a.png' } }];
  const changes = [{ delete: 1 }, { retain: 1, attributes: { bold: random.pick([true, null]) } }];
  return at(index, random.pick(index < length ? [...inserts, ...changes] : inserts));
}

function jsonOp(random, data) {
  const list = Array.isArray(data) ? data : data.list;
  const index = random.below(list.length + 1);
  const p = list === data ? [index] : ['list', index];
  if (list === data || random.oneIn(2)) {
    const li = random.pick([null, -7, 2 ** 40, 0.1, 1e21, '😀', { z: [], a: {} }]);
    return [index < list.length && random.oneIn(3) ? { p, ld: list[index] } : { p, li }];
  }
  return [random.pick([{ p: ['count'], na: 3 }, { p: ['title', random.below(data.title.length + 1)], si: random.pick(WORDS) }])];
}

/** An object is spread into its MongoDB record and a list is not, so json0 comes twice. */
export const KINDS = {
  rich: { type: richText.type, initial: () => [{ insert: 'Title\n' }], op: richTextOp },
  text: { type: text.type, initial: () => 'plain', op: (random, data) => textOp(random, data.length, WORDS) },
  unicode: { type: textUnicode.type, initial: () => '😀', op: (random, data) => textOp(random, [...data].length, [...WORDS, '🎉']) },
  object: { type: json0.type, initial: () => ({ title: 'x', list: [], count: 0 }), op: jsonOp },
  list: { type: json0.type, initial: () => [1], op: jsonOp },
};

/** What two servers must agree on. */
export function essence({ v, type, data }) {
  const uri = type?.uri ?? type;
  return { v, type: uri, data: uri === richText.type.uri ? mergedRuns(data) : uri && data };
}

function ask(client, method, ...args) {
  return new Promise((resolve, reject) => {
    client.connection[method](...args, (error, snapshot) => (error ? reject(error) : resolve(essence(snapshot))));
  });
}

export const atVersion = (client, collection, id, version) => ask(client, 'fetchSnapshot', collection, id, version);
export const atTime = (client, collection, id, timeMs) => ask(client, 'fetchSnapshotByTimestamp', collection, id, timeMs);
