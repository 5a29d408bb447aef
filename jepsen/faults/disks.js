// Disks that fill up, fail to sync, flip bits and lose power.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { Syncs, alter, segmentsOf } from '../../tests/support/disks.js';
import { callEach, lineUp, named, some } from './victims.js';

const failsSaying = (pattern) => (status, lastWords) => status === 1 && pattern.test(lastWords);

const SYNC_FAILED = failsSaying(/cannot .*Input\/output error/);
const FOUND_DAMAGE = failsSaying(/damaged|malformed/);
const MAX_FLIPS = 8;

export const fullDisk = {
  inject({ nodes, random }) {
    const victims = some(nodes, random);
    for (const { disk } of victims) disk.fill();
    return { detail: named(victims), heal: () => victims.forEach(({ disk }) => disk.free()) };
  },
};

const syncsOf = new Map();

export const failedSync = {
  async prepare(cluster) {
    for (const node of cluster.nodes) {
      syncsOf.set(node, await Syncs.of(cluster, { port: node.name, environment: node.environment }));
      node.libraries.push(node.environment.LD_PRELOAD);
    }
  },

  inject({ nodes, random }) {
    const victims = some(nodes, random);
    const file = random.pick(['segment', 'store.mdb', 'data']);
    const revocations = victims.map((node) => node.excuse(SYNC_FAILED));
    for (const node of victims) syncsOf.get(node).fail(file);
    return {
      detail: `${file === 'data' ? 'every file' : file} on ${named(victims)}`,
      heal: callEach([...victims.map((node) => () => syncsOf.get(node).mend()), ...revocations]),
    };
  },
};

/** Not the newest segment with records: damage to the last record is documented to pass for a torn write. */
function damageableFiles(node) {
  const hasContent = (path) => readFileSync(path).some(Boolean);
  const segments = segmentsOf(node).filter(hasContent).slice(0, -1);
  return [[join(node.directory, 'store.mdb')], [join(node.directory, 'log', 'vote')], segments].filter((paths) => paths.length);
}

/** Only in bytes that are not zero, since most others are padding. */
function flipBits(bytes, random) {
  const places = new Set();
  for (let flips = random.between(1, MAX_FLIPS); flips > 0; ) {
    const place = random.below(bytes.length);
    if (!bytes[place]) continue;
    places.add(place);
    flips--;
  }
  for (const place of places) bytes[place] ^= 1 << random.below(8);
}

export const bitFlip = {
  takesAMember: true,
  async inject({ cluster: { members }, nodes, random }) {
    const [node] = lineUp(nodes, random);
    const release = await node.takeDown();
    const path = random.pick(random.pick(damageableFiles(node)));
    alter(path, (bytes) => flipBits(bytes, random));
    const revoke = node.excuse(FOUND_DAMAGE);
    release();
    // Even if it runs on: damage that lay unnoticed would add up to a majority in time.
    return { detail: `${basename(path)} on ${node.name}`, heal: () => members.inBackground(members.replace(node, revoke)) };
  },
};

export const powerLoss = {
  async inject({ nodes }) {
    const releases = await Promise.all(nodes.map((node) => node.takeDown()));
    for (const { disk } of nodes) disk.cutPower();
    return { detail: 'all nodes', heal: callEach(releases) };
  },
};
