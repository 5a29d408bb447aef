/* locks: runs of rows that a session holds, and how they move as the text changes.
 *
 * A lock's range starts a row and ends one. If it holds the last row, it ends at length + 1.
 * Locks overlap only if they belong to one session. */
#pragma once

#include "state/document.h"
#include "state/sessions.h"

struct lock {
    UT_hash_handle hh;
    uint64_t fence;
    struct range range;
    struct document *document;
    struct session *session;
    struct lock *prev, *next; /* of that session */
};

struct lock *lock_find(struct state *state, uint64_t fence);
void lock_grant(struct state *state, uint64_t fence, struct document *document,
                struct session *session, struct range range);
void lock_release(struct state *state, struct lock *lock, enum lock_event why);

/* Call once `edit` is applied. `author` is the session that made it, or NULL. */
void locks_follow_edit(struct state *state, struct document *document, const struct edit *edit,
                       const struct session *author);

/* Names the holder, if no other is named yet, and adds the locked rows that `wanted` meets. */
void conflict_add(struct lock_conflict *conflict, const struct session *holder, struct range locked,
                  const struct rope *rope, struct range wanted);

void locks_load(struct state *state);
void locks_freeze(struct document *document, struct batch *batch);
void locks_free(struct state *state);
