/* Changes of members, and of the leader. */
#include "consensus/driver.h"

#include <inttypes.h>

#define HANDOVER_ELECTION_TIMEOUTS 3

uint64_t consensus_members_index(const struct consensus *consensus)
{
    return consensus->members_index;
}

uint64_t consensus_match_index(const struct consensus *consensus, uint64_t id)
{
    raft_index index;
    return raft_match_index(&consensus->raft, id, &index) ? 0 : index;
}

bool consensus_may_change_members(const struct consensus *consensus)
{
    const struct raft *raft = &consensus->raft;
    /* libraft lets a leader change members before it has committed in its own term. A change that
     * an earlier leader left behind could then win, and the two need not share a majority. */
    return consensus_has_room(consensus) && !raft->configuration_uncommitted_index &&
           (driver_term_at(consensus, raft->commit_index) == raft->current_term ||
            !WORKAROUND(COMMIT_BEFORE_CHANGING_MEMBERS));
}

static size_t count_differences(const struct members *a, const struct members *b)
{
    size_t differences = 0;
    VECTOR_EACH (member, *a) {
        const struct member *other = members_find(b, member->id);
        differences += !other || other->votes != member->votes;
    }
    VECTOR_EACH (member, *b)
        differences += !members_find(a, member->id);
    return differences;
}

void consensus_change_members(struct consensus *consensus, const struct members *members)
{
    ASSERT(consensus_may_change_members(consensus) &&
           count_differences(&consensus->members, members) == 1);
    struct buffer encoded = {0};
    members_encode(members, &encoded);
    driver_submit(consensus); /* a change is submitted alone */
    log_put(consensus->log, log_last_index(consensus->log) + 1,
            (struct entry){consensus->raft.current_term, ENTRY_MEMBERS, buffer_bytes(&encoded)});
    driver_submit(consensus);
    buffer_free(&encoded);
}

void consensus_hand_over(struct consensus *consensus, uint64_t successor)
{
    if (successor == consensus->options.id || consensus->handover.successor)
        return;
    log_line(LOG_INFO, "handing over to node %" PRIu64, successor);
    uint64_t patience_ms = HANDOVER_ELECTION_TIMEOUTS * consensus->options.election_timeout_ms;
    consensus->handover =
        (struct handover){successor, driver_now_ms(consensus) + patience_ms, false};
}

void handover_flush(struct consensus *consensus)
{
    struct handover *handover = &consensus->handover;
    if (handover->successor &&
        (!driver_leads(consensus) || driver_now_ms(consensus) >= handover->deadline_ms))
        handover->successor = 0;
    if (!handover->successor || handover->ordered)
        return;
    /* libraft would tell a successor that is behind to campaign at its next ack, and only once. */
    if (consensus_match_index(consensus, handover->successor) < log_last_index(consensus->log) &&
        WORKAROUND(CATCH_UP_BEFORE_HANDOVER))
        return;
    handover->ordered = true;
    if (driver_step(consensus, (struct raft_event){.type = RAFT_TRANSFER,
                                                   .transfer.server_id = handover->successor}))
        handover->successor = 0;
}
