/* nemesis: brings random faults upon a simulated cluster that is under a workload. */
#pragma once

#include "sim/workload.h"

/* Starts all nodes and a workload, lets faults come and go for `duration_ms`, repairs everything,
 * and finishes the workload. `meanwhile` is optional, and is called again and again. */
struct workload_counts nemesis_run(struct sim *sim, uint64_t duration_ms,
                                   void (*meanwhile)(struct sim *sim));

/* Small enough that logs are compacted and stores are copied all the time. */
static inline struct sim_options nemesis_options(size_t voters)
{
    return (struct sim_options){.voters = voters, .log_retention_bytes = KIB, .has_stalls = true};
}
