/* consensus: one node's part in Raft. Loop thread only.
 *
 * Calls only queue their work. consensus_flush, once a turn, starts one log write and puts
 * together what each peer gets. */
#pragma once

#include "consensus/log.h"
#include "consensus/network.h"
#include "store/store.h"

struct consensus_options {
    uint64_t id;
    struct host *host;
    struct disk *disk;
    struct network *network;
    struct store *store;
    uint64_t election_timeout_ms; /* tick ten times as often */
    size_t log_retention_bytes;   /* kept for lagging members, beyond what the store has merged */
};

/* How far a store has got. To libraft, this is a snapshot. */
struct manifest {
    uint64_t index, term; /* 0 on a member that has no state yet */
    uint64_t members_index;
    struct bytes members;
};

enum role {
    ROLE_FOLLOWER,
    ROLE_CANDIDATE,
    ROLE_LEADER,
    ROLE_STANDBY
};

/* Writes the files of a new member. Without them, consensus_open takes the log to be lost. */
void consensus_prepare_disk(struct disk *disk);

struct consensus *consensus_open(const struct consensus_options *options,
                                 const struct manifest *manifest);

/* No job may be under way. */
void consensus_close(struct consensus *consensus);

void consensus_tick(struct consensus *consensus);
void consensus_link_up(struct consensus *consensus, uint64_t peer);
void consensus_flush(struct consensus *consensus);

/* False if the frame is malformed. */
bool consensus_receive(struct consensus *consensus, uint64_t peer, enum frame_type type,
                       struct fields *fields);

enum role consensus_role(const struct consensus *consensus);
uint64_t consensus_term(const struct consensus *consensus);

/* The leader of the current term, or 0 if none was heard lately. */
uint64_t consensus_leader(const struct consensus *consensus);

/* The latest in the log, committed or not. */
const struct members *consensus_members(const struct consensus *consensus);
uint64_t consensus_members_index(const struct consensus *consensus);

/* One change at a time, of one member. */
bool consensus_may_change_members(const struct consensus *consensus);
void consensus_change_members(struct consensus *consensus, const struct members *members);

/* Pauses writes for a while, so that another voter can catch up and take over. */
void consensus_hand_over(struct consensus *consensus, uint64_t successor);

/* How much of the log a member has synced, as far as this node knows as its leader. */
uint64_t consensus_match_index(const struct consensus *consensus, uint64_t id);

/* Never goes back, and may be ahead of what this node has synced. */
uint64_t consensus_commit_index(const struct consensus *consensus);

/* The highest that this node has heard of. */
uint64_t consensus_leader_commit_index(const struct consensus *consensus);

/* For reading only. */
struct log *consensus_log(struct consensus *consensus);

/* Whether this node leads, and may append now. */
bool consensus_has_room(const struct consensus *consensus);

/* Before a leader works on that much at once. If this returns true, the others will wait longer for
 * it than usual, once the turn has ended and they have heard. */
bool consensus_ask_for_time(struct consensus *consensus, size_t size_bytes);

/* Appends a command. consensus_flush must follow before any frame, tick or job's end. */
void consensus_append(struct consensus *consensus, struct bytes payload);

/* A read that starts now is linearizable once this node has applied its ticket's index. */
uint64_t consensus_read_ticket(struct consensus *consensus);

/* 0 until a majority has confirmed the leader. */
uint64_t consensus_read_index(const struct consensus *consensus, uint64_t ticket);

/* The store has synced this much, so the log before it may go. */
void consensus_note_merged(struct consensus *consensus, const struct manifest *manifest);

/* A node too far behind for the log fetches a copy of the leader's store. This returns the copy
 * once it is whole and no job is under way. The caller then closes it as the store's successor,
 * and if it takes over, opens consensus anew. */
struct store *consensus_take_copy(struct consensus *consensus);

/* Whether this node is that far behind, even if no copy is under way yet. */
bool consensus_needs_copy(const struct consensus *consensus);

/* 0 unless such a copy is under way. */
uint64_t consensus_copied_bytes(const struct consensus *consensus);
