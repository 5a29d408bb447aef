/* The leader's work: takes requests, decides them, and keeps cluster time.
 *
 * Each request becomes one entry, a refusal too, which is applied at once so that the next
 * decision sees it. */
#include "node/parts.h"

#include <inttypes.h>

#include "base/planted.h"
#include "state/alarms.h"
#include "state/feed/feed.h"
#include "state/retention.h"
#include "state/sessions.h"

/* A new leader carries on from the last logged time, so a session can outlive its deadline by
 * this much for each election. */
#define CLOCK_INTERVAL_MS 200

#define ALARMS_PER_TURN 500
#define HEAVY_WEIGHT_BYTES (8 * MIB)

struct stream_name {
    uint64_t node, boot, stream;
};

/* A request that waits to be decided. */
struct inquiry {
    struct stream_name from;
    uint64_t counter, taken_ms;
    struct shared *packed_request;
    struct inquiry *prev, *next;
    size_t weight_bytes; /* how large a request would take as long */
    bool is_announced;
};

/* A stream with requests in the slow queue, where its later ones have to follow. */
struct slow_stream {
    UT_hash_handle hh;
    struct stream_name name;
    size_t waiting;
    bool is_given_up; /* for the rest of the term, so that no later request overtakes */
};

static bool is_repeat(struct leader *leader, struct origin origin)
{
    VECTOR_EACH (last, leader->last_taken) {
        if (last->node != origin.node)
            continue;
        if (last->boot == origin.boot && origin.counter <= last->counter)
            return !PLANTED(FORWARD_REPEATED);
        *last = origin;
        return false;
    }
    VECTOR_PUSH(leader->last_taken, origin);
    return false;
}

void leader_take(struct node *node, uint64_t term, struct origin origin, uint64_t stream,
                 struct shared *packed_request)
{
    struct leader *leader = &node->leader;
    if (!leader->term || term != leader->term || is_repeat(leader, origin))
        return;
    struct inquiry *inquiry = NEW(struct inquiry);
    inquiry->from = (struct stream_name){origin.node, origin.boot, stream};
    inquiry->counter = origin.counter;
    inquiry->taken_ms = node_now_ms(node);
    inquiry->packed_request = shared_hold(packed_request);
    inquiry->weight_bytes = packed_request->buffer.size;
    DL_APPEND(leader->inbox, inquiry);
}

static void free_inquiry(struct inquiry *inquiry)
{
    shared_release(inquiry->packed_request);
    free(inquiry);
}

static uint64_t wall_clock_ms(const struct node *node)
{
    return node->options.consensus.host->wall_clock_ms(node->options.consensus.host);
}

/* Logs and applies the effects and the result that have been packed. */
static void append_entry_at(struct node *node, struct origin origin, uint64_t time_ms)
{
    struct leader *leader = &node->leader;
    entry_pack(&leader->entry, origin, time_ms, buffer_bytes(&leader->result), &leader->effects);
    consensus_append(node->consensus, buffer_bytes(&leader->entry));
    buffer_reset(&leader->entry);
    buffer_reset(&leader->result);
    buffer_reset(&leader->effects.packed);
    leader->effects.count = 0;
    node_apply_next(node);
}

/* Logs the leader's own effects, if there are any. */
static void append_own_entry(struct node *node)
{
    if (node->leader.effects.count)
        append_entry_at(node, (struct origin){0}, wall_clock_ms(node));
}

static void begin_decision(struct node *node, struct decision *decision, uint64_t clock_ms)
{
    *decision = (struct decision){.state = node->state,
                                  .limits = &node->options.limits,
                                  .clock_ms = clock_ms,
                                  .wall_clock_ms = wall_clock_ms(node),
                                  .disks_are_full = node->reports.cluster_is_full,
                                  .effects = &node->leader.effects};
    arena_clear(&node->state->scratch);
}

static void answer(struct node *node, const struct inquiry *inquiry, const struct result *result,
                   uint64_t time_ms)
{
    result_pack(&node->leader.result, result);
    append_entry_at(node, (struct origin){inquiry->from.node, inquiry->from.boot, inquiry->counter},
                    time_ms);
}

