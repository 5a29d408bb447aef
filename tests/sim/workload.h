/* workload: clients that type, read and listen on all nodes at once, and check what they learn.
 *
 * Each write inserts a number of its own. Whatever an ack, a read or a broadcast says about a
 * version must agree with all else, and no call may see less than was known when it started. */
#pragma once

#include "sim/calls.h"

struct workload_counts {
    uint64_t acknowledged, refused, unknown, reads, gaps;
};

/* Creates its documents, for which the cluster must be up. */
struct workload *workload_start(struct sim *sim);

/* Sets the mean time between two calls. */
void workload_set_pace(struct workload *workload, uint64_t gap_ms);

/* Starts a few calls at once. */
void workload_burst(struct workload *workload);

/* Starts a read there, if a client is free. */
void workload_read_on(struct workload *workload, struct sim_node *node);

/* From now on, no call that starts on these nodes may succeed. 0 lifts that, for all calls. */
void workload_set_minority(struct workload *workload, unsigned minority);

struct workload_counts workload_counts(const struct workload *workload);

/* No more calls start. */
void workload_stop(struct workload *workload);

/* On a cluster that has a quorum again: lets all calls end, and checks that the replicas are equal
 * and hold each acknowledged write once and no refused one. Frees the workload. */
struct workload_counts workload_finish(struct workload *workload);
