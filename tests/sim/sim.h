/* sim: a cluster of real nodes in one thread, on a simulated clock, network, disk and store.
 *
 * Everything follows from the seed. Each line that is logged names it, and so does each failure:
 * SEED=N runs that seed alone, CASES=N runs N seeds, and SIM_LOG=1 shows what the nodes say.
 * The clock jumps from one event to the next. At every step the cluster is checked against Raft's
 * own promises; see invariants.c. */
#pragma once

#include <inttypes.h>

#include "base/chore.h"
#include "consensus/vote.h"
#include "node/node.h"
#include "sim/memory_disk.h"
#include "sim/memory_store.h"
#include "sim/tally.h"

#define SIM_MAX_ID 15
#define SIM_ELECTION_TIMEOUT_MS ((uint64_t)300)
#define SIM_TICK_MS (SIM_ELECTION_TIMEOUT_MS / 10)
#define SIM_NEVER UINT64_MAX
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
    for (uint64_t deadline_ms_ = (sim)->now_ms + (limit_ms); !(condition);                      \
         sim_step_at_most_to(sim, deadline_ms_))                                                \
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
    uint64_t dial_ms;          /* 0 unless it is being dialed */
    struct sim_frame *frames;
    size_t queued_bytes;
};

struct sim_job {
    struct job *job;
    uint64_t due_ms;
    bool has_worked, is_long;
};

/* Is lit by the next step of that kind, and cuts the power `length` moments later. The beginning
 * and the end of each step are a moment each, so 0 is just before the step and 1 just after it. */
struct sim_fuse {
    bool is_set, is_lit;
    enum storage_step step;
    uint64_t length;
};

struct sim_power {
    struct storage_watcher watcher;
    struct sim_fuse fuse;
    bool is_cut; /* the node crashes as soon as the call into it returns */
    struct memory_disk disk_remains;
    struct store *store_remains;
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
    struct sim_power power;
    struct host host;
    int64_t wall_clock_error_ms;
    uint64_t clock_offset_ms, next_tick_ms;
    VECTOR(struct sim_job) jobs;
    bool needs_turn;

    struct network network;
    struct members dialed;
    struct sim_frame *unfinished_frame;
    struct sim_wire wires[SIM_MAX_ID + 1]; /* by receiver */
    struct sim_frame *strays;              /* on their way here, by when they are due */

    struct sim_call *calls;
    uint64_t seen_commit_index, seen_finding_index;
    struct vote seen_vote; /* outlasts crashes */
};

/* Runs along with the cluster: a client, a source of faults or a check. Each call is optional. */
struct sim_actor {
    void (*act)(struct sim_actor *actor); /* once for each time that it is woken */
    void (*after_start)(struct sim_actor *actor, struct sim_node *node);
    void (*before_crash)(struct sim_actor *actor, struct sim_node *node);
    /* Once for each entry, before any client can have heard of it. */
    void (*after_commit)(struct sim_actor *actor, uint64_t index, struct entry entry);

    struct sim *sim;
    uint64_t due_ms;
    struct sim_actor *prev, *next;
};

#define SIM_TELL_ACTORS(sim, event, ...)                                          \
    for (struct sim_actor *actor_ = (sim)->actors; actor_; actor_ = actor_->next) \
        if (actor_->event)                                                        \
    actor_->event(actor_, __VA_ARGS__)

struct sim_options {
    size_t bulk_bytes; /* 0 for the usual */
    uint64_t seeds;    /* how many to try; 0 for a few */
    size_t voters, standbys;
    size_t log_retention_bytes; /* 0 for more than any test writes */
    size_t cache_bytes;
    uint64_t history_ms;          /* 0 keeps all of it */
    uint64_t election_timeout_ms; /* 0 for SIM_ELECTION_TIMEOUT_MS */
    bool has_sound_files;         /* the test damages none */
    bool has_stalls;              /* clocks now and then jump within a turn, as on a busy machine */
};

