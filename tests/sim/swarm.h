/* swarm: one whole run of the simulator, for which the seed draws the cluster, its settings, the
 * clients and the faults.
 *
 * Each run leaves many kinds of fault and load out, since a bug that one kind brings on is often
 * hidden by another. A violation stops the process. */
#pragma once

#include "sim/tally.h"

struct swarm_outcome {
    uint64_t simulated_ms;
    uint64_t trace; /* equal in two runs only if they went alike */
    uint64_t tally[TALLY_KINDS];
};

struct swarm_outcome swarm_run(uint64_t seed);

/* Adds up all but the trace, which it mixes in regardless of order. */
void swarm_add_outcome(struct swarm_outcome *total, const struct swarm_outcome *outcome);
