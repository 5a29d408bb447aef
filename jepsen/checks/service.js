// Retried writes over HTTP, and share links.
import { conclude, groupBy, notesOf, succeeded } from './verdict.js';

function* faultsOfRetries(value, attempts, rows) {
  const answers = succeeded(attempts, 'append').map(({ result }) => result);
  if (rows.length > 1) yield `${value} is there ${rows.length} times`;
  if (answers.length && !rows.length) yield `${value} was acknowledged, and is lost`;
  if (rows.length && attempts.every(({ type }) => type === 'fail')) yield `${value} was only refused, and is there`;
  if (rows.length === 1 && answers.some(({ id, v }) => id !== rows[0].id || v !== answers[0].v)) yield `the answers about ${value} differ from each other, or from its row`;
}

export function checkRetries(history) {
  const attempts = groupBy(history.ops.filter(({ f }) => f === 'append'), ({ value }) => value);
  const [final] = notesOf(history, 'final-rows');
  const rows = groupBy(final?.rows ?? [], ({ value }) => value);
  const problems = [...new Set([...attempts.keys(), ...rows.keys()])].flatMap((value) => [...faultsOfRetries(value, attempts.get(value) ?? [], rows.get(value) ?? [])]);
  const seen = { 'final rows': rows.size, 'repeated answers': [...attempts.values()].filter((ops) => succeeded(ops, 'append').length > 1).length };
  return conclude({ problems: final ? problems : [], seen });
}

export function checkLinks({ ops }) {
  const revocations = groupBy(ops.filter(({ f, type }) => f === 'revoke' && type !== 'fail'), ({ link }) => link);
  const uses = ops.filter(({ f }) => f === 'use');
  const problems = uses.flatMap(({ link, type, error, start, end }) => {
    const ofLink = revocations.get(link) ?? [];
    if (type === 'ok' && succeeded(ofLink, 'revoke').some((revocation) => revocation.end < start)) return `${link} worked after it was revoked`;
    return ['ERR_UNAUTHORIZED', 'ERR_FORBIDDEN'].includes(error) && !ofLink.some((revocation) => revocation.start < end) ? `${link} was refused before it was revoked` : [];
  });
  return conclude({ problems, seen: { 'links that worked': succeeded(uses, 'use').length, 'links refused': uses.filter(({ error }) => error === 'ERR_UNAUTHORIZED').length } });
}
