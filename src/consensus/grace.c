/* How long silence is borne.
 *
 * One large entry can take longer than an election timeout to decide, send, store or apply, and
 * nobody hears from anybody meanwhile. So a leader asks for time first, by size, and for that long
 * silence means nothing. A link that breaks ends the wait.
 *
 * A broken link also tells more than silence does, so while the leader's is down, time counts
 * several times over. That still leaves a live leader time to be dialed again. */
#include "consensus/driver.h"

#define LARGE_BYTES (2 * MIB)
#define SLOWEST_BYTES_PER_MS (8 * KIB)
#define LONGEST_MS 30000
#define UNLINKED_TIME_FACTOR 3

static void extend(struct consensus *consensus, uint64_t duration_ms)
{
    struct grace *grace = &consensus->grace;
    uint64_t until_ms = driver_now_ms(consensus) + MIN(duration_ms, LONGEST_MS);
    if (grace->term != consensus->raft.current_term || until_ms > grace->until_ms)
        *grace = (struct grace){consensus->raft.current_term, until_ms};
}

bool consensus_ask_for_time(struct consensus *consensus, size_t size_bytes)
{
    if (size_bytes < LARGE_BYTES || !driver_leads(consensus))
        return false;
    uint64_t duration_ms =
        consensus->options.election_timeout_ms + size_bytes / SLOWEST_BYTES_PER_MS;
    extend(consensus, duration_ms);
    VECTOR_EACH (peer, consensus->peers)
        FRAME_SEND(consensus->options.network, peer->id, FRAME_BUSY, consensus->raft.current_term,
                   duration_ms);
    return true;
}

bool grace_receive(struct consensus *consensus, uint64_t peer, struct fields *fields)
{
    uint64_t term = fields_uint(fields), duration_ms = fields_uint(fields);
    if (!fields->failed && term == consensus->raft.current_term && term == consensus->leader_term &&
        peer == consensus->leader)
        extend(consensus, duration_ms);
    return !fields->failed;
}

static bool is_linked(struct consensus *consensus, uint64_t id)
{
    struct network *network = consensus->options.network;
    return id == consensus->options.id || network->backlog(network, id) != SIZE_MAX;
}

static bool is_still_linked(struct consensus *consensus)
{
    if (!driver_leads(consensus))
        return consensus->raft.state == RAFT_FOLLOWER &&
               consensus->leader_term == consensus->grace.term &&
               is_linked(consensus, consensus->leader);
    size_t linked = 0;
    VECTOR_EACH (member, consensus->members)
        linked += member->votes && is_linked(consensus, member->id);
    return linked > members_count_voters(&consensus->members) / 2;
}

static void hurry_if_unlinked(struct consensus *consensus, uint64_t now_ms)
{
    bool is_unlinked = consensus->raft.state == RAFT_FOLLOWER && consensus_leader(consensus) &&
                       !is_linked(consensus, consensus->leader);
    uint64_t since_ms = consensus->unlinked_tick_ms;
    consensus->unlinked_tick_ms = is_unlinked ? now_ms : 0;
    if (!is_unlinked || !since_ms)
        return;
    uint64_t extra_ms = (UNLINKED_TIME_FACTOR - 1) * (now_ms - since_ms);
    consensus->raft.election_timer_start -= MIN(extra_ms, consensus->raft.election_timer_start);
    consensus->leader_heard_ms -= MIN(extra_ms, consensus->leader_heard_ms);
}

void grace_tick(struct consensus *consensus)
{
    struct grace *grace = &consensus->grace;
    uint64_t now_ms = driver_now_ms(consensus);
    hurry_if_unlinked(consensus, now_ms);
    if (now_ms >= grace->until_ms || grace->term != consensus->raft.current_term ||
        !is_still_linked(consensus)) {
        grace->until_ms = 0;
        return;
    }
    consensus->raft.election_timer_start = now_ms;
    if (!driver_leads(consensus))
        consensus->leader_heard_ms = now_ms;
}
