/* holders: how many sessions and locks each user or link has, so that the leader can limit them
 * without going through all sessions. It follows from the sessions, and is not stored. */
#pragma once

#include "state/credential.h"
#include "state/state.h"

struct holder {
    UT_hash_handle hh;
    struct bytes key;
    size_t session_count, lock_count; /* waits count as locks */
};

/* Whom limits and revocations apply to: the user, or the link that a guest came by. */
static inline struct bytes holder_name(struct bytes user, const struct credential *credential)
{
    return credential->kind == CREDENTIAL_LINK ? credential_id(credential) : user;
}

/* A link's part of a limit per user. */
static inline uint64_t link_share(uint64_t user_limit, uint64_t percent)
{
    return MAX(1, user_limit * percent / 100);
}

/* NULL if it has no session. */
struct holder *holder_find(const struct state *state, struct bytes name);

/* These two go by the session's credential, so it must not change between them. */
void holder_add_session(struct state *state, struct session *session);
void holder_remove_session(struct state *state, struct session *session);

/* `change` is 1 or -1. */
void holder_count_lock(struct session *session, int change);

/* Since the process started, as a leader. */
extern struct holder_refusals {
    uint64_t sessions, locks;
} holder_refusals;
