// Each workload has `start({cluster, generator, history, random})`, which spawns its processes and returns
// what makes its last observations once all is healed. Its `checks` see only its own history.
import { edits } from './edits.js';
import { fencing } from './fencing.js';
import { json0 } from './json0.js';
import { locks } from './locks.js';
import { past } from './past.js';
import { presence } from './presence.js';
import { queries } from './queries.js';
import { rareWrites, register } from './register.js';
import { service } from './service.js';
import { waiting } from './waiting.js';

export const WORKLOADS = { register, 'rare-writes': rareWrites, edits, locks, fencing, json0, waiting, history: past, presence, queries, service };