struct sim {
    struct sim_options options;
    uint64_t seed, now_ms;
    struct random random;
    unsigned puts;                         /* by sim_put_start */
    struct sim_node nodes[SIM_MAX_ID + 1]; /* by id */
    struct {
        struct sim_node *items;
        size_t count;
    } machines; /* the nodes that exist, which have the ids from 1 on */
    struct sim_actor *actors;
    uint64_t next_act_ms;
    uint64_t skipped_ms; /* by all monotonic clocks together */

    uint64_t max_delay_ms;
    unsigned stray_percent; /* of Raft's frames; see strays.c */
    /* Is asked about each frame that is due. */
    enum sim_verdict (*filter)(struct sim *sim, const struct sim_frame *frame);
    void *filter_context;
    uint64_t trace; /* sums up every frame that was delivered, and when */
    uint64_t delivered[FRAME_TYPES];
    uint64_t tally[TALLY_KINDS];

    VECTOR(uint64_t) leader_by_term, committed_term_by_index, digest_by_index;
};

struct seed_range {
    uint64_t first, end;
};

/* That many from 1 on, unless SEED or CASES says otherwise. */
struct seed_range sim_seeds(uint64_t count);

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

/* Goes to the next millisecond in which anything happens. */
void sim_step(struct sim *sim);
void sim_step_at_most_to(struct sim *sim, uint64_t limit_ms);
void sim_run(struct sim *sim, uint64_t duration_ms);

/* The ready leader of the highest term, or NULL. */
struct sim_node *sim_leader(struct sim *sim);
struct sim_node *sim_await_leader(struct sim *sim);

/* Starts all nodes, and returns the leader once all are ready and have reported to it. */
struct sim_node *sim_boot(struct sim *sim);

/* Any machine, up or not. */
struct sim_node *sim_any_machine(struct sim *sim);

/* The first node that is up and is none of `excluded`. */
struct sim_node *sim_other(struct sim *sim, unsigned excluded);

/* Waits until all members that are up have merged the whole log, and compares their stores. */
void sim_expect_equal_replicas(struct sim *sim);

static inline struct node_status sim_status(const struct sim_node *node)
{
    return node_status(node->node);
}

/* actors.c */

void sim_actor_join(struct sim *sim, struct sim_actor *actor);
void sim_actor_leave(struct sim_actor *actor);

/* Has it act after that delay, unless it is to act sooner. */
void sim_actor_wake(struct sim_actor *actor, uint64_t delay_ms);
void sim_actors_act(struct sim *sim);

/* logging.c */

void sim_logging_start(uint64_t seed);

/* Makes the lines that are logged next name the node, or with 0 the test. */
void sim_speak_as(const struct sim *sim, uint64_t id);

/* host.c */

/* Its monotonic clock jumps ahead. */
void sim_skip_clock(struct sim_node *node, uint64_t skip_ms);

/* No machine's monotonic clock runs faster than this one. */
static inline uint64_t sim_fastest_clock_ms(const struct sim *sim)
{
    return sim->now_ms + sim->skipped_ms;
}

uint64_t sim_host_next_job_ms(const struct sim_node *node);
void sim_host_init(struct sim_node *node);
void sim_host_run_jobs(struct sim_node *node);
void sim_host_lose_power(struct sim_node *node);
/* Once the node has closed. Its chores then only free themselves. */
void sim_host_end_jobs(struct sim_node *node);

/* power.c */

void sim_power_init(struct sim_node *node);

/* If the power was cut, takes the disk and the store back to that moment. */
void sim_power_restore(struct sim_node *node);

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
void sim_network_deliver(struct sim_node *to);
uint64_t sim_network_next_frame_ms(const struct sim_node *to);
void sim_deliver(struct sim_node *to, const struct sim_frame *frame);
void sim_frame_free(struct sim_frame *frame);

/* Returns when that is next needed. */
uint64_t sim_network_tend_links(struct sim *sim);

/* strays.c */

/* May send a copy of the frame astray. True if the frame itself is not to travel. */
bool sim_strays_divert(struct sim *sim, const struct sim_frame *frame);
void sim_strays_deliver(struct sim_node *to);
void sim_strays_free(struct sim_node *node);

/* invariants.c */

void sim_check_invariants(struct sim_node *node);
