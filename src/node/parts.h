/* parts: the insides of a node, shared by its files.
 *
 * An entry is applied to the state, passes the gate, and is merged into the store. On a follower
 * the first two happen together; a leader applies as it decides. */
#pragma once

#include "node/node.h"
#include "node/presence_parts.h"
#include "store/dump.h"

/* A turn stops taking on more after this long, so that heartbeats and other clients get theirs. */
#define TURN_BUDGET_MS 10

/* What an entry led to, waiting for it to commit: news for a topic, or a write's result. */
struct held {
    uint64_t index;
    struct topic *topic;
    struct news news;
    uint64_t counter;
    struct bytes packed_result;
};

struct gate {
    struct state_listener listener;
    VECTOR(struct held) queue;
    size_t head;
    uint64_t index, term; /* of the last entry let through */
    struct node_read *unlooked, *unlooked_stale, *waiting, *looked;
    struct row_changes *rows; /* of the edit that is being applied, if anyone wants them */
};

/* A large write, and the later ones of its stream, which wait for its result. */
struct lane {
    UT_hash_handle hh;
    uint64_t stream;
    struct node_write *first, *followers;
    uint64_t upload_id; /* under which the leader has all of the first, or 0 */
};

/* The large write whose pieces are on their way. */
struct upload {
    struct node_write *write; /* or NULL */
    uint64_t id, term, leader;
    size_t sent_bytes, confirmed_bytes;
};

/* This node's own writes, on their way to the leader. */
struct outbound {
    uint64_t boot, counter;
    struct node_write *writes; /* by counter */
    struct node_write *unsent; /* the first of them that the leader may lack */
    struct node_write *large;  /* the first ones of lanes, until they get a counter */
    struct lane *lanes;
    struct upload upload;
    uint64_t sent_to;
    size_t bytes, reserved_bytes;
};

/* On a leader, what has come of one peer's upload. */
struct arrival {
    uint64_t peer, term, boot, id, deadline_ms;
    size_t size_bytes; /* when it is whole */
    struct buffer packed_request;
};

struct bulk;
struct inquiry;
struct slow_stream;

struct leader {
    uint64_t term; /* 0 unless this node leads */
    bool in_office;
    uint64_t clock_offset_ms; /* from the monotonic clock to cluster time; wraps */
    uint64_t next_review_ms;  /* of the credentials of sessions, and of the feed */
    VECTOR(struct origin) last_taken;
    struct inquiry *inbox, *slow;
    struct slow_stream *slow_streams;
    uint64_t round; /* counts the turns in which it worked on those */
    struct bulk *bulks;
    struct effects effects;
    struct buffer result, entry;

    /* The steward's. */
    uint64_t marked_index, earlier_index, next_mark_ms; /* where the log ended a while ago */
    uint64_t next_handover_ms;
    uint64_t common_version; /* that all members support */
};

enum merge_stage {
    MERGE_IDLE,
    MERGE_FROZEN, /* waits for its last entry to commit */
    MERGE_WRITING
};

struct merger {
    struct job job;
    enum merge_stage stage;
    struct batch batch;
    struct manifest manifest; /* owns its members */
    size_t unmerged_bytes, frozen_bytes;
    uint64_t started_ms, next_ms;
    bool found_no_room;
};

struct reports {
    struct report own;
    VECTOR(struct report) others;
    uint64_t next_ms, sent_term;
    enum role sent_role;
    bool cluster_is_full;
};

struct calendar {
    uint64_t believed_ms, believed_at_ms; /* the wall and the monotonic clock, at one moment */
    uint64_t agreed_ms; /* the latest date that a majority has reached; 0 if too few report */
};

struct checker {
    struct job job;
    uint64_t index;                /* 0 unless a check is under way */
    struct segment_range segments; /* that are left */
    struct dump_reader reader;
    struct buffer problem;
    struct finding finding;
    uint64_t next_index; /* of a check that waits for this one, or 0 */
    struct dump_reader next_reader;
};

struct node {
    struct node_options options;
    struct consensus *consensus;
    struct state *state;
    bool state_is_void; /* it holds effects that will never commit */
    struct topics topics;
    struct arena scratch;
    uint64_t turn_started_ms, last_ready_ms;
    bool more_to_do, is_leaving, is_removed;
    struct node_counters counters;

    struct gate gate;
    struct outbound outbound;
    VECTOR(struct arrival) arrivals;
    struct leader leader;
    struct merger merger;
    struct reports reports;
    struct calendar calendar;
    struct checker checker;
    struct presence presence;
};

static inline uint64_t node_wall_clock_ms(const struct node *node)
{
    return node->options.consensus.host->wall_clock_ms(node->options.consensus.host);
}

static inline uint64_t node_now_ms(const struct node *node)
{
    return node->options.consensus.host->monotonic_ms(node->options.consensus.host);
}

/* If the budget is spent, this asks for another turn. */
bool node_has_time(struct node *node);

/* Applies the entry after the state's last. */
void node_apply_next(struct node *node);

