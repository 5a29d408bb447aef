/* Drops the oldest segments of the log, once the store holds their entries. */
#include "consensus/driver.h"

#define HOLD_FACTOR 32
#define CATCH_UP_AFTER_COPY_MS 60000

void consensus_note_merged(struct consensus *consensus, const struct manifest *manifest)
{
    bytes_free(consensus->merged.members);
    consensus->merged = *manifest;
    consensus->merged.members = bytes_clone(manifest->members);
}

static bool peer_needs(struct consensus *consensus, uint64_t index)
{
    struct network *network = consensus->options.network;
    VECTOR_EACH (peer, consensus->peers) {
        raft_index matched;
        if (raft_match_index(&consensus->raft, peer->id, &matched) == 0 && matched <= index &&
            peer->id != consensus->options.id && network->backlog(network, peer->id) != SIZE_MAX)
            return true;
    }
    return false;
}

/* How much log a leader keeps for a member that is connected but behind. With less, the log could
 * move on during every state transfer, and these take longer as the store grows. */
static size_t most_held_bytes(struct consensus *consensus)
{
    struct store *store = consensus->options.store;
    struct disk *disk = consensus->options.disk;
    uint64_t copied_ms = consensus->sender.last_heard_ms;
    bool follows_copy = copied_ms &&
                        driver_now_ms(consensus) - copied_ms < CATCH_UP_AFTER_COPY_MS &&
                        !disk->measure_space(disk).is_low;
    return HOLD_FACTOR * consensus->options.log_retention_bytes +
           (follows_copy ? store->size_bytes(store) : 0);
}

void compaction_tick(struct consensus *consensus)
{
    const struct manifest *merged = &consensus->merged;
    size_t size = log_disk_bytes(consensus->log),
           retention = consensus->options.log_retention_bytes;
    uint64_t end = size > retention ? log_oldest_segment_end(consensus->log) : 0;
    if (!end || end >= merged->index ||
        merged->index > MIN(consensus->raft.commit_index, consensus->raft.last_stored) ||
        (peer_needs(consensus, end) && size < most_held_bytes(consensus)))
        return;

    consensus->snapshot_index = merged->index;
    consensus->snapshot_term = merged->term;
    driver_step(consensus, (struct raft_event){.type = RAFT_SNAPSHOT,
                                               .snapshot = {driver_metadata(merged),
                                                            (unsigned)(merged->index - end)}});
    log_discard_oldest_segment(consensus->log);
}
