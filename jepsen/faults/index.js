// Each fault has `inject({cluster, nodes, random})`, where `nodes` has the leader first. It returns
// `{detail, heal}`. `prepare(cluster)` runs before any node starts. Faults that `takesAMember` are
// never mixed with each other.
import { clockJump } from './clock.js';
import { delay } from './delay.js';
import { disconnect } from './disconnect.js';
import { bitFlip, failedSync, fullDisk, powerLoss } from './disks.js';
import { demotion, handover, replacement } from './membership.js';
import { bridge, loss, majority, oneWay, ring } from './packets.js';
import { kill, pause } from './processes.js';
import { staleLeader } from './stale-leader.js';

export const FAULTS = {
  'partition-majority': majority,
  'partition-bridge': bridge,
  'partition-ring': ring,
  'partition-one-way': oneWay,
  loss,
  delay,
  disconnect,
  kill,
  pause,
  'stale-leader': staleLeader,
  'clock-jump': clockJump,
  'replace-member': replacement,
  'demote-member': demotion,
  handover,
  'full-disk': fullDisk,
  'failed-sync': failedSync,
  'bit-flip': bitFlip,
  'power-loss': powerLoss,
};
