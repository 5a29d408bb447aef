/* named_locks: locks on a name instead of on rows.
 *
 * They are ordinary locks, on a document that exists only in memory and only while it has any. A
 * holder is a session and an owner. It has at most one lock of each kind on a name, and one that
 * has the exclusive kind is the name's only holder. Each lock and wait is a record of the ledger.
 */
#pragma once

#include "state/effects.h"
#include "state/locks.h"

#define LOCK_NAME_MAX_BYTES DOCUMENT_ID_MAX_BYTES
#define LOCK_OWNER_MAX_BYTES 128
#define HOLDERS_PER_NAME_MAX 1000
#define LOCK_MAX_HOLDS 1000000

#define UNSTATED_HOLDS UINT64_MAX

/* The `text` of a request about a named lock. */
struct name_claim {
    struct bytes name, owner;
    uint64_t holds; /* that the holder expects to have afterwards */
    bool is_shared, breaks;
};

struct bytes name_claim_pack(struct arena *arena, const struct name_claim *claim);

/* The key of the name's document, and so of its topic. It lives in `key`. */
struct bytes lock_name_key(struct record_key *key, struct bytes name);

static inline struct bytes lock_name_in(struct bytes document_key)
{
    return bytes_from(document_key, TOPIC_OF_NAMED_LOCK.size);
}

static inline bool lock_is_named(const struct lock *lock)
{
    return document_is_lock_name(lock->document);
}

/* NULL while nobody holds it. */
struct document *lock_name_find(const struct state *state, struct bytes name);

/* The first name that is held, starts with `prefix` and sorts behind `after`, or NULL. */
struct document *lock_name_find_next(struct state *state, struct arena *arena, struct bytes prefix,
                                     struct bytes after);

static inline bool locks_have_one_holder(const struct lock *a, const struct lock *b)
{
    return a->session == b->session && bytes_equal(a->owner, b->owner);
}

/* The lock or the waiter that keeps a newcomer from having `wanted`, or NULL. */
const struct lock *named_lock_find_obstacle(const struct lock *wanted);

/* With a deadline, it is waited for. */
void effect_named_lock(struct effects *effects, uint64_t fence, uint64_t session_id,
                       const struct name_claim *claim, uint64_t deadline_ms);
void effect_holds(struct effects *effects, uint64_t fence, uint64_t holds);

/* Both decide a request that frees `lock`: the first any lock, and the second a named one that is
 * known to be the caller's. */
struct decision;
void decision_release(struct decision *decision, const struct lock *lock);
void decision_release_named(struct decision *decision, const struct lock *lock);

/* For locks.c. */

/* A waiter that can be granted, or NULL. */
struct lock *named_lock_next_in_turn(const struct document *document);

void named_lock_store(struct state *state, const struct lock *lock);
void named_lock_erase(struct state *state, const struct lock *lock);
void named_locks_load(struct state *state);
