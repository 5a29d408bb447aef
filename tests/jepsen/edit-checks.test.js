import { test } from 'node:test';

import { checkConvergence } from '../../jepsen/checks/convergence.js';
import { checkExactlyOnce } from '../../jepsen/checks/exactly-once.js';
import { checkStreams } from '../../jepsen/checks/streams.js';
import { assertVerdict, op } from './made-up.js';

const copy = (holder, v, text) => ({ kind: 'copy', key: 'k', ...holder, v, text });
const edit = (f, value, type) => op('p', f, 0, 1, { value, type });

const EDITS = [
  edit('insert', 'acked', 'ok'),
  edit('delete', 'acked', 'fail'),
  edit('insert', 'refused', 'fail'),
  edit('insert', 'maybe', 'info'),
  edit('insert', 'deleted', 'ok'),
  edit('delete', 'deleted', 'ok'),
  edit('insert', 'maybe-deleted', 'ok'),
  edit('delete', 'maybe-deleted', 'info'),
];
const endingIn = (...texts) => checkExactlyOnce({ ops: EDITS, notes: texts.map((text, index) => copy({ node: `n${index}` }, 9, text)) });

test('edits of unknown outcome may be there or not', () => {
  assertVerdict(endingIn('acked;;', 'maybe;acked;maybe-deleted;;'), 'valid');
});

for (const [text, reason] of [
  [';', /acked was acknowledged, and is lost/],
  ['acked;acked;', /acked is there 2 times/],
  ['acked;maybe;maybe;', /maybe is there 2 times/],
  ['acked;refused;', /refused was refused/],
  ['acked;deleted;', /deleted was deleted/],
  ['acked;stray;', /nobody inserted/],
]) {
  test(`a node that ends with '${text}' breaks exactly-once`, () => assertVerdict(endingIn('acked;', text), 'invalid', reason));
}

test('edits that were never read back are unknown', () => assertVerdict(endingIn(), 'unknown', /not read/));

const [a, b, c] = ['a', 'b', 'c'].map((name, index) => ({ v: index + 1, op: name }));
const hearing = (...streams) => checkStreams({ notes: streams.map((messages) => ({ kind: 'stream', key: 'k', process: 'p', messages })) });

test('a stream may repeat an op, and skip to a snapshot', () => {
  assertVerdict(hearing([{ v: 1 }, a, b, a, c], [{ v: 1 }, { v: 3 }, c]), 'valid');
});

test('a stream may have no gap, and no op out of order', () => {
  assertVerdict(hearing([{ v: 1 }, a, c]), 'invalid', /heard version 3 when 2 was due/);
  assertVerdict(hearing([{ v: 1 }, b, a]), 'invalid', /heard version 2 when 1 was due/);
});

test('streams must agree on the op at each version', () => {
  assertVerdict(hearing([{ v: 1 }, a], [{ v: 1 }, { ...b, v: 1 }]), 'invalid', /version 1 is both a and b/);
  assertVerdict(hearing([{ v: 1 }, a, { ...a, v: 2 }]), 'invalid', /a is both version 1 and 2/);
});

test('streams without ops are unknown', () => assertVerdict(hearing([{ v: 1 }]), 'unknown'));

const besideTwoNodes = (...copies) => checkConvergence({ notes: [copy({ node: 'n1' }, 5, 'ab'), copy({ node: 'n2' }, 5, 'ab'), ...copies] });

test('copies converge, though a client may have left early', () => {
  assertVerdict(besideTwoNodes(copy({ client: 'x' }, 5, 'ab'), copy({ client: 'y' }, 4, 'a')), 'valid');
});

test('a copy that differs, a node that is behind and a client that is ahead have not converged', () => {
  assertVerdict(besideTwoNodes(copy({ client: 'x' }, 5, 'ba')), 'invalid', /x and n1 differ/);
  assertVerdict(besideTwoNodes(copy({ node: 'n3' }, 4, 'a')), 'invalid', /n3 is at version 4/);
  assertVerdict(besideTwoNodes(copy({ client: 'x' }, 6, 'abc')), 'invalid', /x is at version 6/);
});

test('convergence is unknown if no client could be compared', () => {
  assertVerdict(besideTwoNodes(copy({ client: 'y' }, 4, 'a')), 'unknown', /copies on clients/);
});
