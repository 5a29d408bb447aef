// The parts around the checks that need no cluster.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { checkRegisters } from '../../jepsen/checks/linearizable.js';
import { SHAPES } from '../../jepsen/faults/packets.js';
import { History, Refusal } from '../../jepsen/history.js';
import { parseOptions } from '../../jepsen/options.js';
import { renderReport } from '../../jepsen/report/page.js';
import { op } from './made-up.js';

test('only a refusal counts as fail; other errors and open operations are info', async () => {
  const history = new History('/dev/null');
  await history.perform({}, () => 1);
  await history.perform({}, () => Promise.reject(new Refusal({ code: 'ERR_ROW_LOCKED' })));
  await history.perform({}, () => Promise.reject(Object.assign(new Error(), { code: 'ECONNRESET' })));
  history.perform({}, () => new Promise(() => {}));
  assert.deepEqual(history.close().ops.map(({ type }) => type), ['ok', 'fail', 'info', 'info']);
});

test('partitions have their shapes', () => {
  const heard = (shape, count) => {
    const places = [...Array(count).keys()];
    return places.map((to) => places.filter((from) => from === to || !SHAPES[shape](to, from, count)).join('')).join(' ');
  };
  assert.equal(heard('majority', 3), '0 12 12');
  assert.equal(heard('majority', 5), '01 01 234 234 234');
  assert.equal(heard('bridge', 3), '02 12 012');
  assert.equal(heard('bridge', 5), '014 014 234 234 01234');
  assert.equal(heard('ring', 3), '02 01 12');
  assert.equal(heard('ring', 5), '014 012 123 234 034');
  assert.equal(heard('deaf', 3), '0 012 012');
  assert.equal(heard('mute', 3), '012 12 12');
});

test('wrong options are refused by name', () => {
  assert.throws(() => parseOptions(['--faults', 'kill,flood']), /--faults has no 'flood'/);
  assert.throws(() => parseOptions(['--workloads', '']), /--workloads has no ''/);
  assert.throws(() => parseOptions(['--nodes', '4']), /3 or 5/);
  assert.throws(() => parseOptions(['--time', '1m']), /--time must be a whole number/);
  assert.throws(() => parseOptions(['--bug', 'MOTH']), /--bug must be one of/);
});

test("the report and Porcupine's picture escape what users wrote", () => {
  const text = '"><img src=x>';
  const ops = [op('w', 'write', 0, 1, { key: text, value: text }), op('r', 'read', 2, 3, { key: text, result: '' })];
  const check = { name: 'register', ...checkRegisters({ ops }) };
  const notes = [{ kind: 'fault', name: 'kill', detail: text, start: 0, time: 1 }];
  const page = renderReport({ verdict: check.verdict, checks: [check], options: parseOptions(['--seed', text]) }, { ops, notes });
  assert.match(page, /<iframe .*srcdoc="/);
  assert.match(page, /&#60;img src=x&#62;/);
  assert.doesNotMatch(page, /<img/);
  assert.match(check.pictures[0].picture, /"StateDescription":"[^"]*\\u0026lt;img/);
});
