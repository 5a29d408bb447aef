/* Sends the log to followers. libraft orders ranges by count, and orders them again whenever a
 * follower is slow. A link loses nothing until it resets, so a feed sends each entry once, in
 * bounded frames, and only as fast as the follower stores them. */
#include "consensus/driver.h"

#define FRAME_BYTES MIB
#define WINDOW_BYTES (8 * MIB)

void feed_restart(struct feed *feed)
{
    feed->next = feed->until = feed->told_commit = feed->told_synced = 0;
    feed->unacknowledged.count = feed->unacknowledged_bytes = 0;
}

void feed_order(struct feed *feed, const struct raft_append_entries *order)
{
    if (feed->term != order->term || order->prev_log_index > feed->until)
        feed_restart(feed);
    if (!feed->next) {
        feed->term = order->term;
        feed->next = order->prev_log_index + 1;
        feed->previous_term = order->prev_log_term;
    }
    feed->until = MAX(feed->until, order->prev_log_index + order->n_entries);
    feed->heartbeat_due = true;
}

static void forget_acknowledged(struct consensus *consensus, struct peer *peer)
{
    struct feed *feed = &peer->feed;
    uint64_t matched = consensus_match_index(consensus, peer->id);
    size_t count = 0;
    for (; count < feed->unacknowledged.count; count++) {
        if (feed->unacknowledged.items[count].last_index > matched)
            break;
        feed->unacknowledged_bytes -= feed->unacknowledged.items[count].size;
    }
    VECTOR_REMOVE(feed->unacknowledged, 0, count);
}

/* A node stops campaigning as soon as it has the entry that demotes it. If it alone outlived the
 * leader with that entry, its longer log would make it refuse the voters who still need it. */
static uint64_t last_to_send(const struct consensus *consensus, const struct peer *peer)
{
    uint64_t change = consensus->raft.configuration_uncommitted_index;
    bool holds_back = change && !driver_is_voter(consensus, peer->id) &&
                      WORKAROUND(STANDBYS_GET_COMMITTED_CHANGES);
    return holds_back ? MIN(peer->feed.until, change - 1) : peer->feed.until;
}

static void send_append(struct consensus *consensus, struct peer *peer, size_t count)
{
    struct network *network = consensus->options.network;
    struct feed *feed = &peer->feed;
    struct buffer *out = frame_begin(network, peer->id, FRAME_APPEND, 4 + count * ENTRY_FIELDS);
    size_t start = out->size;
    pack_uint(out, feed->term);
    pack_uint(out, feed->next - 1);
    pack_uint(out, feed->previous_term);
    pack_uint(out, consensus->raft.commit_index);
    for (size_t i = 0; i < count; i++) {
        struct entry entry = log_get(consensus->log, feed->next++);
        entry_write(out, entry);
        feed->previous_term = entry.term;
    }
    if (count) {
        VECTOR_PUSH(feed->unacknowledged, (struct sent_frame){feed->next - 1, out->size - start});
        feed->unacknowledged_bytes += out->size - start;
    }
    network->end(network, peer->id);
    feed->heartbeat_due = false;
    feed->told_commit = MAX(feed->told_commit, MIN(consensus->raft.commit_index, feed->next - 1));
}

static void send_entries(struct consensus *consensus, struct peer *peer, uint64_t last)
{
    const struct feed *feed = &peer->feed;
    struct log *log = consensus->log;
    size_t count = 0, size = 0;
    for (; feed->next + count <= last; count++) {
        if (size >= FRAME_BYTES && WORKAROUND(LIMIT_BYTES_IN_FLIGHT))
            break;
        size += sizeof(struct entry) + log_get(log, feed->next + count).payload.size;
    }
    consensus_ask_for_time(consensus, size);
    send_append(consensus, peer, count);
}

void feed_flush(struct consensus *consensus, struct peer *peer)
{
    struct network *network = consensus->options.network;
    struct feed *feed = &peer->feed;
    if (feed->term != consensus->raft.current_term ||
        network->backlog(network, peer->id) == SIZE_MAX ||
        (feed->next <= feed->until && feed->next < log_first_index(consensus->log)))
        feed_restart(feed);
    if (!feed->next)
        return;

    forget_acknowledged(consensus, peer);
    uint64_t last = last_to_send(consensus, peer);
    while (feed->next <= last &&
           (MAX(feed->unacknowledged_bytes, network->backlog(network, peer->id)) < WINDOW_BYTES ||
            !WORKAROUND(LIMIT_BYTES_IN_FLIGHT)))
        send_entries(consensus, peer, last);
    if (feed->heartbeat_due)
        send_append(consensus, peer, 0);
    commits_tell(consensus, peer);
}
