/* Named locks. The session keeps count of its holds, so that each request can say how many there
 * are to be afterwards, and may be sent any number of times. */
#include <inttypes.h>
#include <stdio.h>

#include "client/sessions.h"

#define LOCK_PATH "/v1/locks/*"

static void begin_release(struct ask *ask, rowlock *client, const char *name, uint64_t fence)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, fence);
    ask_begin(ask, client, "DELETE", LOCK_PATH "/*", name, digits);
}

/* Those down to the inspector need the mutex. */

static struct hold *find_by_fence(const rowlock_session *session, uint64_t fence)
{
    VECTOR_EACH (hold, session->holds)
        if (fence && (*hold)->fence == fence)
            return *hold;
    return NULL;
}

static struct hold *find_or_add(rowlock_session *session, const char *name,
                                const rowlock_claim *claim)
{
    struct bytes owner = bytes_of(claim->owner ? claim->owner : "");
    VECTOR_EACH (hold, session->holds)
        if (bytes_equal((*hold)->name, bytes_of(name)) && bytes_equal((*hold)->owner, owner) &&
            (*hold)->is_shared == claim->shared)
            return *hold;
    struct hold *hold = NEW(struct hold);
    *hold =
        (struct hold){bytes_clone(bytes_of(name)), bytes_clone(owner), .is_shared = claim->shared};
    VECTOR_PUSH(session->holds, hold);
    return hold;
}

static void finish_change(rowlock_session *session, struct hold *hold, uint64_t count)
{
    hold->is_busy = false;
    hold->count = count;
    pthread_cond_broadcast(&session->changed);
    for (size_t i = 0; !count && i < session->holds.count; i++) {
        if (session->holds.items[i] == hold) {
            VECTOR_REMOVE(session->holds, i, 1);
            hold_free(hold);
            return;
        }
    }
}

static struct hold *next_to_inspect(const rowlock_session *session)
{
    struct hold *next = NULL;
    VECTOR_EACH (hold, session->holds)
        if ((*hold)->fence && !(*hold)->is_broken &&
            (!next || (*hold)->inspected_ms < next->inspected_ms))
            next = *hold;
    return next;
}

/* The inspector: a thread that finds out about locks that were broken. */

static bool has_gone(rowlock_session *session, const char *name, uint64_t fence)
{
    struct ask ask;
    rowlock_value *lock;
    ask_begin(&ask, session->client, "GET", LOCK_PATH, name);
    ask.is_never_stale = true;
    ask.call.is_cancelled = &session->is_over;
    ask_send(&ask, NULL, &lock);
    const rowlock_value *holders = rowlock_member(lock, "holders");
    bool is_missing = holders;
    for (size_t i = 0; i < rowlock_count(holders); i++)
        is_missing &= rowlock_number(rowlock_item(holders, i), "fence") != fence;
    rowlock_free(lock);
    return is_missing;
}

static void *keep_inspecting(void *context)
{
    rowlock_session *session = context;
    pthread_mutex_lock(&session->mutex);
    while (!session->is_over) {
        struct hold *hold = next_to_inspect(session);
        uint64_t due_ms = hold ? hold->inspected_ms + session_interval_ms(session) : UINT64_MAX;
        if (!hold || client_now_ms() < due_ms) {
            session_await_change(session, due_ms);
            continue;
        }
        struct bytes name = bytes_clone(hold->name);
        uint64_t fence = hold->fence;
        pthread_mutex_unlock(&session->mutex);
        bool is_broken = has_gone(session, name.data, fence);
        bytes_free(name);
        pthread_mutex_lock(&session->mutex);
        if ((hold = find_by_fence(session, fence))) {
            hold->is_broken = is_broken;
            hold->inspected_ms = client_now_ms();
        }
    }
    pthread_mutex_unlock(&session->mutex);
    return NULL;
}

/* Those that follow take the mutex, and their caller has made the hold busy. */

static bool error_means_loss(void)
{
    return client_failed_with(ERR_STALE_FENCE) || client_failed_with(ERR_SESSION_EXPIRED);
}

static rowlock_status lower(rowlock_session *session, struct hold *hold)
{
    struct ask ask;
    char left[24], key[64];
    snprintf(left, sizeof left, "%" PRIu64, hold->count - 1);
    /* Without its key, a repeat of the last release could not be told from a lock that was lost. */
    snprintf(key, sizeof key, "release-%" PRIu64, hold->fence);
    begin_release(&ask, session->client, hold->name.data, hold->fence);
    ask_query(&ask, "holds", left);
    ask.patience_ms = MIN(ask.patience_ms, session->ttl_ms);
    rowlock_conditions conditions = {.session = rowlock_session_secret(session),
                                     .idempotency_key = hold->count == 1 ? key : NULL};
    rowlock_status status = ask_send(&ask, &conditions, NULL);
    pthread_mutex_lock(&session->mutex);
    finish_change(session, hold, !status ? hold->count - 1 : error_means_loss() ? 0 : hold->count);
    pthread_mutex_unlock(&session->mutex);
    return status;
}

