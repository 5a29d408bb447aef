// Our JSON parser and writer against Node's.
import assert from 'node:assert/strict';
import test from 'node:test';

import { checkAnswers, strictUtf8 } from './oracle.js';
import { generateCases } from './random.js';

const STRING_PIECES = [
  ...['a', 'b', ' ', '[', '/', '\x7f', 'é', '한', '\u2028', '\ufeff', '\uffff', '😀', '\u{10ffff}', '__proto__'],
  ...String.raw`\" \\ \/ \b \f \n \r \t \u0000 \u001F \u0061 \ud83d \uDE00 \udbff \udfff \ud7ff`.split(' '),
];
const EDGE_NUMBERS = `-0 -0.0 1.0 1E2 0e999 1e-400 -1e-400 1e400 -1e400 5e-324 2.2250738585072014e-308
  1.7976931348623157e308 1.7976931348623159e308 999999999999999 9007199254740991 9007199254740992
  9007199254740993 -9007199254740993 9223372036854775808 -9223372036854775808 18446744073709551616
  1e21 1e23 0.1 0.30000000000000004 4294967296 -2147483649`.split(/\s+/);
const DAMAGE = [
  ...[...'{}[]",:\\+-.eE01u/\' \t\n\v\f\0\x1f\xa0\ufeff', 'null', 'NaN', '\\u12'].map((text) => Buffer.from(text)),
  ...['80', 'c080', 'c2', 'e09fbf', 'eda0bd', 'edb880', 'f08fbfbf', 'f09f98', 'f4908080', 'ff'].map((hex) => Buffer.from(hex, 'hex')),
  Buffer.alloc(0),
];

function randomNumber(random) {
  const digits = (most) => random.list(1, most, () => random.below(10)).join('');
  if (random.chance(20)) return random.pick(EDGE_NUMBERS);
  const whole = random.pick(['', '-']) + BigInt(digits(22));
  const fraction = random.chance(40) ? `.${digits(25)}` : '';
  return whole + fraction + (random.chance(40) ? random.pick(['e', 'E', 'e+', 'e-']) + digits(3) : '');
}

function randomText(random, depth) {
  const spaced = (text) => random.pick(['', '', ' ', '\r\n\t']) + text + random.pick(['', '', ' ']);
  const string = () => `"${random.list(0, 3, () => random.pick(STRING_PIECES)).join('')}"`;
  const child = () => randomText(random, depth - 1);
  const most = depth === 1 && random.chance(10) ? 80 : 4;
  const makers = [
    () => random.pick(['true', 'false', 'null']),
    () => randomNumber(random),
    string,
    () => `[${spaced(random.list(0, most, child).join())}]`,
    () => `{${spaced(random.list(0, most, () => `${spaced(string())}:${child()}`).join())}}`,
  ];
  return spaced(random.pick(depth ? makers : makers.slice(0, 3))());
}

function damaged(random, bytes) {
  const at = random.below(bytes.length + 1);
  const rest = bytes.subarray(random.chance(10) ? bytes.length : at + random.below(3));
  return Buffer.concat([bytes.subarray(0, at), random.pick(DAMAGE), rest]);
}

// From the text, since a duplicate key can hide a deep value from the parsed result.
function depthOf(text) {
  let depth = 0;
  let deepest = 0;
  for (const [token] of text.matchAll(/"(?:[^"\\]|\\.)*"|[[\]{}]/g)) {
    if (token === '[' || token === '{') deepest = Math.max(deepest, ++depth);
    if (token === ']' || token === '}') depth--;
  }
  return deepest;
}

function expectedAnswer({ hex, maxDepth }) {
  let text, parsed;
  try {
    text = strictUtf8.decode(Buffer.from(hex, 'hex'));
    parsed = JSON.parse(text);
  } catch {
    return { error: 'ERR_MESSAGE_BADLY_FORMED' };
  }
  if (depthOf(text) > maxDepth) return { error: 'ERR_LIMIT_EXCEEDED' };
  // Writing turns -0 into 0, and an overflow into null.
  const value = JSON.parse(JSON.stringify(parsed));
  return { value, stored: value };
}

const question = (text, maxDepth = 128) => ({ verb: 'parse', hex: Buffer.from(text).toString('hex'), maxDepth });

const compare = (questions) => checkAnswers(questions, (answer, asked) => assert.deepEqual(answer, expectedAnswer(asked)));

test('valid texts give the same values', () => {
  compare(generateCases('valid', 4000, (random) => question(randomText(random, 3))));
});

test('numbers read and write exactly', () => {
  compare(generateCases('numbers', 8000, (random) => question(randomNumber(random))));
});

test('damaged texts are accepted or refused alike', () => {
  compare(generateCases('damaged', 12000, (random) => question(damaged(random, Buffer.from(randomText(random, 2))))));
});

test('nesting is accepted up to the limit and no further', () => {
  const nested = (depth) => ['['.repeat(depth) + ']'.repeat(depth), `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`];
  const around = (limit) => [limit, limit + 1, 2000].flatMap(nested).map((text) => question(text, limit));
  compare([1, 32, 33, 128, 512].flatMap(around));
  compare(generateCases('depth', 1000, (random) => question(randomText(random, 4), random.below(4))));
});