/* False if it needs another turn; the inquiry then says how to go on. */
static bool settle(struct node *node, struct inquiry *inquiry, uint64_t clock_ms)
{
    struct decision decision;
    begin_decision(node, &decision, clock_ms);
    bool is_known = request_unpack(
        &node->state->scratch, buffer_bytes(&inquiry->packed_request->buffer), &decision.request);
    struct standing standing;
    if (request_is_about_cluster(decision.request.kind)) {
        steward_describe(node, &standing);
        decision.standing = &standing;
    }
    if (is_known)
        decide(&decision);
    else
        decision_refuse(&decision, ERR_NOT_SUPPORTED, "the leader does not know this request");

    if (decision.unfinished) {
        struct shared *rest = shared_new();
        request_pack(&rest->buffer, &decision.request);
        shared_release(inquiry->packed_request);
        inquiry->packed_request = rest;
        if (decision.request.is_heavy) {
            inquiry->weight_bytes = MAX(inquiry->weight_bytes, HEAVY_WEIGHT_BYTES);
            inquiry->is_announced = false;
        }
        return false;
    }
    answer(node, inquiry, &decision.result, decision.wall_clock_ms);
    if (decision.request.kind == REQUEST_HAND_OVER && decision.result.number)
        consensus_hand_over(node->consensus, decision.result.number);
    return true;
}

static struct slow_stream *find_slow_stream(struct leader *leader, const struct inquiry *inquiry)
{
    struct slow_stream *stream;
    HASH_FIND(hh, leader->slow_streams, &inquiry->from, sizeof inquiry->from, stream);
    return stream;
}

static void add_slow(struct leader *leader, struct inquiry *inquiry)
{
    struct slow_stream *stream = find_slow_stream(leader, inquiry);
    if (!stream) {
        stream = NEW(struct slow_stream);
        stream->name = inquiry->from;
        HASH_ADD(hh, leader->slow_streams, name, sizeof stream->name, stream);
    }
    stream->waiting++;
    DL_APPEND(leader->slow, inquiry);
}

static void drop_first_slow(struct leader *leader)
{
    struct inquiry *inquiry = leader->slow;
    struct slow_stream *stream = find_slow_stream(leader, inquiry);
    if (--stream->waiting == 0 && !stream->is_given_up) {
        HASH_DEL(leader->slow_streams, stream);
        free(stream);
    }
    DL_DELETE(leader->slow, inquiry);
    free_inquiry(inquiry);
}

static bool has_room(const struct node *node)
{
    return consensus_has_room(node->consensus) && merger_has_room(node);
}

/* Returns cluster time, having logged it if a deadline needs that. */
static uint64_t keep_time(struct node *node)
{
    struct leader *leader = &node->leader;
    const struct state *state = node->state;
    if (!leader->in_office) {
        leader->in_office = true;
        leader->clock_offset_ms = state->meta.clock_ms - node_now_ms(node);
        effect_new_leader(&leader->effects);
        append_own_entry(node);
    }
    leader->clock_offset_ms += PLANTED(EARLY_EXPIRY);
    uint64_t clock_ms = node_now_ms(node) + leader->clock_offset_ms;
    if ((state->sessions_by_id && clock_ms >= state->earliest_deadline_ms) ||
        (clock_ms >= state->meta.clock_ms + CLOCK_INTERVAL_MS &&
         (state->sessions_by_id || alarms_need_clock(state)))) {
        effect_clock(&leader->effects, clock_ms);
        append_own_entry(node);
    }
    return clock_ms;
}

static void raise_cluster_version(struct node *node)
{
    struct charter charter = node->state->charter;
    charter.cluster_version = node->leader.common_version;
    log_line(LOG_INFO, "raising the cluster version to %" PRIu64, charter.cluster_version);
    effect_charter(&node->leader.effects, &charter);
    append_own_entry(node);
}

/* If so, the request waits a turn, in which the others hear of it. */
static bool asks_for_time(struct node *node, struct inquiry *inquiry)
{
    if (inquiry->is_announced || !consensus_ask_for_time(node->consensus, inquiry->weight_bytes))
        return false;
    return inquiry->is_announced = node->more_to_do = true;
}