static void begin_raise(struct ask *ask, rowlock *client, const void *context)
{
    const struct hold *hold = context;
    ask_begin(ask, client, "POST", LOCK_PATH, hold->name.data);
    ask_json(ask, "shared", hold->is_shared ? "true" : NULL);
    ask_string(ask, "owner", hold->owner.size ? hold->owner.data : NULL);
    ask_number(ask, "holds", hold->count + 1);
}

static rowlock_status raise_count(rowlock_session *session, struct hold *hold, uint64_t wait_ms,
                                  uint64_t *fence)
{
    rowlock_status status = session_await_grant(session, begin_raise, hold, wait_ms, fence);
    pthread_mutex_lock(&session->mutex);
    if (!status) {
        hold->fence = *fence;
        hold->inspected_ms = client_now_ms();
    }
    finish_change(session, hold, !status ? hold->count + 1 : error_means_loss() ? 0 : hold->count);
    pthread_mutex_unlock(&session->mutex);
    return status;
}

/* NULL, with the error set, if it cannot be had by `end_ms`. */
static struct hold *take_turn(rowlock_session *session, const char *name,
                              const rowlock_claim *claim, uint64_t end_ms)
{
    struct hold *hold = NULL;
    pthread_mutex_lock(&session->mutex);
    if (session->is_over) {
        client_fail_with(ERR_SESSION_EXPIRED, "the session is over");
    } else if (!session->has_inspector &&
               !(session->has_inspector = session_start_thread(session, keep_inspecting))) {
        client_fail_with(ERR_INTERNAL, "cannot start a thread");
    } else {
        /* A thread that has the lock already is not in the queue, and will soon be done. */
        while ((hold = find_or_add(session, name, claim))->is_busy &&
               (hold->count || client_now_ms() < end_ms))
            session_await_change(session, hold->count ? UINT64_MAX : end_ms);
        if (hold->is_busy) {
            client_fail_with(ERR_LOCKED,
                             "another thread is asking for that lock as the same owner");
            hold = NULL;
        } else {
            hold->is_busy = true;
        }
    }
    pthread_mutex_unlock(&session->mutex);
    return hold;
}

rowlock_status rowlock_acquire(rowlock_session *session, const char *name,
                               const rowlock_claim *claim, uint64_t *fence)
{
    if (fence)
        *fence = 0;
    if (!session || !name || !fence)
        return client_refuse("a session, a name and a place for the fence are needed");
    static const rowlock_claim plain_claim;
    claim = claim ? claim : &plain_claim;
    uint64_t end_ms = client_now_ms() + MIN(claim->wait_ms, MAX_SAFE_INTEGER);
    struct hold *hold;
    /* A release that is still under way must not free what we are about to be given. */
    while ((hold = take_turn(session, name, claim, end_ms)) && hold->is_leaving)
        if (lower(session, hold) && !error_means_loss())
            return rowlock_last_error()->status;
    if (!hold)
        return ROWLOCK_REFUSED;
    uint64_t left_ms = end_ms - MIN(end_ms, client_now_ms());
    return raise_count(session, hold, left_ms, fence);
}

rowlock_status rowlock_release(rowlock_session *session, uint64_t fence)
{
    if (!session)
        return client_refuse("a session is needed");
    struct hold *hold;
    pthread_mutex_lock(&session->mutex);
    while ((hold = find_by_fence(session, fence)) && hold->is_busy)
        session_await_change(session, UINT64_MAX);
    if (hold) {
        hold->is_busy = true;
        hold->is_leaving = hold->count == 1;
    }
    pthread_mutex_unlock(&session->mutex);
    return hold ? lower(session, hold)
                : client_fail_with(ERR_STALE_FENCE,
                                   "the session holds no named lock with that fence");
}

uint64_t rowlock_held_until(rowlock_session *session, uint64_t fence)
{
    if (!session)
        return 0;
    pthread_mutex_lock(&session->mutex);
    const struct hold *hold = find_by_fence(session, fence);
    bool is_held = hold && !hold->is_leaving && !hold->is_broken;
    pthread_mutex_unlock(&session->mutex);
    return is_held ? rowlock_session_deadline(session) : 0;
}

rowlock_status rowlock_get_named_lock(rowlock *client, const char *name, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "GET", LOCK_PATH, name);
    return ask_send(&ask, NULL, answer);
}

rowlock_status rowlock_list_named_locks(rowlock *client, const char *prefix, rowlock_visitor *visit,
                                        void *context)
{
    struct listing listing = {"/v1/locks", .member = "locks", .filter.prefix = prefix};
    return ask_pages(client, &listing, visit, context);
}

rowlock_status rowlock_break_named_lock(rowlock *client, const char *name, uint64_t fence,
                                        const rowlock_conditions *conditions)
{
    struct ask ask;
    begin_release(&ask, client, name, fence);
    ask_query(&ask, "break", "true");
    return ask_send(&ask, conditions, NULL);
}
