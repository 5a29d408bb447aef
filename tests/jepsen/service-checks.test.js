import { test } from 'node:test';

import { checkLinks, checkRetries } from '../../jepsen/checks/service.js';
import { assertVerdict, op, refused } from './made-up.js';

const ROW = { id: '7', value: 'a' };
const append = (fields) => op('p', 'append', 0, 1, { value: 'a', result: { id: '7', v: 2 }, ...fields });
const ending = (ops, rows) => checkRetries({ ops, notes: [{ kind: 'final-rows', rows }] });

test('a retried write is there once, as each answer said', () => {
  assertVerdict(ending([append(), append({ type: 'info' }), append()], [ROW]), 'valid');
  assertVerdict(ending([append(), append()], [ROW, { ...ROW, id: '8' }]), 'invalid', /2 times/);
  assertVerdict(ending([append()], []), 'invalid', /lost/);
  assertVerdict(ending([append(refused('ERR_NO_QUORUM'))], [ROW]), 'invalid', /only refused/);
  assertVerdict(ending([append(), append({ result: { id: '7', v: 3 } })], [ROW]), 'invalid', /differ/);
});

test('a link works from its making to its revocation', () => {
  const [use, revoke] = ['use', 'revoke'].map((f) => (start, fields) => op('p', f, start, start + 1, { link: 'l', ...fields }));
  const unknown = refused('ERR_UNAUTHORIZED');
  assertVerdict(checkLinks({ ops: [use(0), revoke(2), use(4, unknown)] }), 'valid');
  assertVerdict(checkLinks({ ops: [revoke(0, { type: 'info' }), use(2), use(4, unknown)] }), 'valid');
  assertVerdict(checkLinks({ ops: [revoke(2), use(4)] }), 'invalid', /after it was revoked/);
  assertVerdict(checkLinks({ ops: [use(0, unknown), revoke(2)] }), 'invalid', /before it was revoked/);
});
