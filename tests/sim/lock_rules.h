/* lock_rules: what locks and sessions promise, checked against each entry that commits.
 *
 * A user who edits has at most one session at a time, so an edit's user says whether it is the
 * holder's. */
#pragma once

#include "sim/sim.h"
#include "state/locks.h"

/* The user who purges, which no lock prevents. */
#define PURGER "purger"

struct known_lock {
    uint64_t fence;
    struct buffer text; /* of its rows, as the holder left them */
    bool text_is_current;
};

struct known_session {
    uint64_t id;
    uint64_t promised_until_ms, expired_ms; /* by the fastest clock; 0 until they are known */
};

/* Start with only `sim` set. */
struct lock_rules {
    struct sim *sim;
    uint64_t highest_fence;
    VECTOR(struct known_lock) held;
    VECTOR(struct known_session) sessions;
    struct buffer scratch;
};

/* While an entry is applied. `fence` is the one that the edit's request carried, or 0. */
void lock_rules_see_edit(struct lock_rules *rules, const struct document *document,
                         const struct edit *edit, uint64_t fence);
void lock_rules_see_lock(struct lock_rules *rules, const struct lock *lock, enum lock_event event);
void lock_rules_see_expiry(struct lock_rules *rules, uint64_t session_id);

/* After it. */
void lock_rules_check(struct lock_rules *rules, struct state *state);

/* A client was told that its session lasts at least until then, by the fastest clock. */
void lock_rules_see_promise(struct lock_rules *rules, uint64_t session_id, uint64_t until_ms);

void lock_rules_free(struct lock_rules *rules);
