/* locks: what sessions hold, and what they wait for.
 *
 * In a document, locks overlap only if they belong to one session; named_locks.h has the rule for
 * names. Waiters are granted in the order that they came, at the end of the entry that makes way
 * for them, so a document with waiters has locks. */
#pragma once

#include "state/document.h"
#include "state/extent.h"
#include "state/path_sketch.h"
#include "state/sessions.h"

#define LOCK_MAX_WAIT_MS 3600000
#define WAITERS_PER_DOCUMENT_MAX 1000

struct lock {
    UT_hash_handle hh;
    uint64_t fence;       /* while it is waited for, a ticket from the same series */
    uint64_t deadline_ms; /* of the wait, in cluster time; 0 once it is held */
    uint64_t ticket;      /* only while listeners hear how its wait has ended */
    size_t reach;         /* the furthest end of it and the locks before it in the document */
    struct extent extent; /* owns its path */
    struct path_sketch sketch;
    struct document *document;
    struct session *session;
    struct bytes owner; /* owned; this and the next two are only for a named lock */
    uint32_t holds;
    bool is_shared;
    struct lock *prev, *next; /* of that session */
    struct lock *waiter_prev, *waiter_next;
};

struct lock *lock_find(struct state *state, uint64_t fence);

struct lock_span {
    struct lock *const *items;
    size_t count;
};

/* A stretch of the document's locks that has all those that overlap `range`, and mostly no others.
 * Those after it start at the range's end or later. For a path's empty range, it is all. */
struct lock_span locks_near(const struct document *document, struct range range);

/* Grants it, or with a deadline puts it in the queue. */
void lock_add(struct state *state, uint64_t fence, struct document *document,
              struct session *session, struct extent extent, uint64_t deadline_ms);

/* The two halves of that, of which loading takes only the first. It copies `model`. */
struct lock *lock_make(struct state *state, const struct lock *model);
void lock_announce(struct state *state, struct lock *lock);

/* Also ends a wait. */
void lock_release(struct state *state, struct lock *lock, enum lock_event why);

/* Its extent has changed. */
void lock_note_moved(struct state *state, struct lock *lock, bool tell);

/* The first lock, or else the first of the document's first `waiter_count` waiters, that keeps
 * `session` from having `wanted`. A waiter that waits for this session's own lock does not. */
const struct lock *lock_find_obstacle(const struct document *document,
                                      const struct session *session, const struct extent *wanted,
                                      size_t waiter_count);

/* Has the document's waiters looked at again when the entry ends. */
void locks_loosen(struct state *state, struct document *document);

void locks_grant_waiters(struct state *state);
void locks_expire_waiters(struct state *state);

/* Names the holder, if there is one and no other is named yet, and adds the path, or the locked
 * rows that `wanted` meets. */
void conflict_add(struct lock_conflict *conflict, const struct session *holder,
                  const struct extent *extent, const struct rope *rope, struct range wanted);

void locks_load(struct state *state);
void locks_freeze(struct document *document, struct batch *batch);
void locks_free(struct state *state);

/* lock_moves.c. Call once `edit` is applied. `author` is the session that made it, or NULL. */
void locks_follow_edit(struct state *state, struct document *document, const struct edit *edit,
                       const struct session *author);
