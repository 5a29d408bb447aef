/* The leader's work: keeps cluster time, sees to what falls due, and logs entries.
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

void leader_append_entry(struct node *node, struct origin origin, uint64_t time_ms)
{
    struct leader *leader = &node->leader;
    entry_pack(&leader->entry, origin, calendar_stamp_ms(node, time_ms),
               buffer_bytes(&leader->result), &leader->effects);
    consensus_append(node->consensus, buffer_bytes(&leader->entry));
    buffer_reset(&leader->entry);
    buffer_reset(&leader->result);
    buffer_reset(&leader->effects.packed);
    leader->effects.count = 0;
    node_apply_next(node);
}

void leader_append_own_entry(struct node *node)
{
    if (node->leader.effects.count)
        leader_append_entry(node, (struct origin){0}, node_wall_clock_ms(node));
}

void leader_begin_decision(struct node *node, struct decision *decision, uint64_t clock_ms)
{
    *decision = (struct decision){.state = node->state,
                                  .limits = &node->options.limits,
                                  .clock_ms = clock_ms,
                                  .wall_clock_ms = node_wall_clock_ms(node),
                                  .disks_are_full = node->reports.cluster_is_full,
                                  .effects = &node->leader.effects};
    arena_clear(&node->state->scratch);
}

bool leader_has_room(const struct node *node)
{
    return consensus_has_room(node->consensus) && merger_has_room(node);
}

bool leader_has_room_to_stage(const struct node *node)
{
    return node->state->stagings && consensus_has_room(node->consensus);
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
        leader_append_own_entry(node);
    }
    leader->clock_offset_ms += PLANTED(EARLY_EXPIRY);
    uint64_t clock_ms = node_now_ms(node) + leader->clock_offset_ms;
    if ((state->sessions_by_id && clock_ms >= state->earliest_deadline_ms) ||
        (clock_ms >= state->meta.clock_ms + CLOCK_INTERVAL_MS &&
         (state->sessions_by_id || alarms_need_clock(state)))) {
        effect_clock(&leader->effects, clock_ms);
        leader_append_own_entry(node);
    }
    return clock_ms;
}

static void raise_cluster_version(struct node *node)
{
    struct charter charter = node->state->charter;
    charter.cluster_version = node->leader.common_version;
    log_line(LOG_INFO, "raising the cluster version to %" PRIu64, charter.cluster_version);
    effect_charter(&node->leader.effects, &charter);
    leader_append_own_entry(node);
}

static void cut_old_history(struct node *node)
{
    retention_sweep(node->state, calendar_expiry_ms(node), node->options.limits.history_ms,
                    &node->leader.effects);
    leader_append_own_entry(node);
}

static void end_what_has_lapsed(struct node *node)
{
    struct leader *leader = &node->leader;
    if (node_now_ms(node) < leader->next_review_ms)
        return;
    leader->next_review_ms = node_now_ms(node) + CLOCK_INTERVAL_MS;
    decide_lapsed_sessions(node->state, node_wall_clock_ms(node), &leader->effects);
    feed_sweep(node->state, calendar_expiry_ms(node), node->options.limits.feed_ms,
               &leader->effects);
    leader_append_own_entry(node);
}

/* They get a share of the turn, so that a million which are due at once hold up no request. */
static void ring_alarms(struct node *node, uint64_t clock_ms)
{
    struct decision decision;
    for (size_t i = 0; i < ALARMS_PER_TURN && leader_has_room(node) && (!i || node_has_time(node));
         i++) {
        leader_begin_decision(node, &decision, clock_ms);
        if (!alarms_ring_next(&decision))
            return;
        leader_append_own_entry(node);
        node->more_to_do = true;
    }
}

void leader_work(struct node *node)
{
    struct leader *leader = &node->leader;
    /* Taking office cannot wait for room, since only a commit in this term makes any. */
    if (!leader->term || node->state->meta.index < log_last_index(consensus_log(node->consensus)) ||
        (leader->in_office && !leader_has_room(node) && !leader_has_room_to_stage(node)))
        return;
    uint64_t clock_ms = keep_time(node);
    end_what_has_lapsed(node);
    if (leader->common_version > node->state->charter.cluster_version)
        raise_cluster_version(node);
    leader->common_version = 0; /* a member may join before the next tick */
    if (node->options.limits.history_ms)
        cut_old_history(node);
    ring_alarms(node, clock_ms);
    inquiries_work(node, clock_ms);
}

void leader_resign(struct node *node)
{
    struct leader *leader = &node->leader;
    leader->term = 0;
    inquiries_drop(node);
    buffer_free(&leader->effects.packed);
    buffer_free(&leader->result);
    buffer_free(&leader->entry);
    *leader = (struct leader){0};
}
