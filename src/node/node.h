/* node: one member of a cluster, as front ends and the event loop see it. Loop thread only.
 *
 * The loop feeds it frames and ticks, and calls node_turn before it sleeps. Callbacks come only
 * from node_turn and node_tick, in log order, and only about what has committed. */
#pragma once

#include "base/shared.h"
#include "consensus/consensus.h"
#include "node/cargo.h"
#include "node/report.h"
#include "node/topics.h"
#include "state/decide.h"

/* How long a request waits for a quorum. */
#define NODE_PATIENCE_MS 4000

/* A write waits a second longer for each 4 MiB. */
static inline uint64_t node_patience_ms(size_t size_bytes)
{
    return NODE_PATIENCE_MS + size_bytes / (4 * MIB) * 1000;
}

extern const struct error node_no_quorum;

struct node_options {
    struct consensus_options consensus;
    struct decide_limits limits;
    size_t cache_bytes;
    uint64_t cluster_version; /* the newest that this program supports */
    /* Optional. Adds to a check of the replica those files that only its next start would read. */
    bool (*check_other_files)(void *context, struct error *error);
    void *context;
};

struct node *node_open(const struct node_options *options);

/* All requests must have ended or been cancelled, and no job may be under way. */
void node_close(struct node *node);

/* False if the frame is malformed; reset the link then. */
bool node_receive(struct node *node, uint64_t peer, struct bytes frame);
void node_link_up(struct node *node, uint64_t peer);
void node_tick(struct node *node);

/* Returns true if there is more to do at once. */
bool node_turn(struct node *node);

/* After ERR_NO_QUORUM the leader may refuse all later writes of that stream, so its owner must end
 * it. This one is for writes that depend on no earlier one, and never has to end. */
#define LASTING_STREAM 0

/* The caller owns this, sets the first two fields, and keeps it until it ends or is cancelled. */
struct node_write {
    void (*on_result)(struct node_write *write, const struct result *result);
    uint64_t stream; /* the writes of one stream are decided in order */

    uint64_t counter; /* 0 while it waits in a lane */
    uint64_t started_ms, deadline_ms;
    size_t size_bytes;
    struct packing *packing;       /* or NULL */
    struct shared *packed_request; /* once that is over */
    struct lane *lane;             /* or NULL */
    bool is_large, maybe_decided;
    bool is_doomed; /* the large write before it has expired */
    struct node_write *prev, *next;
};

/* Carries out the request exactly once, across elections. If that takes too long, the result is
 * ERR_NO_QUORUM or ERR_OUTCOME_UNKNOWN, and the caller must give up the stream's other writes. */
void node_write_start(struct node *node, struct node_write *write, const struct request *request);

/* The same, but a large request is packed by a chore, which holds the cargo meanwhile. Its `text`,
 * `sent_op` and `delta` must last as long as that. The cargo may be NULL. */
void node_write_start_from(struct node *node, struct node_write *write,
                           const struct request *request, struct cargo *cargo);

/* Refuses at once what the leader would refuse for lack of space, so that the refusal takes none.
 */
bool node_admits(const struct node *node, const struct request *request, struct error *error);

/* The write may still commit. */
void node_write_cancel(struct node *node, struct node_write *write);

/* While this is true, front ends stop reading requests. No one write makes it so. */
bool node_is_congested(const struct node *node);

/* Large writes that wait for this leave room for the small ones. */
bool node_has_room_for(const struct node *node, size_t size_bytes);

/* Takes up room for a large write that is being prepared, or with a negative size gives it back. */
void node_reserve_room(struct node *node, int64_t size_bytes);

/* Likewise the caller's. A linearizable read. */
struct node_read {
    /* Takes what it needs from a state that may not have committed yet. Can come more than once. */
    void (*look)(struct node_read *read, struct state *state);
    /* Without an error, the last look has committed, and subscribers have heard exactly that far.
     */
    void (*on_done)(struct node_read *read, const struct error *error);
    /* It asks no other node. A leader still waits until what it saw has committed, or it is
     * deposed. */
    bool is_stale;
    /* A look sets this to be called again in the next turn. Other reads pass it meanwhile. */
    bool must_wait;

    uint64_t ticket, index, deadline_ms;
    bool looked;
    struct node_read *prev, *next;
};

void node_read_start(struct node *node, struct node_read *read);
void node_read_cancel(struct node *node, struct node_read *read);

/* For a look. If the document's text is too large to load at once, the read must wait for it. */
bool node_read_awaits_text(struct node_read *read, struct state *state, struct bytes document_key);

/* An edit that the caller knows to have committed, or NULL if history no longer has it. Borrowed
 * until the next call to the node. */
struct edit *node_edit(struct node *node, struct bytes document_key, uint64_t version);

struct topics *node_topics(struct node *node);

/* Borrowed until the next turn. On a leader, it may not have committed yet. */
const struct state *node_state(const struct node *node);

/* The same, to load documents from. Only what is known to have committed may leave the node. */
struct state *node_documents(struct node *node);

/* Returns the store once it holds everything up to `index`, and meanwhile hurries that along. */
struct store *node_store_at(struct node *node, uint64_t index);

/* NULL for a member that cannot be reached. Borrowed until the next call to the node. */
const struct report *node_report(struct node *node, uint64_t id);

/* The process is about to stop: it hands over if it leads, and is not chosen to lead. */
void node_leave(struct node *node);
bool node_is_handing_over(struct node *node);

/* True once the removal of that member has committed. */
bool node_knows_as_removed(const struct node *node, uint64_t id);

#define WRITE_LATENCY_BOUNDS_MS                        \
    {                                                  \
        1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500 \
    }
#define WRITE_LATENCY_BUCKETS 12

/* Since the process started. */
struct node_counters {
    uint64_t writes_committed, writes_refused, writes_unknown, reads, terms_seen;
    uint64_t write_latencies[WRITE_LATENCY_BUCKETS], write_latency_sum_ms;
};

const struct node_counters *node_counters(const struct node *node);

struct node_status {
    uint64_t id, term, leader;
    enum role role;
    uint64_t last_index, commit_index, applied_index, merged_index;
    const struct members *members;
    bool ready; /* a leader is known, and this node has reached its term and needs no copy */
    bool disks_are_full;
    bool is_removed; /* another member has said so */
    bool cut_off;    /* not ready for NODE_PATIENCE_MS */
};

struct node_status node_status(const struct node *node);
uint64_t node_applied_index(const struct node *node); /* as in its status */
