/* sessions: who may hold locks, and until when in cluster time.
 *
 * A request proves its session by the key, a hash of the secret. The secret itself never leaves
 * the node that its client talks to. */
#pragma once

#include "state/holders.h"

#define SESSION_KEY_BYTES 16
#define SESSION_MIN_TTL_MS 500
#define SESSION_MAX_TTL_MS 3600000

/* How long a holder surely has to come back after an election. */
#define SESSION_GRACE_MS 3000

struct session {
    UT_hash_handle hh, by_key;
    uint64_t id;
    char key[SESSION_KEY_BYTES];
    struct bytes user;
    struct credential credential; /* with which it was last opened, resumed or renewed */
    uint64_t ttl_ms;
    uint64_t deadline_ms;
    bool had_grace; /* since its last renewal */
    bool changed;
    struct lock *locks;
    size_t lock_count;
    struct holder *holder;
};

/* Such a session holds a prepared transaction's locks. Only that transaction's decision ends it. */
static inline bool session_is_prepared(const struct session *session)
{
    return !session->ttl_ms;
}

#define PREPARED_REFUSAL "a prepared transaction holds it, until that is committed or aborted"

/* Returns the key, which lives in `key`. */
struct bytes session_key_of(struct bytes secret, char key[SESSION_KEY_BYTES]);

struct session *session_find(struct state *state, uint64_t id);
struct session *session_find_by_key(struct state *state, struct bytes key);

/* NULL unless the key is that of a live session of `user`. */
struct session *session_prove(struct state *state, struct bytes key, struct bytes user);

void session_open(struct state *state, uint64_t id, struct bytes key, struct bytes user,
                  uint64_t ttl_ms);
void session_renew(struct state *state, struct session *session);
void session_bind(struct state *state, struct session *session,
                  const struct credential *credential);
void session_end(struct state *state, struct session *session, enum lock_event why);

/* Moves cluster time on, and ends the sessions that it passes. */
void sessions_advance_clock(struct state *state, uint64_t clock_ms);
void sessions_grant_grace(struct state *state);

void sessions_load(struct state *state);
void sessions_freeze(struct state *state, struct batch *batch);
void sessions_free(struct state *state);
