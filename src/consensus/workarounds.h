/* workarounds: the defects of libraft 0.22.1 that we steer around; see docs/architecture.md.
 *
 * Test builds can turn each one off, to show that its test then fails. */
#pragma once

#include <stdbool.h>

enum workaround {
    SPLIT_AT_MEMBER_CHANGES,
    COMMIT_CHANGE_BEFORE_NEXT,
    BLANK_STALE_REPLIES,
    COMMIT_BEFORE_CHANGING_MEMBERS,
    SOLE_VOTER_RAISES_TERM,
    OWN_COMMIT_INDEX,
    EAGER_HEARTBEATS,
    COMMIT_NOTICES,
    VOTE_AFTER_SILENCE,
    CATCH_UP_BEFORE_HANDOVER,
    LIMIT_BYTES_IN_FLIGHT,
    VALIDATE_MESSAGES,
    TELL_PRE_VOTERS_THE_TERM,
    IGNORE_LATE_VOTES,
    STANDBYS_ANSWER_CANDIDATES,
    STANDBYS_GET_COMMITTED_CHANGES,
    ONLY_VOTERS_DISRUPT,
    RETRY_SNAPSHOTS_SOON,
    IGNORE_OVERTAKEN_REFUSALS,
    WORKAROUND_COUNT
};

#ifdef ROWLOCK_TEST_BUILD
extern bool workaround_disabled[WORKAROUND_COUNT];
#define WORKAROUND(name) (!workaround_disabled[name])
#else
#define WORKAROUND(name) true
#endif
