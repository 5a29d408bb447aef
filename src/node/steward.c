/* What a leader does for the cluster unasked: it brings Raft's members towards the charter's,
 * raises the cluster version, and hands over when it should not lead.
 *
 * It acts only on what has committed and keeps no plan, so any next leader simply carries on. */
#include "node/parts.h"

#include <inttypes.h>

#define MAX_LAG_TO_VOTE 10000

static bool is_fit_to_lead(struct node *node, uint64_t id)
{
    const struct member *actual = members_find(consensus_members(node->consensus), id);
    const struct member *wanted = members_find(&node->state->charter.members, id);
    const struct report *report = node_report(node, id);
    return actual && actual->votes && wanted && wanted->votes && report && !report->is_leaving &&
           !report->disk.is_low;
}

/* 0 if there is none. */
static uint64_t best_successor(struct node *node)
{
    uint64_t best = 0;
    VECTOR_EACH (member, *consensus_members(node->consensus)) {
        if (member->id != node->options.consensus.id && is_fit_to_lead(node, member->id) &&
            consensus_match_index(node->consensus, member->id) >
                consensus_match_index(node->consensus, best))
            best = member->id;
    }
    return best;
}

void steward_describe(struct node *node, struct standing *standing)
{
    standing->members = *consensus_members(node->consensus);
    for (size_t i = 0; i < standing->members.count; i++) {
        standing->reachable[i] = node_report(node, standing->members.items[i].id);
        standing->fit_to_lead[i] = is_fit_to_lead(node, standing->members.items[i].id);
    }
    standing->best_successor = best_successor(node);
}

bool node_is_handing_over(struct node *node)
{
    return node->leader.term && best_successor(node);
}

/* Has it stored all that the log held an election timeout ago, and does it apply as fast? */
static bool has_caught_up(struct node *node, uint64_t id)
{
    const struct report *report = node_report(node, id);
    uint64_t goal = node->leader.earlier_index;
    return report && goal && consensus_match_index(node->consensus, id) >= goal &&
           report->applied_index && report->lag <= MAX_LAG_TO_VOTE && !report->disk.is_low &&
           !report->is_leaving;
}

static bool take_step_down(struct node *node, struct members *next, const struct member *member)
{
    const struct member *wanted = members_find(&node->state->charter.members, member->id);
    if (member->id == node->options.consensus.id || (wanted && (wanted->votes || !member->votes)))
        return false;
    if (wanted)
        members_set_votes(next, member->id, false);
    else
        members_remove(next, member->id);

    /* The quorum was checked when this was asked for, but members may have died since. */
    struct standing standing;
    size_t voters, reachable;
    steward_describe(node, &standing);
    if (!standing_keeps_quorum(&standing, next, &voters, &reachable)) {
        *next = standing.members;
        return false;
    }
    log_line(LOG_INFO, "%s node %" PRIu64, wanted ? "demoting" : "removing", member->id);
    return true;
}

static bool take_step_up(struct node *node, struct members *next, const struct member *wanted)
{
    const struct member *member = members_find(next, wanted->id);
    if (member && (member->votes || !wanted->votes || !has_caught_up(node, wanted->id)))
        return false;
    if (member)
        members_set_votes(next, wanted->id, true);
    else if (!members_add(next, wanted->id, bytes_of(wanted->address), false))
        return false;
    log_line(LOG_INFO, "making node %" PRIu64 " a %s", wanted->id, member ? "voter" : "standby");
    return true;
}

static void change_one_member(struct node *node)
{
    const struct members *actual = consensus_members(node->consensus);
    struct members next = *actual;
    bool changed = false;
    VECTOR_EACH (member, *actual)
        changed = changed || take_step_down(node, &next, member);
    VECTOR_EACH (wanted, node->state->charter.members)
        changed = changed || take_step_up(node, &next, wanted);
    if (changed)
        consensus_change_members(node->consensus, &next);
}

static uint64_t lowest_supported(struct node *node, const struct members *members)
{
    uint64_t lowest = UINT64_MAX;
    VECTOR_EACH (member, *members) {
        const struct report *report = node_report(node, member->id);
        lowest = MIN(lowest, report ? report->cluster_version : 0);
    }
    return lowest;
}

static uint64_t common_version(struct node *node)
{
    return MIN(lowest_supported(node, consensus_members(node->consensus)),
               lowest_supported(node, &node->state->charter.members));
}

void steward_tick(struct node *node)
{
    struct leader *leader = &node->leader;
    if (!leader->in_office || leader->term != consensus_term(node->consensus) ||
        consensus_role(node->consensus) != ROLE_LEADER)
        return;
    if (node_now_ms(node) >= leader->next_mark_ms) {
        leader->next_mark_ms = node_now_ms(node) + node->options.consensus.election_timeout_ms;
        leader->earlier_index = leader->marked_index;
        leader->marked_index = node->state->meta.index;
    }
    leader->common_version = common_version(node);
    if (node->state->charter_index > node->gate.index)
        return;

    /* A leader never removes itself, so the one who decides a change also sees it through. */
    uint64_t successor =
        is_fit_to_lead(node, node->options.consensus.id) ? 0 : best_successor(node);
    if (successor && node_now_ms(node) >= leader->next_handover_ms) {
        /* If it fails, writes get most of the time until the next try. */
        leader->next_handover_ms =
            node_now_ms(node) + 10 * node->options.consensus.election_timeout_ms;
        consensus_hand_over(node->consensus, successor);
    } else if (consensus_may_change_members(node->consensus)) {
        change_one_member(node);
    }
}

bool node_knows_as_removed(const struct node *node, uint64_t id)
{
    const struct state *state = node->state;
    return id <= state->charter.last_member_id && !members_find(&state->charter.members, id) &&
           !members_find(consensus_members(node->consensus), id) && !node->state_is_void &&
           MAX(state->charter_index, consensus_members_index(node->consensus)) <= node->gate.index;
}
