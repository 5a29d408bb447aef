// Random edits for each type, made so that an op applied twice or never cannot hide.
//
// Every character but the newline is typed once only. So the final text must hold exactly those
// that were typed and that nobody deleted.
import assert from 'node:assert/strict';

import { at, textOf } from './client.js';

const FORMATS = [{ bold: true }, { bold: null }, { italic: true }, { color: 'red' }, { color: 'blue' }];
const FIRST_IDEOGRAPH = 0x4e00;
const LAST_SINGLE_UNIT = 0xd7ff;
const FIRST_EMOJI = 0x1f300;
const [FIRST_HIGH_HALF, FIRST_LOW_HALF, HALVES] = [0xd800, 0xdc00, 0x400];

/** With `splitsPairs`, each half of a surrogate pair counts as a character of its own. */
class Keyboard {
  #surviving = new Set();
  #ideographs = 0;
  #pairs = 0;

  constructor({ splitsPairs = false } = {}) {
    this.splitsPairs = splitsPairs;
  }

  #split(text) {
    return this.splitsPairs ? text.split('') : [...text];
  }

  #newCharacter(random) {
    const wantsPair = random.oneIn(4) || FIRST_IDEOGRAPH + this.#ideographs > LAST_SINGLE_UNIT;
    if (wantsPair && !this.splitsPairs) return String.fromCodePoint(FIRST_EMOJI + this.#pairs++);
    if (wantsPair && this.#pairs < HALVES) return String.fromCharCode(FIRST_HIGH_HALF + this.#pairs, FIRST_LOW_HALF + this.#pairs++);
    return String.fromCharCode(FIRST_IDEOGRAPH + this.#ideographs++);
  }

  randomOp(data, random) {
    const characters = this.#split(this.textOf(data));
    const start = random.between(0, characters.length);
    const before = characters.slice(0, start).join('');
    const selected = characters.slice(start, start + random.between(1, 3)).join('');
    if (selected && random.oneIn(4)) {
      for (const character of this.#split(selected)) this.#surviving.delete(character);
      return this.remove(before, selected, random);
    }
    if (selected && this.format && random.oneIn(8)) return this.format(before, selected, random);
    const typed = this.#newCharacter(random);
    for (const character of this.#split(typed)) this.#surviving.add(character);
    return this.insert(before, typed + (random.oneIn(10) ? '\n' : ''));
  }

  assertComplete(data) {
    assert.deepEqual(this.#split(this.textOf(data).replaceAll('\n', '')).sort(), [...this.#surviving].sort());
  }
}

export class RichTextKeyboard extends Keyboard {
  empty = { ops: [] };
  textOf = textOf;
  insert = (before, text) => ({ ops: at(before.length, { insert: text }) });
  remove = (before, { length }) => ({ ops: at(before.length, { delete: length }) });
  format = (before, { length }, random) => ({ ops: at(before.length, { retain: length, attributes: random.pick(FORMATS) }) });
}

/** An op of a plain text type. A skip of 0 would be refused. */
export const after = (count, ...components) => (count ? [count, ...components] : components);

class TextKeyboard extends Keyboard {
  empty = '';
  textOf = String;
  insert = (before, text) => after(before.length, text);
  remove = (before, { length }) => after(before.length, { d: length });
}

class UnicodeKeyboard extends TextKeyboard {
  insert = (before, text) => after([...before].length, text);
  remove = (before, text, random) => after([...before].length, { d: random.oneIn(2) ? text : [...text].length });
}

class Text0Keyboard extends TextKeyboard {
  insert = (before, text) => [{ p: before.length, i: text }];
  remove = (before, text) => [{ p: before.length, d: text }];
}

const CARD_FIELDS = {
  title: { Keys: Text0Keyboard, component: (p, [{ p: offset, i, d }]) => ({ p: [...p, offset], ...(i ? { si: i } : { sd: d }) }) },
  note: { Keys: Text0Keyboard, component: (p, o) => ({ p, t: 'text0', o }) },
  body: { Keys: RichTextKeyboard, component: (p, o) => ({ p, t: 'rich-text', o }) },
};

/** A list of cards that are added, moved, removed and typed in. Each op also counts itself. */
class Json0Keyboard {
  empty = { count: 0, cards: [], labels: {} };
  #opCount = 0;
  /** For each card that nobody has removed, a keyboard for each field. */
  #cards = new Map();

  #newCard() {
    const fields = Object.entries(CARD_FIELDS).map(([field, { Keys }]) => [field, new Keys({ splitsPairs: true })]);
    this.#cards.set(this.#opCount, Object.fromEntries(fields));
    return { id: this.#opCount, ...Object.fromEntries(fields.map(([field, { empty }]) => [field, structuredClone(empty)])) };
  }

  #randomComponent({ cards, labels }, random) {
    if (cards.length < 3 || random.oneIn(15)) return { p: ['cards', random.between(0, cards.length)], li: this.#newCard() };
    const index = random.below(cards.length);
    const card = cards[index];
    const keyboards = this.#cards.get(card.id);
    if (!keyboards || random.oneIn(20)) {
      this.#cards.delete(card.id);
      return { p: ['cards', index], ld: JSON.parse(JSON.stringify(card)) };
    }
    if (random.oneIn(4)) return { p: ['cards', index], lm: random.below(cards.length) };
    const label = random.pick(['a', '😀']);
    if (random.oneIn(8)) return { p: ['labels', label], ...(label in labels && { od: labels[label] }), oi: this.#opCount };
    const field = random.pick(Object.keys(CARD_FIELDS));
    return CARD_FIELDS[field].component(['cards', index, field], keyboards[field].randomOp(card[field], random));
  }

  randomOp(data, random) {
    this.#opCount++;
    return [this.#randomComponent(data, random), { p: ['count'], na: 1 }];
  }

  assertComplete({ count, cards }) {
    assert.equal(count, this.#opCount);
    assert.deepEqual(cards.map(({ id }) => id).sort(), [...this.#cards.keys()].sort());
    for (const card of cards) {
      for (const [field, keyboard] of Object.entries(this.#cards.get(card.id))) keyboard.assertComplete(card[field]);
    }
  }
}

/** Makes one for each type. */
export const KEYBOARDS = {
  'rich-text': () => new RichTextKeyboard({ splitsPairs: true }),
  text: () => new TextKeyboard({ splitsPairs: true }),
  'text-unicode': () => new UnicodeKeyboard(),
  json0: () => new Json0Keyboard(),
};
