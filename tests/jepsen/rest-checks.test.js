// The checks of presence and of live queries, which look at clients that have come to rest.
import { test } from 'node:test';

import { checkOnlyWhatWasSet, checkViews } from '../../jepsen/checks/presence.js';
import { checkLiveQueries } from '../../jepsen/checks/queries.js';
import { assertVerdict } from './made-up.js';

const [OLD, LAST] = [{ serial: 1, anchor: 'A' }, { serial: 2, anchor: 'B' }];
const set = (process, value) => ({ kind: 'set', process, channel: 'cursors', value });
const PAST = [set('a', OLD), set('a', LAST), set('cleared', OLD), set('cleared', null), set('dead', OLD), { kind: 'death', process: 'dead' }];

test('only what that client has set may be shown', () => {
  const shown = (id, value) => checkOnlyWhatWasSet({ notes: [...PAST, { kind: 'shown', process: 'b', channel: 'cursors', id, value }] });
  assertVerdict(shown('a', OLD), 'valid');
  assertVerdict(shown('dead', LAST), 'invalid', /never set/);
  assertVerdict(shown('a', { ...OLD, anchor: 'B' }), 'invalid', /never set/);
});

const seeing = (cursors) => checkViews({ notes: [...PAST, { kind: 'views', time: 0, waitedMs: 0, views: { b: { cursors } } }] });
const cursor = (value, fields) => ({ ...value, selected: value.anchor, ...fields });

test('at rest, a live client is seen with its last cursor, on its text', () => {
  assertVerdict(seeing({ a: cursor(LAST) }), 'valid');
  assertVerdict(seeing({}), 'invalid', /b sees a's cursors as nothing/);
  assertVerdict(seeing({ a: cursor(OLD) }), 'invalid', /"serial":1/);
  assertVerdict(seeing({ a: cursor(LAST, { selected: ']' }) }), 'invalid', /"selected":"]"/);
});

test('at rest, a presence that has ended is gone', () => {
  assertVerdict(seeing({ a: cursor(LAST), dead: cursor(OLD) }), 'invalid', /who is dead/);
  assertVerdict(seeing({ a: cursor(LAST), cleared: cursor(OLD) }), 'invalid', /not nothing/);
});

test('the restart of a majority excuses only what has ended', () => {
  assertVerdict(seeing({ a: cursor(LAST), dead: cursor(OLD, { predatesOutage: true }) }), 'valid');
  assertVerdict(seeing({ a: cursor(OLD, { predatesOutage: true }) }), 'invalid', /"serial":1/);
});

const cards = [1, 7, 4, 7, 3].map((score, index) => ({ id: `card${index}`, v: 2, score }));
const listing = (best, poor = 3) => checkLiveQueries({ notes: [{ kind: 'results', time: 0, waitedMs: 0, cards, results: { w: { best, poor } } }] });

test('at rest, a live query has the right documents, order, versions and count', () => {
  const best = [cards[1], cards[3], cards[2]];
  assertVerdict(listing(best), 'valid');
  for (const wrong of [best.slice(1), best.toReversed(), best.with(0, { ...best[0], v: 1 }), undefined]) assertVerdict(listing(wrong), 'invalid', /for 'best'/);
  assertVerdict(listing(best, 2), 'invalid', /has 2 for 'poor', not 3/);
});
