/* driver: the insides of consensus, shared by its files. */
#pragma once

#include <raft.h>

#include "consensus/consensus.h"
#include "consensus/workarounds.h"
#include "store/dump.h"

struct sent_frame {
    uint64_t last_index;
    size_t size;
};

/* What a leader has sent to one peer, and still owes it. */
struct feed {
    uint64_t term;
    uint64_t next, previous_term; /* next is 0 until libraft says where to start */
    uint64_t until;
    bool heartbeat_due;
    uint64_t told_commit, told_synced;
    VECTOR(struct sent_frame) unacknowledged;
    size_t unacknowledged_bytes;
};

/* A node's wish for a read index. */
struct read_ask {
    uint64_t nonce, ticket; /* ticket is 0 if there is none */
    uint64_t round;         /* the probe that has to be confirmed */
    uint64_t index;         /* which has to commit first */
};

struct peer {
    uint64_t id;
    struct feed feed;
    struct read_ask ask;
    uint64_t confirmed_round;
};

struct reads {
    uint64_t nonce; /* tells this process's tickets from its predecessor's */
    uint64_t wanted, asked, granted, granted_index;
    uint64_t asked_leader;
    uint64_t term, sent_round, wanted_round;
};

struct state_sender {
    struct job job;
    struct consensus *consensus;
    uint64_t peer, transfer_id, last_heard_ms;
    struct dump_reader reader;
    struct buffer part;
    size_t part_bytes;
    bool busy, failed;
};

struct state_receiver {
    struct job job;
    uint64_t peer, transfer_id, last_heard_ms; /* peer is 0 if no transfer is under way */
    struct store *copy;
    struct dump_checker checker;
    struct buffer part;
    const char *problem;
    uint64_t copied_bytes;
    bool busy;
};

/* Until when silence is no sign of failure. */
struct grace {
    uint64_t term, until_ms;
};

/* How far the leader of a term has said that its own log is synced. */
struct leader_sync {
    uint64_t term, index;
};

struct handover {
    uint64_t successor; /* 0 if there is none under way */
    uint64_t deadline_ms;
    bool ordered;
};

struct consensus {
    struct consensus_options options;
    struct raft raft;
    struct log *log;
    struct members members;
    uint64_t members_index, members_term; /* of the entry that `members` came from */
    bool members_may_revert;              /* that entry has not committed */
    VECTOR(struct peer) peers;            /* every member, this one too */

    uint64_t commit_index;
    uint64_t leader, leader_term, leader_heard_ms, leader_commit_index;
    struct leader_sync sync_told, sync_heard;
    struct handover handover;
    struct grace grace;
    uint64_t unlinked_tick_ms;         /* the last tick, if the leader's link was down at it */
    uint64_t submitted_index;          /* libraft knows the log up to here */
    bool answering_stale_term;         /* during a step */
    VECTOR(struct raft_entry) entries; /* for one step */

    uint64_t snapshot_index, snapshot_term; /* as libraft knows them */
    struct manifest merged;                 /* owns its members */
    uint64_t missing_index;                 /* has committed, but a leader could not send it */

    struct reads reads;
    struct state_sender sender;
    struct state_receiver receiver;
};

static inline uint64_t driver_now_ms(const struct consensus *consensus)
{
    return consensus->options.host->monotonic_ms(consensus->options.host);
}

static inline bool driver_leads(const struct consensus *consensus)
{
    return consensus->raft.state == RAFT_LEADER;
}

/* Steps libraft and carries out its update. Returns a refusal; any other failure is fatal. */
int driver_step(struct consensus *consensus, struct raft_event event);

/* Tells libraft that its latest change of members is final, if that lies at or before the index. */
void driver_settle_change(struct consensus *consensus, uint64_t committed_index);

bool driver_is_voter(const struct consensus *consensus, uint64_t id);

/* NULL if it is no member. */
struct peer *driver_peer(struct consensus *consensus, uint64_t id);

/* Also knows the term of the snapshot's entry. */
uint64_t driver_term_at(const struct consensus *consensus, uint64_t index);

struct raft_snapshot_metadata driver_metadata(const struct manifest *manifest);

/* Hands libraft the entries that were appended since the last step. */
void driver_submit(struct consensus *consensus);

/* changes.c */
void handover_flush(struct consensus *consensus);

/* grace.c */
bool grace_receive(struct consensus *consensus, uint64_t peer, struct fields *fields);
void grace_tick(struct consensus *consensus);

/* raft_messages.c */
void raft_message_send(struct consensus *consensus, const struct raft_message *message);
bool raft_message_receive(struct consensus *consensus, uint64_t peer, enum frame_type type,
                          struct fields *fields);

/* feed.c */
void feed_order(struct feed *feed, const struct raft_append_entries *order);
void feed_restart(struct feed *feed);
void feed_flush(struct consensus *consensus, struct peer *peer);

/* commits.c */
void commits_tell(struct consensus *consensus, struct peer *peer);
bool commits_receive(struct consensus *consensus, uint64_t peer, struct fields *fields);
void commits_infer(struct consensus *consensus);

/* On a leader: no member knows of a commit past this. */
uint64_t commits_highest_known(const struct consensus *consensus);

/* read_index.c */
bool reads_receive(struct consensus *consensus, uint64_t peer, enum frame_type type,
                   struct fields *fields);
void reads_tick(struct consensus *consensus);
void reads_flush(struct consensus *consensus);

/* compaction.c */
void compaction_tick(struct consensus *consensus);

/* state_transfer.c */
bool transfer_receive(struct consensus *consensus, uint64_t peer, enum frame_type type,
                      struct fields *fields);
void transfer_tick(struct consensus *consensus);
void transfer_close(struct consensus *consensus);
