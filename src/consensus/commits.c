/* How followers learn of a commit. libraft would tell an idle one only with a later heartbeat, so
 * the leader sends notices.
 *
 * Where two voters are a majority, a notice also says how far the leader has synced. A follower
 * that has synced as far then knows of the commit a round trip before the leader could tell it. */
#include "consensus/driver.h"

static uint64_t index_in_term(const struct consensus *consensus, struct leader_sync sync)
{
    return sync.term == consensus->raft.current_term ? sync.index : 0;
}

static bool makes_majority_with(const struct consensus *consensus, uint64_t peer)
{
    return members_count_voters(&consensus->members) <= 3 &&
           !consensus->raft.configuration_uncommitted_index && driver_is_voter(consensus, peer) &&
           driver_is_voter(consensus, consensus->options.id);
}

void commits_tell(struct consensus *consensus, struct peer *peer)
{
    struct feed *feed = &peer->feed;
    uint64_t commit = MIN(consensus->commit_index, feed->next - 1);
    uint64_t synced = MIN(consensus->raft.last_stored, feed->next - 1);
    if (synced <= MAX(commit, feed->told_synced) || !makes_majority_with(consensus, peer->id))
        synced = 0;
    if ((commit <= feed->told_commit && !synced) || !WORKAROUND(COMMIT_NOTICES))
        return;
    FRAME_SEND(consensus->options.network, peer->id, FRAME_COMMITTED, commit,
               driver_term_at(consensus, commit), synced, feed->term);
    feed->told_commit = MAX(feed->told_commit, commit);
    feed->told_synced = MAX(feed->told_synced, synced);
    consensus->sync_told = (struct leader_sync){
        feed->term, MAX(index_in_term(consensus, consensus->sync_told), synced)};
}

bool commits_receive(struct consensus *consensus, uint64_t peer, struct fields *fields)
{
    uint64_t index = fields_uint(fields), term = fields_uint(fields);
    struct leader_sync sync = {0};
    if (fields->left) { /* since BULK_VERSION */
        sync.index = fields_uint(fields);
        sync.term = fields_uint(fields);
    }
    if (fields->failed)
        return false;
    if (term && log_term(consensus->log, index) == term)
        consensus->commit_index = MAX(consensus->commit_index, index);
    if (sync.term == consensus->raft.current_term && sync.term == consensus->leader_term &&
        peer == consensus->leader && sync.index > index_in_term(consensus, consensus->sync_heard))
        consensus->sync_heard = sync;
    commits_infer(consensus);
    return true;
}

/* The leader's own rule: a majority has synced an entry of its term, during that term. */
void commits_infer(struct consensus *consensus)
{
    uint64_t index =
        MIN(index_in_term(consensus, consensus->sync_heard), log_stored_index(consensus->log));
    if (index > consensus->commit_index &&
        log_term(consensus->log, index) == consensus->raft.current_term)
        consensus->commit_index = index;
}

uint64_t commits_highest_known(const struct consensus *consensus)
{
    return MAX(consensus->commit_index, index_in_term(consensus, consensus->sync_told));
}
