/* run: one command, script or transaction, carried out at one instant. */
#pragma once

#include "state/redis/bounds.h"
#include "state/redis/commands.h"
#include "state/redis/overlay.h"

struct run {
    struct state *state;
    struct overlay overlay;
    uint64_t clock_ms, wall_clock_ms;
    bool used_clock; /* so the time must be logged with its changes */
    bool is_only_reading, disks_are_full;
    uint64_t script_ns;            /* that is left; 0 once that has stopped a script */
    VECTOR(struct bytes) messages; /* to announce, in the overlay's arena */
};

/* Replies as the call would, unless the run has passed a limit. */
void run_call(struct call *call);

/* False once it has. Loops that reply with values ask this. */
bool run_check_reply(struct run *run, struct reply reply);

/* Gives the run up if the name is too long. */
bool run_check_name(struct run *run, struct bytes name);
