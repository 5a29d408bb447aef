// Presence shows only what its clients have set, and at rest exactly that.
import { isDeepStrictEqual } from 'node:util';

import { conclude, notesOf } from './verdict.js';

export function checkOnlyWhatWasSet({ notes }) {
  const nameOf = (id, channel, { serial, anchor }) => `${id}'s ${channel} ${serial} at ${anchor}`;
  const said = new Set();
  const problems = [];
  for (const { kind, process, channel, id, value } of notes) {
    if (kind === 'set' && value) said.add(nameOf(process, channel, value));
    if (kind === 'shown' && !said.has(nameOf(id, channel, value))) problems.push(`${process} was shown ${nameOf(id, channel, value)}, which was never set`);
  }
  return conclude({ problems, seen: { 'values shown': notesOf({ notes }, 'shown').length } });
}

/** Both are by live client and then by channel. `views` is then by the client that is seen. */
export function viewFaults(views, values) {
  return Object.entries(views).flatMap(([viewer, view]) => Object.entries(view).flatMap(([channel, shown]) => {
    const ids = [...new Set([...Object.keys(values), ...Object.keys(shown)])].filter((id) => id !== viewer);
    return ids.flatMap((id) => {
      const value = values[id]?.[channel] ?? undefined;
      const expected = value && channel === 'cursors' ? { ...value, selected: value.anchor } : value;
      // The stock client keeps what it has until told, and only the nodes' memory holds what to tell it.
      const { predatesOutage, ...rest } = shown[id] ?? {};
      if ((predatesOutage && !expected) || isDeepStrictEqual(shown[id] && rest, expected)) return [];
      return `${viewer} sees ${id}'s ${channel} as ${JSON.stringify(shown[id]) ?? 'nothing'}, ${values[id] ? `not ${JSON.stringify(expected) ?? 'nothing'}` : 'who is dead'}`;
    });
  }));
}

/** Soon after a healing, each client sees the last values of the live ones, with cursors on their text. */
export function checkViews({ notes }) {
  const values = {};
  const problems = [];
  const seen = { 'values at rest': 0, deaths: 0 };
  for (const { kind, time, process, channel, value, views, waitedMs } of notes) {
    if (kind === 'set') (values[process] ??= {})[channel] = value;
    if (kind === 'death') seen.deaths += delete values[process];
    if (kind !== 'views') continue;
    seen['values at rest'] += Object.values(views).flatMap(Object.values).flatMap(Object.keys).length;
    problems.push(...viewFaults(views, values).map((fault) => `at ${Math.round(time / 1000)} s, after ${waitedMs} ms of rest, ${fault}`));
  }
  return conclude({ problems, seen });
}
