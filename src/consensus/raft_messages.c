/* libraft's messages as frames, and what must be mended in them on the way in and out. */
#include "consensus/driver.h"

/* The versions of libraft's structures that we fill in. */
#define APPEND_RESULT_VERSION 2
#define VOTE_VERSION 2
#define VOTE_RESULT_VERSION 2

/* Far above any real term or index, and far enough below overflow. */
#define HIGHEST_COUNTER (1ULL << 62)

void raft_message_send(struct consensus *consensus, const struct raft_message *message)
{
    struct network *network = consensus->options.network;
    uint64_t to = message->server_id;
    switch (message->type) {
    case RAFT_APPEND_ENTRIES:
        feed_order(&driver_peer(consensus, to)->feed, &message->append_entries);
        break;
    case RAFT_APPEND_ENTRIES_RESULT: {
        const struct raft_append_entries_result *result = &message->append_entries_result;
        /* libraft leaves the index unset in this case, and a leader would count it as an ack. */
        bool blank = consensus->answering_stale_term && WORKAROUND(BLANK_STALE_REPLIES);
        FRAME_SEND(network, to, FRAME_APPEND_RESULT, result->term, blank ? 0 : result->rejected,
                   blank ? 0 : result->last_log_index, consensus->commit_index);
        break;
    }
    case RAFT_REQUEST_VOTE: {
        const struct raft_request_vote *vote = &message->request_vote;
        FRAME_SEND(network, to, FRAME_VOTE, vote->term, vote->last_log_index, vote->last_log_term,
                   vote->disrupt_leader, vote->pre_vote);
        break;
    }
    case RAFT_REQUEST_VOTE_RESULT: {
        const struct raft_request_vote_result *result = &message->request_vote_result;
        /* libraft echoes a pre-vote's term. A node with the best log but an old term would then
         * never learn why it is refused, and nobody could be elected. */
        uint64_t term = WORKAROUND(TELL_PRE_VOTERS_THE_TERM)
                            ? MAX(result->term, consensus->raft.current_term)
                            : result->term;
        FRAME_SEND(network, to, FRAME_VOTE_RESULT, term, result->vote_granted, result->pre_vote);
        break;
    }
    case RAFT_INSTALL_SNAPSHOT:
        FRAME_SEND(network, to, FRAME_STATE_NEEDED, message->install_snapshot.term,
                   consensus->snapshot_index, consensus->snapshot_term);
        break;
    case RAFT_TIMEOUT_NOW:
        FRAME_SEND(network, to, FRAME_TIMEOUT_NOW, message->timeout_now.term,
                   message->timeout_now.last_log_index, message->timeout_now.last_log_term);
        break;
    }
}

static uint64_t read_counter(struct fields *fields)
{
    uint64_t number = fields_uint(fields);
    fields->failed |= number > HIGHEST_COUNTER && WORKAROUND(VALIDATE_MESSAGES);
    return number;
}

static void deliver(struct consensus *consensus, uint64_t peer, struct raft_message message)
{
    message.server_id = peer;
    message.server_address = "peer"; /* links go by id */
    driver_step(consensus, (struct raft_event){.type = RAFT_RECEIVE, .receive.message = &message});
}

/* Reads the entries into consensus->entries, which borrow from the frame. */
static bool read_entries(struct consensus *consensus, const struct raft_append_entries *append,
                         struct fields *fields)
{
    bool valid = append->prev_log_term <= append->term &&
                 (append->prev_log_index == 0) == (append->prev_log_term == 0);
    uint64_t lowest_term = append->prev_log_term;
    consensus->entries.count = 0;
    while (fields->left) {
        struct entry entry = entry_read(fields);
        struct members members;
        valid = valid && entry.term >= lowest_term && entry.term <= append->term &&
                (entry.type != ENTRY_MEMBERS || members_decode(entry.payload, &members));
        lowest_term = entry.term;
        VECTOR_PUSH(consensus->entries,
                    (struct raft_entry){entry.term,
                                        (enum raft_entry_type)entry.type,
                                        {(void *)entry.payload.data, entry.payload.size},
                                        NULL});
    }
    return !fields->failed && (valid || !WORKAROUND(VALIDATE_MESSAGES));
}

