/* reshuffler: an administrator who keeps changing the members and the leader, whatever the state of
 * the cluster. Requests may be refused or get lost. Removed nodes are left running. */
#pragma once

#include "sim/calls.h"

struct reshuffler {
    struct sim_actor actor;
    struct sim_call call;
    uint64_t gap_ms; /* the mean time between two requests */
    uint8_t invited; /* the member that is to join next, or 0 */
    bool has_stopped;
};

void reshuffler_start(struct reshuffler *reshuffler, struct sim *sim, uint64_t gap_ms);

/* It asks for nothing more, but still starts the machines of members that were admitted. */
void reshuffler_stop(struct reshuffler *reshuffler);

/* Waits until the members have settled. */
void reshuffler_finish(struct reshuffler *reshuffler);
