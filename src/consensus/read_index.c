/* Linearizable reads without a log entry or a lease. A node asks the leader for its commit index.
 * The leader answers once a majority has confirmed its term, in a probe sent after it was asked,
 * and once it knows of every commit that a follower could have known of then.
 * Each node has one question open, which covers all the reads that came before it. */
#include "consensus/driver.h"

#include "base/planted.h"

uint64_t consensus_read_ticket(struct consensus *consensus)
{
    return consensus->reads.wanted = consensus->reads.asked + 1;
}

uint64_t consensus_read_index(const struct consensus *consensus, uint64_t ticket)
{
    return ticket <= consensus->reads.granted ? consensus->reads.granted_index : 0;
}

/* Confirmations count only in the term that they were given in. */
static void follow_term(struct consensus *consensus)
{
    if (consensus->reads.term == consensus->raft.current_term)
        return;
    consensus->reads.term = consensus->raft.current_term;
    VECTOR_EACH (peer, consensus->peers) {
        peer->confirmed_round = 0;
        peer->ask.ticket = 0;
    }
}

static void take_ask(struct consensus *consensus, struct peer *peer, uint64_t nonce,
                     uint64_t ticket)
{
    struct reads *reads = &consensus->reads;
    if (!peer || !driver_leads(consensus) ||
        (peer->ask.nonce == nonce && peer->ask.ticket == ticket))
        return;
    reads->wanted_round = reads->sent_round + 1;
    peer->ask =
        (struct read_ask){nonce, ticket, reads->wanted_round, commits_highest_known(consensus)};
}

static void take_grant(struct reads *reads, uint64_t nonce, uint64_t ticket, uint64_t index)
{
    if (nonce != reads->nonce || ticket != reads->asked || ticket == reads->granted)
        return;
    reads->granted = ticket;
    reads->granted_index = index;
}

bool reads_receive(struct consensus *consensus, uint64_t id, enum frame_type type,
                   struct fields *fields)
{
    /* A nonce and a ticket, or a term and a round. */
    uint64_t scope = fields_uint(fields), number = fields_uint(fields);
    uint64_t index = type == FRAME_READ_GRANT ? fields_uint(fields) : 0;
    if (fields->failed)
        return false;
    follow_term(consensus);
    struct peer *peer = driver_peer(consensus, id);
    bool current = scope == consensus->raft.current_term;
    if (type == FRAME_READ_ASK)
        take_ask(consensus, peer, scope, number);
    else if (type == FRAME_READ_GRANT)
        take_grant(&consensus->reads, scope, number, index);
    else if (type == FRAME_PROBE && current)
        FRAME_SEND(consensus->options.network, id, FRAME_PROBE_ANSWER, scope, number);
    else if (type == FRAME_PROBE_ANSWER && current && peer)
        peer->confirmed_round = MAX(peer->confirmed_round, number);
    return true;
}

static void send_probe(struct consensus *consensus)
{
    struct reads *reads = &consensus->reads;
    reads->sent_round = reads->wanted_round;
    VECTOR_EACH (peer, consensus->peers) {
        if (peer->id == consensus->options.id)
            peer->confirmed_round = reads->sent_round;
        else if (driver_is_voter(consensus, peer->id))
            FRAME_SEND(consensus->options.network, peer->id, FRAME_PROBE, reads->term,
                       reads->sent_round);
    }
}

static bool is_confirmed(const struct consensus *consensus, uint64_t round)
{
    size_t confirmations = 0;
    VECTOR_EACH (peer, consensus->peers)
        confirmations += peer->confirmed_round >= round && driver_is_voter(consensus, peer->id);
    return confirmations > members_count_voters(&consensus->members) / 2 ||
           PLANTED(READ_UNCONFIRMED);
}

static void grant_confirmed(struct consensus *consensus)
{
    /* Until it commits in its own term, a leader may not know all that has committed. */
    uint64_t index = consensus->commit_index;
    VECTOR_EACH (peer, consensus->peers) {
        struct read_ask *ask = &peer->ask;
        if (!ask->ticket || index < ask->index ||
            driver_term_at(consensus, index) != consensus->raft.current_term ||
            !is_confirmed(consensus, ask->round))
            continue;
        if (peer->id == consensus->options.id)
            take_grant(&consensus->reads, ask->nonce, ask->ticket, index);
        else
            FRAME_SEND(consensus->options.network, peer->id, FRAME_READ_GRANT, ask->nonce,
                       ask->ticket, index);
        ask->ticket = 0;
    }
}

static void ask_leader(struct consensus *consensus)
{
    struct reads *reads = &consensus->reads;
    if (reads->granted == reads->asked && reads->wanted > reads->asked) {
        reads->asked = reads->wanted;
        reads->asked_leader = 0;
    }
    uint64_t leader = reads->granted < reads->asked ? consensus_leader(consensus) : 0;
    if (!leader || leader == reads->asked_leader)
        return;
    reads->asked_leader = leader;
    if (leader == consensus->options.id)
        take_ask(consensus, driver_peer(consensus, leader), reads->nonce, reads->asked);
    else
        FRAME_SEND(consensus->options.network, leader, FRAME_READ_ASK, reads->nonce, reads->asked);
}

/* A link reset may have lost any of the four frames. */
void reads_tick(struct consensus *consensus)
{
    follow_term(consensus);
    consensus->reads.asked_leader = 0;
    bool waiting = false;
    VECTOR_EACH (peer, consensus->peers)
        waiting |= peer->ask.ticket != 0;
    if (waiting && driver_leads(consensus))
        send_probe(consensus);
}

void reads_flush(struct consensus *consensus)
{
    follow_term(consensus);
    if (driver_leads(consensus))
        grant_confirmed(consensus);
    ask_leader(consensus);
    if (driver_leads(consensus) && consensus->reads.wanted_round > consensus->reads.sent_round) {
        send_probe(consensus);
        grant_confirmed(consensus);
    }
}