/* Delivers the first `count` entries of `*append`, and moves it past them. */
static void deliver_piece(struct consensus *consensus, uint64_t peer,
                          struct raft_append_entries *append, unsigned count)
{
    struct raft_message message = {.type = RAFT_APPEND_ENTRIES, .append_entries = *append};
    message.append_entries.n_entries = count;
    /* libraft frees the batch if it keeps no entry, and otherwise store_entries does. */
    void *batch = count ? must_have(raft_malloc(1)) : NULL;
    for (unsigned i = 0; i < count; i++)
        append->entries[i].batch = batch;
    deliver(consensus, peer, message);
    if (!count)
        return;
    append->prev_log_index += count;
    append->prev_log_term = append->entries[count - 1].term;
    append->entries += count;
    append->n_entries -= count;
}

/* Entries up to the snapshot are committed, so they match any current leader's. libraft no longer
 * knows them, and would refuse the message. */
static void skip_to_snapshot(const struct consensus *consensus, struct raft_append_entries *append)
{
    if (append->prev_log_index >= consensus->snapshot_index)
        return;
    unsigned skipped =
        (unsigned)MIN(append->n_entries, consensus->snapshot_index - append->prev_log_index);
    if (skipped)
        append->entries += skipped;
    append->n_entries -= skipped;
    append->prev_log_index = consensus->snapshot_index;
    append->prev_log_term = consensus->snapshot_term;
}

/* libraft can undo only one change. A leader makes the next only once the last has committed, so
 * the change that `rest` starts with proves that, even if the sender's commit index is behind. */
static void settle_earlier_change(struct consensus *consensus,
                                  const struct raft_append_entries *rest)
{
    if (driver_term_at(consensus, rest->prev_log_index) == rest->prev_log_term &&
        WORKAROUND(COMMIT_CHANGE_BEFORE_NEXT))
        driver_settle_change(consensus, rest->prev_log_index);
}

static bool receive_append(struct consensus *consensus, uint64_t peer, struct fields *fields)
{
    struct raft_append_entries append = {.term = read_counter(fields)};
    append.prev_log_index = read_counter(fields);
    append.prev_log_term = read_counter(fields);
    append.leader_commit = read_counter(fields);
    if (!read_entries(consensus, &append, fields) ||
        (driver_leads(consensus) && append.term == consensus->raft.current_term))
        return false;
    append.entries = consensus->entries.items;
    append.n_entries = (unsigned)consensus->entries.count;

    consensus->answering_stale_term = append.term < consensus->raft.current_term;
    if (!consensus->answering_stale_term) {
        consensus->leader = peer;
        consensus->leader_term = append.term;
        consensus->leader_commit_index = append.leader_commit;
        consensus->leader_heard_ms = driver_now_ms(consensus);
        skip_to_snapshot(consensus, &append);
    }
    /* libraft files a change of members under the first new index of its message, so each starts
     * a piece. The piece before it, even if empty, lets the previous change be settled first. */
    for (unsigned i = 0; i < append.n_entries && WORKAROUND(SPLIT_AT_MEMBER_CHANGES); i++) {
        if (append.entries[i].type == RAFT_CHANGE && (i || WORKAROUND(COMMIT_CHANGE_BEFORE_NEXT))) {
            deliver_piece(consensus, peer, &append, i);
            settle_earlier_change(consensus, &append);
            i = 0;
        }
    }
    deliver_piece(consensus, peer, &append, append.n_entries);
    consensus->answering_stale_term = false;
    return true;
}

