/* tally: how often a run reached each path that is worth reaching. */
#pragma once

#include <stdint.h>

/* The cuts are in the order of enum storage_step. */
#define TALLIES(X)                                               \
    X(COMMITS, "entries committed")                              \
    X(INFERRED_COMMITS, "of them first known to a follower")     \
    X(ELECTIONS, "elections won")                                \
    X(MEMBER_CHANGES, "changes of members")                      \
    X(MERGES, "merges")                                          \
    X(SEGMENTS_REMOVED, "segments compacted or dropped")         \
    X(STATE_TRANSFERS, "state transfers")                        \
    X(REPLICA_CHECKS, "checks of a replica")                     \
    X(CRASHES, "crashes")                                        \
    X(CUTS_AT_VOTE, "crashes at a write of the vote")            \
    X(CUTS_AT_NEWEST, "crashes at a note of the newest segment") \
    X(CUTS_AT_LOG_WRITE, "crashes at a write of the log")        \
    X(CUTS_AT_TRUNCATION, "crashes at a truncation of the log")  \
    X(CUTS_AT_REMOVAL, "crashes at a removal of a segment")      \
    X(CUTS_AT_MERGE, "crashes at a merge")                       \
    X(CUTS_AT_SWAP, "crashes at the swap of a copied store")     \
    X(TORN_WRITES, "torn writes")                                \
    X(LOST_WRITES, "jobs lost in a crash")                       \
    X(PARTITIONS, "partitions")                                  \
    X(FRAMES_LOST_IN_RESETS, "frames lost in resets")            \
    X(FRAMES_DROPPED, "Raft frames dropped")                     \
    X(FRAMES_REPEATED, "Raft frames repeated")                   \
    X(FRAMES_REORDERED, "Raft frames reordered")                 \
    X(PAUSES, "nodes paused")                                    \
    X(CLOCK_JUMPS, "clock jumps")                                \
    X(DISK_FULL_REFUSALS, "writes refused for full disks")       \
    X(WRITES, "writes acknowledged")                             \
    X(UNKNOWN_OUTCOMES, "writes of unknown outcome")             \
    X(READS, "linearizable reads")                               \
    X(EDITS, "editors' ops acknowledged")                        \
    X(TRANSFORMS, "ops transformed by editors")                  \
    X(RESENDS, "ops resent")                                     \
    X(RESENDS_OF_COMMITTED, "ops resent that had committed")     \
    X(FIXUPS, "fixups")                                          \
    X(ROLLBACKS, "ops refused and rolled back")                  \
    X(CONVERGENCES, "editors' texts compared")                   \
    X(GRANTS, "locks granted")                                   \
    X(LOCK_CONFLICTS, "locks refused")                           \
    X(FENCED_EDITS, "fenced ops committed")                      \
    X(STALE_FENCES, "stale fences refused")                      \
    X(RENEWALS, "sessions renewed")                              \
    X(EXPIRIES, "sessions expired")                              \
    X(WHOLE_GRANTS, "whole documents locked")                    \
    X(PATH_GRANTS, "paths locked")                               \
    X(ROW_ID_GRANTS, "rows locked by id")                        \
    X(WAITS_GRANTED, "waits that ended in a grant")              \
    X(WAITS_FAILED, "waits that ended without one")              \
    X(NAME_GRANTS, "names locked")                               \
    X(NAME_HANDOVERS, "of them handed to a waiter")              \
    X(NAME_SHARINGS, "of them beside another lock")              \
    X(REENTRIES, "named locks entered again")                    \
    X(SEGMENTS, "segments of a counter taken")                   \
    X(SNOWFLAKE_RUNS, "runs of Snowflake ids taken")             \
    X(STRICT_EDITS, "edits in strict mode")                      \
    X(JSON_EDITS, "edits of JSON")                               \
    X(STAGINGS, "large edits staged")                            \
    X(STAGED_EDITS, "of them committed")                         \
    X(DELETES, "documents deleted")                              \
    X(NAMINGS, "versions named")                                 \
    X(RESTORES, "versions restored")                             \
    X(PURGES, "documents purged")                                \
    X(REPLAYS, "past versions compared")                         \
    X(CHECKPOINT_REPLAYS, "of them from a checkpoint")           \
    X(NAMED_REPLAYS, "of them kept only by a name")              \
    X(TRIMMED_READS, "past versions no longer kept")             \
    X(RELOADS, "editors left behind by a cut")

enum tally {
#define X(name, description) TALLY_##name,
    TALLIES(X)
#undef X
    TALLY_KINDS
};

static inline const char *tally_description(enum tally tally)
{
#define X(name, description) description,
    static const char *const descriptions[] = {TALLIES(X)};
#undef X
    return descriptions[tally];
}
