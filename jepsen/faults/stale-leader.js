// A leader that wakes from a pause behind a partition, and believes for a moment that it still leads.
import { setTimeout as sleep } from 'node:timers/promises';

// Long enough for the others to elect a leader, and to write.
const PAUSE_MS = [1500, 2500];

export const staleLeader = {
  async inject({ nodes: [leader, ...others], random }) {
    leader.signal('SIGSTOP');
    const heal = leader.host.drop('stale_leader', others.map(({ host }) => host));
    await sleep(random.between(...PAUSE_MS));
    leader.signal('SIGCONT');
    return { detail: leader.name, heal };
  },
};
