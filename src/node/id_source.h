/* id_source: hands out this node's share of Snowflake ids, from leases that it takes as it needs
 * them. It never reads its own wall clock: a lease tells the leader's. Loop thread only. */
#pragma once

#include "node/node.h"
#include "state/id_leases.h"

#define IDS_PER_ORDER_MAX 10000

/* A tick is a time and a sequence number, side by side. A run has the ticks from `first` on. */
struct id_run {
    uint64_t worker, first;
    size_t count;
};

static inline uint64_t snowflake_of(uint64_t worker, uint64_t tick)
{
    uint64_t time_ms = tick >> SNOWFLAKE_SEQUENCE_BITS;
    return (time_ms << SNOWFLAKE_WORKER_BITS | worker) << SNOWFLAKE_SEQUENCE_BITS |
           tick % (1 << SNOWFLAKE_SEQUENCE_BITS);
}

/* The caller owns this, sets `on_done` and `run.count`, and keeps it until it ends or is cancelled.
 */
struct id_order {
    void (*on_done)(struct id_order *order, const struct error *error);
    struct id_run run;
    struct id_order *prev, *next; /* `prev` is NULL unless it waits */
};

/* Starts as all zeros, but for the first two fields. */
struct id_source {
    struct node *node;
    struct host *host;

    uint64_t worker, next_tick, end_tick;
    uint64_t clock_offset_ms; /* from the monotonic clock to the time of ids; wraps */
    uint64_t paced_tick;      /* by the monotonic clock, when what it has given out is paid for */
    struct id_order *orders;
    struct node_write write;
    bool is_asking;
};

/* Orders end in the order that they came, and most before this returns. */
void id_order_start(struct id_source *source, struct id_order *order);
void id_order_cancel(struct id_source *source, struct id_order *order);

/* Goes on with those that wait. Returns true if it did anything. */
bool id_source_turn(struct id_source *source);

/* Cancels its request to the leader. */
void id_source_stop(struct id_source *source);
