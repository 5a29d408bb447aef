/* sim: a cluster of real nodes in one thread, on a simulated clock, network, disk and store.
 *
 * Everything follows from the seed. Each line that is logged names it, and so does each failure:
 * SEED=N runs that seed alone, CASES=N runs N seeds, and SIM_LOG=1 shows what the nodes say.
 * At every step the cluster is checked against Raft's own promises; see invariants.c. */
#pragma once

#include <inttypes.h>

#include "node/node.h"
#include "sim/memory_disk.h"
#include "sim/memory_store.h"

#define SIM_MAX_ID 15
#define SIM_ELECTION_TIMEOUT_MS ((uint64_t)300)
#define SIM_TICK_MS (SIM_ELECTION_TIMEOUT_MS / 10)
#define SIM_EPOCH ((uint64_t)1700000000)

/* Where the log of a newly founded cluster ends. */
#define FOUNDING_INDEX 2
#define FOUNDING_TERM 1

/* Longer than a healthy cluster needs for anything, and short enough to show a stall. */
#define SIM_PATIENCE_MS ((uint64_t)10000)

/* Stops the process, like the nodes' own checks, so that it also works in a forked child. */
#define EXPECT(condition) \
    ((condition) ? (void)0 : fatal("%s:%d: expected %s", __FILE__, __LINE__, #condition))

/* The same, with the reason in words. */
#define EXPECT_OR(condition, ...) ((condition) ? (void)0 : fatal(__VA_ARGS__))

/* Steps until the condition holds, which has to be within `limit_ms`. */
#define SIM_WITHIN(sim, limit_ms, condition)                                                    \
    for (uint64_t deadline_ms_ = (sim)->now_ms + (limit_ms); !(condition); sim_step(sim))       \
    EXPECT_OR((sim)->now_ms < deadline_ms_, "%s:%d: waited in vain for %s", __FILE__, __LINE__, \
              #condition)

#define SIM_UNTIL(sim, condition) SIM_WITHIN(sim, SIM_PATIENCE_MS, condition)

/* A set of nodes. */
#define SIM_SET(id) (1U << (id))

struct sim_frame {
    uint64_t from, to, due_ms;
    enum frame_type type;
    uint64_t numbers[5]; /* its first fields, as far as they are numbers */
    struct buffer packed;
    struct sim_frame *prev, *next;
};

enum sim_verdict {
    SIM_DELIVER,
    SIM_DROP,
    SIM_HOLD /* and with it all that follows on its link */
};

/* One direction of a link. */
struct sim_wire {
    bool is_up;
    uint64_t blocked_since_ms; /* 0 unless it is blocked */
    struct sim_frame *frames;
    size_t queued_bytes;
};

struct sim_job {
    struct job *job;
    uint64_t due_ms;
    bool has_worked;
};

struct sim_node {
    struct sim *sim;
    uint64_t id;
    struct node *node; /* NULL while it is down */
    bool is_puppet;    /* it has links but no node, and the test speaks for it */

    uint64_t cluster_version;
    uint64_t paused_until_ms; /* the process stands still, but its clock does not */
    uint64_t max_job_ms;
    bool jobs_are_stuck;

    struct store *store;
    struct memory_disk disk;
    struct host host;
    uint64_t clock_offset_ms, next_tick_ms;
    VECTOR(struct sim_job) jobs;
    bool needs_turn;

    struct network network;
    struct members dialed;
    struct sim_frame *unfinished_frame;
    struct sim_wire wires[SIM_MAX_ID + 1]; /* by receiver */

    struct sim_call *calls;
    uint64_t seen_commit_index;
};

/* Runs along with the cluster. */
struct sim_companion {
    void (*step)(struct sim_companion *companion);
    void (*before_crash)(struct sim_companion *companion, struct sim_node *node);
};

struct sim_options {
    uint64_t seeds; /* how many to try; 0 for a few */
    size_t voters, standbys;
    size_t log_retention_bytes; /* 0 for more than any test writes */
    size_t cache_bytes;
    bool has_stalls; /* clocks now and then jump within a turn, as on a busy machine */
};

struct sim {
    struct sim_options options;
    uint64_t seed, now_ms;
    struct random random;
    struct sim_node nodes[SIM_MAX_ID + 1]; /* by id */
    struct {
        struct sim_node *items;
        size_t count;
    } machines; /* the nodes that exist, which have the ids from 1 on */
    struct sim_companion *companion;

    uint64_t max_delay_ms;
    /* Is asked about each frame that is due. */
    enum sim_verdict (*filter)(struct sim *sim, const struct sim_frame *frame);
    void *filter_context;
    uint64_t trace; /* sums up every frame that was delivered, and when */
    uint64_t delivered[FRAME_TYPES];

    VECTOR(uint64_t) leader_by_term, committed_term_by_index;
};

/* Runs the scenario on a newly founded cluster for each seed. No node is up yet. */
void sim_try_seeds(struct sim_options options, void (*scenario)(struct sim *sim));

struct sim *sim_open(uint64_t seed, struct sim_options options);
void sim_close(struct sim *sim);

/* Sets up the machine of a new member, with an empty store and a new log. */
struct sim_node *sim_add_machine(struct sim *sim, uint64_t id);

struct sim_address {
    char text[16];
};

struct sim_address sim_address(uint64_t id);

void sim_start(struct sim_node *node);

/* Starts all that are down, but for puppets. */
void sim_start_all(struct sim *sim);

/* Cuts the power. Each job under way is done, not done or, if it writes the log, torn. */
void sim_crash(struct sim_node *node);

/* One millisecond. */
void sim_step(struct sim *sim);
void sim_run(struct sim *sim, uint64_t duration_ms);

/* The ready leader of the highest term, or NULL. */
struct sim_node *sim_leader(struct sim *sim);
struct sim_node *sim_await_leader(struct sim *sim);

/* Starts all nodes, and returns the leader once all are ready and have reported to it. */
struct sim_node *sim_boot(struct sim *sim);

/* The first node that is up and is none of `excluded`. */
struct sim_node *sim_other(struct sim *sim, unsigned excluded);

/* Waits until all members that are up have merged the whole log, and compares their stores. */
void sim_expect_equal_replicas(struct sim *sim);

static inline struct node_status sim_status(const struct sim_node *node)
{
    return node_status(node->node);
}

/* logging.c */

void sim_logging_start(void);

/* Makes the lines that are logged next name the node, or with 0 the test. */
void sim_speak_as(const struct sim *sim, uint64_t id);

/* host.c */

void sim_host_init(struct sim_node *node);
void sim_host_run_jobs(struct sim_node *node);
void sim_host_lose_power(struct sim_node *node);

/* network.c */

/* Frames wait on a blocked wire, until a long silence resets its link. */
void sim_block(struct sim *sim, uint64_t from, uint64_t to);

/* Blocks all wires between the set and the rest. */
void sim_partition(struct sim *sim, unsigned side);
void sim_heal(struct sim *sim);

/* Loses the frames under way from some point on. The link comes back by itself. */
void sim_reset_link(struct sim *sim, uint64_t a, uint64_t b);

/* Hands the node a frame, as a link does. False if it is refused. */
bool sim_receive(struct sim_node *node, uint64_t from, struct bytes frame);

void sim_network_init(struct sim_node *node);
void sim_network_free(struct sim_node *node);
void sim_network_tend_links(struct sim *sim);
void sim_network_deliver(struct sim_node *to);

/* invariants.c */

void sim_check_invariants(struct sim_node *node);
