// For tests of the checks on made-up histories.
import assert from 'node:assert/strict';

/** An operation that is `ok` unless `fields` say otherwise. */
export const op = (process, f, start, end, fields) => ({ process, f, key: 'k', type: 'ok', start, end, ...fields });

export const refused = (error, fields) => ({ type: 'fail', error, ...fields });

export function assertVerdict({ verdict, problems, doubts }, expected, reason) {
  const findings = (verdict === 'invalid' ? problems : doubts).join('\n');
  assert.equal(verdict, expected, findings);
  if (reason) assert.match(findings, reason);
}
