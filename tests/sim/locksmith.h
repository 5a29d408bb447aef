/* locksmith: a user who takes, waits for and frees named locks from any node, and never renews.
 * The witness checks what commits; this checks what the user is told. */
#pragma once

#include "sim/calls.h"
#include "sim/witness.h"

struct locksmith {
    struct sim_actor actor;
    struct witness *witness;
    uint64_t gap_ms;
    char name[SESSION_KEY_BYTES]; /* is its user, and the key of its sessions */
    struct arena scratch;

    struct sim_call call;
    uint64_t fences[4];            /* and tickets, that it was given */
    uint64_t highest_fence_before; /* when the call started */
};

void locksmith_start(struct locksmith *smith, struct witness *witness, unsigned number,
                     uint64_t gap_ms);

/* Waits for its call to end, and starts no other. */
void locksmith_finish(struct locksmith *smith);
