// Each workload has `start({cluster, generator, history, random})`, which spawns its processes and returns
// what makes its last observations once all is healed. Its `checks` see only its own history.
// `essentials` may name the operations that have to keep succeeding for a run to count.
// `prepare(cluster)` runs before any node starts, and `finishesAlone` is for last observations that disturb the cluster.
import { coordinated } from './coordinated.js';
import { edits } from './edits.js';
import { feed } from './feed.js';
import { fencing } from './fencing.js';
import { ids } from './ids.js';
import { json0 } from './json0.js';
import { locks } from './locks.js';
import { namedLocks } from './named-locks.js';
import { past } from './past.js';
import { presence } from './presence.js';
import { queries } from './queries.js';
import { redis } from './redis.js';
import { rareWrites, register } from './register.js';
import { service } from './service.js';
import { transfers } from './transfers.js';
import { waiting } from './waiting.js';
import { zookeeper } from './zookeeper.js';

export const WORKLOADS = {
  register, 'rare-writes': rareWrites, edits, locks, fencing, json0, waiting, history: past, presence, queries, service,
  'named-locks': namedLocks, redis, zookeeper, ids, transfers, coordinated, feed,
};
