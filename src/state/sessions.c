#include "state/sessions.h"

#include "base/crypto.h"
#include "base/pack.h"
#include "state/keys.h"
#include "state/locks.h"
#include "state/znodes/znodes.h"

struct bytes session_key_of(struct bytes secret, char key[SESSION_KEY_BYTES])
{
    char digest[SHA256_BYTES];
    sha256(secret, digest);
    memcpy(key, digest, SESSION_KEY_BYTES);
    return (struct bytes){key, SESSION_KEY_BYTES};
}

struct session *session_find(struct state *state, uint64_t id)
{
    struct session *session;
    HASH_FIND(hh, state->sessions_by_id, &id, sizeof id, session);
    return session;
}

struct session *session_find_by_key(struct state *state, struct bytes key)
{
    struct session *session = NULL;
    if (key.size)
        HASH_FIND(by_key, state->sessions_by_key, key.data, key.size, session);
    return session;
}

struct session *session_prove(struct state *state, struct bytes key, struct bytes user)
{
    struct session *session = session_find_by_key(state, key);
    return session && bytes_equal(session->user, user) && !session_is_prepared(session) ? session
                                                                                        : NULL;
}

static void mark_changed(struct state *state, struct session *session)
{
    if (!session->changed)
        VECTOR_PUSH(state->changed_session_ids, session->id);
    session->changed = true;
}

static struct session *add(struct state *state, uint64_t id, struct bytes key, struct bytes user,
                           uint64_t ttl_ms)
{
    ASSERT(key.size == SESSION_KEY_BYTES);
    struct session *session = NEW(struct session);
    session->id = id;
    memcpy(session->key, key.data, key.size);
    session->user = bytes_clone(user);
    session->ttl_ms = ttl_ms;
    HASH_ADD(hh, state->sessions_by_id, id, sizeof id, session);
    HASH_ADD(by_key, state->sessions_by_key, key, SESSION_KEY_BYTES, session);
    return session;
}

static void discard(struct state *state, struct session *session)
{
    TABLE_DELETE(hh, state->sessions_by_id, session);
    TABLE_DELETE(by_key, state->sessions_by_key, session);
    holder_remove_session(state, session);
    bytes_free(session->user);
    free(session);
}

void session_open(struct state *state, uint64_t id, struct bytes key, struct bytes user,
                  uint64_t ttl_ms)
{
    struct session *session = add(state, id, key, user, ttl_ms);
    holder_add_session(state, session);
    session_renew(state, session);
}

void session_renew(struct state *state, struct session *session)
{
    session->deadline_ms =
        session_is_prepared(session) ? UINT64_MAX : state->meta.clock_ms + session->ttl_ms;
    session->had_grace = false;
    state->earliest_deadline_ms = MIN(state->earliest_deadline_ms, session->deadline_ms);
    mark_changed(state, session);
}

void session_bind(struct state *state, struct session *session, const struct credential *credential)
{
    holder_remove_session(state, session);
    session->credential = *credential;
    holder_add_session(state, session);
    mark_changed(state, session);
}

void session_end(struct state *state, struct session *session, enum lock_event why)
{
    while (session->locks)
        lock_release(state, session->locks, why);
    znodes_end_session(state, session);
    STATE_TELL(state, session_ended, session, why);
    mark_changed(state, session);
    discard(state, session);
}

void sessions_advance_clock(struct state *state, uint64_t clock_ms)
{
    ASSERT(clock_ms >= state->meta.clock_ms);
    state->meta.clock_ms = clock_ms;
    if (clock_ms < state->earliest_deadline_ms)
        return;
    state->earliest_deadline_ms = UINT64_MAX;
    struct session *session, *next;
    HASH_ITER (hh, state->sessions_by_id, session, next) {
        if (session->deadline_ms <= clock_ms)
            session_end(state, session, LOCK_SESSION_EXPIRED);
        else
            state->earliest_deadline_ms = MIN(state->earliest_deadline_ms, session->deadline_ms);
    }
    locks_expire_waiters(state);
}

void sessions_grant_grace(struct state *state)
{
    uint64_t until_ms = state->meta.clock_ms + SESSION_GRACE_MS;
    for (struct session *session = state->sessions_by_id; session; session = session->hh.next) {
        if (session->had_grace || session->deadline_ms >= until_ms)
            continue;
        session->deadline_ms = until_ms;
        session->had_grace = true;
        mark_changed(state, session);
    }
}

static bool load_one(void *context, struct record record)
{
    struct state *state = context;
    struct fields fields = fields_unpack(&state->scratch, record.value);
    struct bytes key = fields_bytes(&fields), user = fields_bytes(&fields);
    struct session *session =
        add(state, record_key_last_number(record.key), key, user, fields_uint(&fields));
    session->deadline_ms = fields_uint(&fields);
    session->had_grace = fields_bool(&fields);
    session->credential = credential_read(&fields);
    holder_add_session(state, session);
    if (fields.failed)
        store_report_damage(record.key, "is malformed");
    arena_clear(&state->scratch);
    return true;
}

void sessions_load(struct state *state)
{
    struct record_key prefix;
    store_scan(state->store, record_key_named(&prefix, RECORD_SESSION, NO_BYTES), load_one, state);
}

void sessions_freeze(struct state *state, struct batch *batch)
{
    VECTOR_EACH (id, state->changed_session_ids) {
        struct record_key storage;
        struct bytes key = record_key_numbered(&storage, RECORD_SESSION, *id);
        struct session *session = session_find(state, *id);
        if (!session) {
            batch_delete(batch, key);
            continue;
        }
        session->changed = false;
        struct buffer *out = batch_begin_put(batch, key);
        pack_array(out, 6);
        pack_binary(out, (struct bytes){session->key, SESSION_KEY_BYTES});
        pack_string(out, session->user);
        pack_uint(out, session->ttl_ms);
        pack_uint(out, session->deadline_ms);
        pack_bool(out, session->had_grace);
        credential_pack(out, &session->credential);
        batch_end_put(batch, key);
    }
    state->changed_session_ids.count = 0;
}

void sessions_free(struct state *state)
{
    while (state->sessions_by_id)
        discard(state, state->sessions_by_id);
    VECTOR_FREE(state->changed_session_ids);
}
