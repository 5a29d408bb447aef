/* state: what the log's entries add up to. Loop thread only; no clock and no randomness.
 *
 * It is the store, plus what has changed since the last merge, plus a cache. Sessions and locks
 * are always in memory. On a leader it runs ahead of the commit index. */
#pragma once

#include "base/table.h"
#include "ot/rope.h"
#include "state/charter.h"
#include "state/history.h"
#include "state/ledger.h"
#include "state/meta.h"

struct document;
struct lock;
struct session;

enum lock_event {
    LOCK_HELD, /* granted, or its rows or path changed */
    LOCK_UNLOCKED,
    LOCK_BROKEN,
    LOCK_ROWS_DELETED,
    LOCK_SESSION_ENDED,
    LOCK_SESSION_EXPIRED,
    LOCK_SESSION_REVOKED,
    LOCK_WAIT_EXPIRED
};

/* Hears what apply does. The arguments last only for the call. Each is optional. */
struct state_listener {
    void (*will_edit)(struct state_listener *self, struct document *document,
                      const struct edit *edit);
    void (*edited)(struct state_listener *self, const struct document *document, struct edit *edit);
    void (*lock_changed)(struct state_listener *self, const struct lock *lock,
                         enum lock_event event);
    void (*session_ended)(struct state_listener *self, const struct session *session,
                          enum lock_event why);
    void (*mode_changed)(struct state_listener *self, const struct document *document);
    void (*title_changed)(struct state_listener *self, const struct document *document);
    /* `account` is a user or a link's id; if it is empty, it could be anyone. */
    void (*rights_ended)(struct state_listener *self, struct bytes account);
    void (*announced)(struct state_listener *self, struct bytes topic, struct bytes text);
};

#define STATE_TELL(state, event, ...)                               \
    ((state)->listener && (state)->listener->event                  \
         ? (state)->listener->event((state)->listener, __VA_ARGS__) \
         : (void)0)

/* How far a leader's searches for old history and receipts have got. It is no part of what is
 * replicated. */
struct sweep {
    struct buffer last_key;
    uint64_t paused_ms, pause_ms;
    uint64_t oldest_receipt_ms, next_alarm_review_ms;
};

/* These numbers are stored. */
enum alarm_kind {
    ALARM_REDIS_KEY,
    ALARM_ZNODE,
    ALARM_TRANSACTION,
    ALARM_COORDINATION,
    ALARM_FORGET_TRANSACTION,
    ALARM_FORGET_COORDINATION,
    ALARM_KINDS
};

struct state {
    struct store *store;
    struct state_listener *listener;
    struct meta meta;
    struct charter charter;
    uint64_t charter_index; /* of its last change, if that came after the state was opened */
    uint64_t check_index;   /* likewise, of the last request to compare replicas */
    uint64_t rights_index;  /* no right has ended since */
    uint64_t merged_index;  /* the store holds everything up to here */
    uint64_t frozen_index;  /* and the batch under way up to here */
    struct arena scratch;   /* cleared by whoever starts a decision or an apply */

    struct document *documents;
    struct document *by_last_use; /* oldest first */
    size_t cached_bytes;
    VECTOR(struct document *) changed_documents, frozen_documents;
    VECTOR(struct document *) listed_late; /* some of the changed ones; see catalog.h */
    VECTOR(struct document *) loading;
    struct ledger *ledger;

    struct staging *stagings;
    struct {
        size_t applied_bytes, frozen_bytes, merged_bytes;
    } staged; /* totals since the state was opened */

    struct session *sessions_by_id, *sessions_by_key;
    struct holder *holders;
    VECTOR(uint64_t) changed_session_ids;
    uint64_t earliest_deadline_ms; /* or earlier */
    struct lock *locks;            /* by fence, and those that are waited for by ticket */
    struct lock *waiters;
    VECTOR(struct document *) loosened; /* where this entry may have made way for a waiter */

    uint64_t earliest_alarms_ms[ALARM_KINDS]; /* or earlier */
    struct feed *feed;
    struct redis_engine *redis; /* made when it is first needed; nothing in it is replicated */

    struct sweep sweep;
};

/* `listener` may be NULL. */
struct state *state_open(struct store *store, struct state_listener *listener);
void state_close(struct state *state);

void state_set_charter(struct state *state, const struct charter *charter);

/* Leaves it all zeros on a member that has no state yet. */
void charter_load(struct charter *charter, struct store *store);

/* Puts all that changed into `batch`. Only one batch may be under way, and no staging. */
void state_freeze(struct state *state, struct batch *batch);
void state_note_merged(struct state *state);
