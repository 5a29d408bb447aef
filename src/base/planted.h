/* planted: bugs that a test build can be told to have, to show that the fault tests catch them.
 * The release build holds none of them. */
#pragma once

#include <stdbool.h>

/* clang-format off */
#define PLANTED_BUGS(X)      \
    X(ACK_BEFORE_SYNC)       \
    X(SKIP_SYNC)             \
    X(ACK_BEFORE_COMMIT)     \
    X(READ_UNCONFIRMED)      \
    X(NO_RESEND_DETECTION)   \
    X(FENCE_UNCHECKED)       \
    X(LOCKS_UNCHECKED)       \
    X(WRONG_TIE_BREAK)       \
    X(FORWARD_REPEATED)      \
    X(EARLY_EXPIRY)          \
    X(GAP_UNANNOUNCED)       \
    X(VOTE_FORGOTTEN)        \
    X(FULL_FOR_EVER)         \
    X(QUEUE_JUMPED)          \
    X(KEY_EXPIRES_EARLY)     \
    X(SYNC_IS_STALE)         \
    X(WATCH_DROPPED)         \
    X(ID_LEASE_FORGOTTEN)    \
    X(HALF_COMMITTED)        \
    X(UNANSWERED_NOT_UNDONE) \
    X(FEED_SKIPS_ON_RESUME)
/* clang-format on */

enum planted_bug {
    NO_PLANTED_BUG,
#define X(name) name,
    PLANTED_BUGS(X)
#undef X
};

#ifdef ROWLOCK_TEST_BUILD
/* Starts as the one that TEST_PLANTED_BUG names. */
extern enum planted_bug planted_bug;
#define PLANTED(name) (planted_bug == (name))
#else
#define PLANTED(name) false
#endif
