// Each workload has `start({cluster, generator, history})`, which spawns its processes and returns
// what makes its last observations once all is healed. Its `checks` see only its own history.
import { edits } from './edits.js';
import { fencing } from './fencing.js';
import { locks } from './locks.js';
import { rareWrites, register } from './register.js';

export const WORKLOADS = { register, 'rare-writes': rareWrites, edits, locks, fencing };
