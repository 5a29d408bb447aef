/* nemesis: brings random faults upon a simulated cluster, and now and then repairs them. */
#pragma once

#include "sim/workload.h"

enum fault {
    FAULT_CRASH,
    FAULT_RESTART,
    FAULT_BLACKOUT,
    FAULT_CRASH_AT_STEP,
    FAULT_SHUTDOWN,
    FAULT_MINORITY,
    FAULT_SPLIT,
    FAULT_ONE_WAY,
    FAULT_RESET,
    FAULT_SLOW_NETWORK,
    FAULT_STRAY_FRAMES,
    FAULT_PAUSE,
    FAULT_CLOCK_JUMP,
    FAULT_SLOW_DISK,
    FAULT_FULL_DISK,
    FAULT_KINDS
};

struct fault_mix {
    uint64_t gap_ms; /* the mean time between two faults or repairs */
    uint64_t weights[FAULT_KINDS];
    unsigned repair_percent;
    bool members_are_fixed; /* only then is it known which nodes are a minority */
};

struct nemesis {
    struct sim_actor actor;
    struct workload *workload;
    struct fault_mix mix;
    bool is_about_to_strike;
    struct sim_actor supervisor; /* restarts some nodes soon after their crash */
    struct sim_node *leaver;     /* is shutting down */
};

const char *fault_name(enum fault fault);

/* Some fault must have a weight. */
void nemesis_start(struct nemesis *nemesis, struct sim *sim, struct workload *workload,
                   struct fault_mix mix);

/* Ends all faults, and starts all nodes. */
void nemesis_finish(struct nemesis *nemesis);