struct manifest manifest_of(const struct meta *meta);

/* gate.c */
void gate_init(struct node *node);
void gate_hold_result(struct node *node, struct applied applied);
void gate_release(struct node *node);
void gate_discard(struct node *node);
void gate_tick(struct node *node);

/* outbound.c */
void outbound_send(struct node *node);
void outbound_resend(struct node *node, bool after_election);
void outbound_complete(struct node *node, uint64_t counter, struct bytes packed_result);

/* Ends the writes whose deadline is at most `now_ms`. */
void outbound_expire(struct node *node, uint64_t now_ms);

/* upload.c. After its type, FRAME_UPLOAD has one of these, a term, a boot and an upload's id. */
enum upload_step {
    UPLOAD_PIECE,   /* the whole size, an offset and bytes */
    UPLOAD_CONFIRM, /* from the leader: how many bytes it has */
    UPLOAD_FORWARD, /* a counter and a stream, as in FRAME_FORWARD */
    UPLOAD_ABANDON
};

/* Starts an upload unless one is under way, and sends what the leader has room for. Returns the
 * write once the leader has all of it. */
struct node_write *upload_advance(struct node *node, uint64_t leader, struct node_write *next);
void upload_confirm(struct node *node, uint64_t peer, uint64_t id, size_t size_bytes);
void upload_abandon(struct node *node, const struct node_write *write);

/* inbound.c. Takes FRAME_FORWARD and FRAME_UPLOAD. */
bool inbound_receive(struct node *node, uint64_t peer, enum frame_type type, struct fields *fields);
void inbound_tick(struct node *node);
void inbound_close(struct node *node);

/* inquiries.c. It holds a reference to the request, and never changes it. */
void leader_take(struct node *node, uint64_t term, struct origin origin, uint64_t stream,
                 struct shared *packed_request);
void inquiries_work(struct node *node, uint64_t clock_ms);
void inquiries_drop(struct node *node);

/* leader.c */
void leader_work(struct node *node);
void leader_resign(struct node *node);
bool leader_has_room(const struct node *node);
bool leader_has_room_to_stage(const struct node *node);
void leader_begin_decision(struct node *node, struct decision *decision, uint64_t clock_ms);

/* Logs and applies the effects and the result that have been packed. */
void leader_append_entry(struct node *node, struct origin origin, uint64_t time_ms);

/* The same for the leader's own effects, if there are any. */
void leader_append_own_entry(struct node *node);

/* bulk.c. A bulk is a request's draft, and how far it is staged. NULL if there are too many. */
struct bulk *bulk_begin(struct node *node, struct shared *packed_request);
void bulk_end(struct node *node, struct bulk *bulk);
struct draft *bulk_draft(const struct bulk *bulk);

/* True when it is time to decide the request again. */
bool bulk_advance(struct node *node, struct bulk *bulk);

/* After a decision that awaits its draft. */
void bulk_take_over(struct node *node, struct bulk *bulk);
bool bulk_is_staging(struct node *node, const struct bulk *bulk);

/* Whether another than `own` is working on that document. */
bool bulk_holds(const struct node *node, const struct bulk *own, struct bytes document_key);

/* Whether a document's text can be had without holding up the loop. If not, it is being loaded. */
bool node_has_at_hand(struct node *node, struct bytes document_key);
void bulk_ask_to_load(struct node *node, struct bytes document_key);
bool bulk_receive(struct node *node, uint64_t peer, enum frame_type type, struct fields *fields);
bool bulk_lets_apply(const struct node *node);
void bulk_turn(struct node *node);

/* merger.c */
void merger_turn(struct node *node);
bool merger_has_room(const struct node *node);

/* An entry that undoes unmerged changes counts for less than nothing. */
void merger_count(struct node *node, int64_t size_bytes);

/* Comes before each entry is applied, since a rebuild or a new leader cannot wait for room. */
void merger_freeze_for_check(struct node *node);

/* Forgets what is frozen or unmerged. No batch may be under way. */
void merger_reset(struct node *node);

/* reports.c */
bool reports_receive(struct node *node, uint64_t peer, struct fields *fields);
void reports_link_up(struct node *node, uint64_t peer);
void reports_turn(struct node *node);
void reports_tick(struct node *node);
void reports_send(struct node *node);

/* calendar.c */
void calendar_tick(struct node *node);
/* The wall clock, but without a jump ahead until that has lasted. */
uint64_t calendar_own_ms(struct node *node);
/* The wall clock, unless it is ahead of the majority's: what to count retention from. */
uint64_t calendar_expiry_ms(const struct node *node);
/* `wall_ms`, unless it is behind the majority's: an entry so dated would expire too soon. */
uint64_t calendar_stamp_ms(const struct node *node, uint64_t wall_ms);

/* steward.c */
void steward_describe(struct node *node, struct standing *standing);
void steward_tick(struct node *node);

/* checker.c. The store must have just merged `index`. */
void checker_start(struct node *node, uint64_t index);
void checker_stop(struct node *node);