static void cut_old_history(struct node *node)
{
    retention_sweep(node->state, wall_clock_ms(node), node->options.limits.history_ms,
                    &node->leader.effects);
    append_own_entry(node);
}

static void end_what_has_lapsed(struct node *node)
{
    struct leader *leader = &node->leader;
    if (node_now_ms(node) < leader->next_review_ms)
        return;
    leader->next_review_ms = node_now_ms(node) + CLOCK_INTERVAL_MS;
    decide_lapsed_sessions(node->state, wall_clock_ms(node), &leader->effects);
    feed_sweep(node->state, wall_clock_ms(node), node->options.limits.feed_ms, &leader->effects);
    append_own_entry(node);
}

/* They get a share of the turn, so that a million which are due at once hold up no request. */
static void ring_alarms(struct node *node, uint64_t clock_ms)
{
    struct decision decision;
    for (size_t i = 0; i < ALARMS_PER_TURN && has_room(node) && (!i || node_has_time(node)); i++) {
        begin_decision(node, &decision, clock_ms);
        if (!alarms_ring_next(&decision))
            return;
        append_own_entry(node);
        node->more_to_do = true;
    }
}

/* Its origin has stopped waiting, and takes more requests. If these were all decided, slow work
 * could pile up without bound. */
static bool give_up_if_late(struct node *node, const struct inquiry *inquiry)
{
    static const struct error late = {ERR_NO_QUORUM, "the leader was too busy to get to it"};
    struct slow_stream *stream = find_slow_stream(&node->leader, inquiry);
    stream->is_given_up |= node_now_ms(node) - inquiry->taken_ms > 2 * (uint64_t)NODE_PATIENCE_MS;
    struct result refusal = result_of_error(&late);
    if (stream->is_given_up)
        answer(node, inquiry, &refusal, wall_clock_ms(node));
    return stream->is_given_up;
}

void leader_work(struct node *node)
{
    struct leader *leader = &node->leader;
    /* Taking office cannot wait for room, since only a commit in this term makes any. */
    if (!leader->term || node->state->meta.index < log_last_index(consensus_log(node->consensus)) ||
        (leader->in_office && !has_room(node)))
        return;
    uint64_t clock_ms = keep_time(node);
    end_what_has_lapsed(node);
    if (leader->common_version > node->state->charter.cluster_version)
        raise_cluster_version(node);
    leader->common_version = 0; /* a member may join before the next tick */
    if (node->options.limits.history_ms)
        cut_old_history(node);
    ring_alarms(node, clock_ms);

    /* Each queue gets at least one request's worth of every turn. */
    for (bool first = true; leader->inbox && has_room(node) && (first || node_has_time(node));
         first = false) {
        struct inquiry *inquiry = leader->inbox;
        if (asks_for_time(node, inquiry))
            return;
        DL_DELETE(leader->inbox, inquiry);
        if (find_slow_stream(leader, inquiry) || !settle(node, inquiry, clock_ms))
            add_slow(leader, inquiry);
        else
            free_inquiry(inquiry);
    }
    while (leader->slow && has_room(node)) {
        node->more_to_do = true;
        if (!give_up_if_late(node, leader->slow) &&
            (asks_for_time(node, leader->slow) || !settle(node, leader->slow, clock_ms)))
            break;
        drop_first_slow(leader);
        if (!node_has_time(node))
            break;
    }
}

void leader_resign(struct node *node)
{
    struct leader *leader = &node->leader;
    while (leader->slow)
        drop_first_slow(leader);
    for (struct slow_stream *stream; (stream = leader->slow_streams); free(stream))
        TABLE_DELETE(hh, leader->slow_streams, stream);
    struct inquiry *inquiry, *next;
    DL_FOREACH_SAFE (leader->inbox, inquiry, next)
        free_inquiry(inquiry);
    VECTOR_FREE(leader->last_taken);
    buffer_free(&leader->effects.packed);
    buffer_free(&leader->result);
    buffer_free(&leader->entry);
    *leader = (struct leader){0};
}