static void read_append_result(struct consensus *consensus, uint64_t id, struct fields *fields,
                               struct raft_append_entries_result *result)
{
    result->version = APPEND_RESULT_VERSION;
    result->term = read_counter(fields);
    result->rejected = read_counter(fields);
    result->last_log_index = read_counter(fields);
    struct peer *peer = driver_peer(consensus, id);
    uint64_t known_commit = fields->left ? read_counter(fields) : 0; /* since BULK_VERSION */
    if (peer)
        peer->feed.told_commit = MAX(peer->feed.told_commit, known_commit);
    if (peer && result->rejected)
        feed_restart(&peer->feed);
    /* While it probes, libraft would go back below what the member has acknowledged since, and then
     * wait for an ack that tells it something new. */
    if (result->rejected && result->rejected <= consensus_match_index(consensus, id) &&
        WORKAROUND(IGNORE_OVERTAKEN_REFUSALS))
        result->rejected = result->last_log_index = 0;
}

static void read_vote(struct consensus *consensus, uint64_t peer, struct fields *fields,
                      struct raft_request_vote *vote)
{
    vote->version = VOTE_VERSION;
    vote->candidate_id = peer;
    vote->term = read_counter(fields);
    vote->last_log_index = read_counter(fields);
    vote->last_log_term = read_counter(fields);
    vote->disrupt_leader = fields_small(fields, 1);
    vote->pre_vote = fields_small(fields, 1);
    /* A node that was handed the lead insists on it in every election until it hears of a leader,
     * which a removed one never does. */
    if (!driver_is_voter(consensus, peer) && WORKAROUND(ONLY_VOTERS_DISRUPT))
        vote->disrupt_leader = false;
    /* libraft would refuse until this node's own, longer timer has run out. */
    if (!driver_leads(consensus) && WORKAROUND(VOTE_AFTER_SILENCE) &&
        driver_now_ms(consensus) - consensus->leader_heard_ms >=
            consensus->options.election_timeout_ms)
        vote->disrupt_leader = true;
}

/* libraft lets no standby vote. But this node may have been promoted by an entry that it has yet to
 * get, from a leader that cannot be elected without it. Candidates ask only whom they count. */
static void deliver_vote(struct consensus *consensus, uint64_t peer, struct raft_message message)
{
    const struct member *self = members_find(&consensus->members, consensus->options.id);
    int *role = self && !self->votes && WORKAROUND(STANDBYS_ANSWER_CANDIDATES)
                    ? &consensus->raft.configuration.servers[self - consensus->members.items].role
                    : NULL;
    if (role)
        *role = RAFT_VOTER;
    deliver(consensus, peer, message);
    if (role)
        *role = RAFT_STANDBY;
}

/* libraft reads a candidate's state even in a follower, where the memory holds a pointer. By its
 * bits, the follower may take up the term of a pre-vote, and so depose a healthy leader. */
static bool awaits_votes(const struct consensus *consensus)
{
    return consensus->raft.state == RAFT_CANDIDATE || !WORKAROUND(IGNORE_LATE_VOTES);
}

bool raft_message_receive(struct consensus *consensus, uint64_t peer, enum frame_type type,
                          struct fields *fields)
{
    struct raft_message message = {0};
    if (type == FRAME_APPEND)
        return receive_append(consensus, peer, fields);
    if (type == FRAME_APPEND_RESULT) {
        message.type = RAFT_APPEND_ENTRIES_RESULT;
        read_append_result(consensus, peer, fields, &message.append_entries_result);
    } else if (type == FRAME_VOTE) {
        message.type = RAFT_REQUEST_VOTE;
        read_vote(consensus, peer, fields, &message.request_vote);
    } else if (type == FRAME_VOTE_RESULT) {
        message.type = RAFT_REQUEST_VOTE_RESULT;
        message.request_vote_result.version = VOTE_RESULT_VERSION;
        message.request_vote_result.term = read_counter(fields);
        message.request_vote_result.vote_granted = fields_small(fields, 1);
        message.request_vote_result.pre_vote = fields_small(fields, 1);
    } else {
        message.type = RAFT_TIMEOUT_NOW;
        message.timeout_now.term = read_counter(fields);
        message.timeout_now.last_log_index = read_counter(fields);
        message.timeout_now.last_log_term = read_counter(fields);
    }
    if (fields->failed)
        return false;
    if (type == FRAME_VOTE)
        deliver_vote(consensus, peer, message);
    else if (type != FRAME_VOTE_RESULT || awaits_votes(consensus))
        deliver(consensus, peer, message);
    return true;
}
