// No number of a segment, no Snowflake id and no UUID is given out twice.
import { byKey, conclude, succeeded } from './verdict.js';

export const ID_KINDS = ['snowflake', 'uuid4', 'uuid7'];

export function checkSegments({ ops }) {
  const reservations = succeeded(ops, 'add').filter(({ isSegment }) => isSegment);
  const problems = [];
  for (const [key, ofKey] of byKey(reservations)) {
    let highest = 0;
    for (const { by, result: { first, last } } of ofKey.sort((a, b) => a.result.first - b.result.first)) {
      if (last - first + 1 !== by) problems.push(`${key}: the segment from ${first} to ${last} should have ${by} numbers`);
      if (first <= highest) problems.push(`${key}: ${first} is in two segments`);
      highest = Math.max(highest, last);
    }
  }
  return conclude({ problems, seen: { segments: reservations.length } });
}

export function checkUniqueIds({ ops }) {
  const problems = [];
  const seen = Object.fromEntries(ID_KINDS.map((kind) => [`${kind} ids`, 0]));
  const takers = new Map();
  for (const { process, kind, count, result: { ids } } of succeeded(ops, 'take')) {
    seen[`${kind} ids`] += ids.length;
    if (ids.length !== count) problems.push(`${process} asked for ${count} ids, and got ${ids.length}`);
    for (const id of ids) {
      if (takers.has(id)) problems.push(`the ${kind} id ${id} went to ${takers.get(id)} and to ${process}`);
      takers.set(id, process);
    }
  }
  return conclude({ problems, seen });
}

/** A node that went back in time could repeat an id, even if none of those that were asked for did. */
export function checkIdsRise({ ops }) {
  const problems = [];
  const latest = new Map();
  let successions = 0;
  for (const { node, kind, result: { ids } } of succeeded(ops, 'take').filter((op) => op.node && op.kind !== 'uuid4')) {
    for (const id of ids) {
      const number = BigInt(kind === 'uuid7' ? `0x${id.replaceAll('-', '')}` : id);
      const before = latest.get(`${node} ${kind}`);
      if (before) successions++;
      if (before?.number >= number) problems.push(`${node} gave the ${kind} id ${id} after ${before.id}`);
      latest.set(`${node} ${kind}`, { id, number });
    }
  }
  return conclude({ problems, seen: { 'successive ids': successions } });
}
