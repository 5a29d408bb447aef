#include "client/sessions.h"

#include <inttypes.h>
#include <stdio.h>

#define LOCKS_PATH DOCUMENT_PATH "/locks"
#define HTTP_LOCKED 423
/* What the cluster allows. A longer wait joins the queue again. */
#define LONGEST_WAIT_MS 3600000ULL

static void add_target(struct ask *ask, const rowlock_target *target)
{
    if (!target || (!target->row && !target->last_row && !target->path)) {
        ask_json(ask, "whole", "true");
        return;
    }
    ask_string(ask, "row", target->row);
    ask_string(ask, "last", target->last_row);
    ask_json(ask, "path", target->path);
}

rowlock_status session_await_grant(rowlock_session *session, lock_beginner *begin,
                                   const void *context, uint64_t wait_ms, uint64_t *fence)
{
    uint64_t now_ms = client_now_ms(), end_ms = now_ms + MIN(wait_ms, MAX_SAFE_INTEGER);
    uint64_t queued_ms = now_ms;
    struct ask ask;
    rowlock_value *grant;
    rowlock_status status;
    bool has_asked = false, must_requeue;
    /* A node that has frozen is as silent as one where we wait our turn, and the lock would be ours
     * without our knowing. So ask again now and then, which keeps our place and our deadline. */
    do {
        begin(&ask, session->client, context);
        ask_number(&ask, "wait",
                   end_ms > now_ms ? MIN(end_ms - now_ms, LONGEST_WAIT_MS) : wait_ms > 0);
        ask.call.may_be_queued = end_ms > now_ms;
        ask.call.may_have_committed = has_asked;
        status = ask_send(&ask, &(rowlock_conditions){.session = rowlock_session_secret(session)},
                          &grant);
        now_ms = client_now_ms();
        has_asked = true;
        /* One that ends much sooner than it was to was broken by an owner. */
        must_requeue = ask.call.status == HTTP_LOCKED &&
                       end_ms > MAX(now_ms, queued_ms + LONGEST_WAIT_MS) &&
                       now_ms > queued_ms + LONGEST_WAIT_MS / 10 * 9;
        queued_ms = must_requeue ? now_ms : queued_ms;
    } while (status && (ask.call.was_abandoned || must_requeue));
    *fence = rowlock_number(grant, "fence");
    rowlock_free(grant);
    /* As a condition, a fence of 0 would be none. */
    return status || *fence ? status
                            : client_fail_with(ERR_OUTCOME_UNKNOWN, "the answer has no fence");
}

struct place {
    const char *collection, *id;
    const rowlock_target *target;
};

static void begin_lock(struct ask *ask, rowlock *client, const void *context)
{
    const struct place *place = context;
    ask_begin(ask, client, "POST", LOCKS_PATH, place->collection, place->id);
    add_target(ask, place->target);
}

rowlock_status rowlock_lock(rowlock_session *session, const char *collection, const char *id,
                            const rowlock_target *target, uint64_t wait_ms, uint64_t *fence)
{
    if (!session || !fence)
        return client_refuse("a session and a place for the fence are needed");
    return session_await_grant(session, begin_lock, &(struct place){collection, id, target},
                               wait_ms, fence);
}

static void begin_unlock(struct ask *ask, rowlock *client, const char *collection, const char *id,
                         uint64_t fence)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, fence);
    ask_begin(ask, client, "DELETE", LOCKS_PATH "/*", collection, id, digits);
}

rowlock_status rowlock_unlock(rowlock_session *session, const char *collection, const char *id,
                              uint64_t fence)
{
    if (!session)
        return client_refuse("a session is needed");
    struct ask ask;
    begin_unlock(&ask, session->client, collection, id, fence);
    return ask_send(&ask, &(rowlock_conditions){.session = rowlock_session_secret(session)}, NULL);
}

rowlock_status rowlock_break_lock(rowlock *client, const char *collection, const char *id,
                                  uint64_t fence, const rowlock_conditions *conditions)
{
    struct ask ask;
    begin_unlock(&ask, client, collection, id, fence);
    ask_query(&ask, "break", "true");
    return ask_send(&ask, conditions, NULL);
}

rowlock_status rowlock_get_locks(rowlock *client, const char *collection, const char *id,
                                 rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "GET", LOCKS_PATH, collection, id);
    return ask_send(&ask, NULL, answer);
}
