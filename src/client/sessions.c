#include "client/sessions.h"

#include <signal.h>

/* In percent of the time to live. The last fifth is the program's, to stop in, and covers clocks
 * that run at different rates. */
#define RENEW_AT 25
#define DOUBT_AT 80
#define ATTEMPT_LIMIT 20
#define FAILURE_PAUSE 5

#define SHORTEST_ATTEMPT_MS 200
/* A condition's clock stands still while the machine is suspended. */
#define LONGEST_WAIT_MS 250

static uint64_t share_ms(const rowlock_session *session, unsigned percent)
{
    return session->ttl_ms * percent / 100;
}

uint64_t session_interval_ms(const rowlock_session *session)
{
    return share_ms(session, RENEW_AT);
}

/* These two need the mutex. */

static rowlock_session_state state_of(const rowlock_session *session)
{
    if (session->is_over)
        return ROWLOCK_SESSION_LOST;
    return client_now_ms() < session->renewed_ms + share_ms(session, DOUBT_AT)
               ? ROWLOCK_SESSION_ALIVE
               : ROWLOCK_SESSION_IN_DOUBT;
}

void session_await_change(rowlock_session *session, uint64_t until_ms)
{
    uint64_t now_ms = client_now_ms();
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_nsec += (long)MIN(until_ms - MIN(until_ms, now_ms), LONGEST_WAIT_MS) * 1000000;
    end.tv_sec += end.tv_nsec / 1000000000;
    end.tv_nsec %= 1000000000;
    pthread_cond_clockwait(&session->changed, &session->mutex, CLOCK_MONOTONIC, &end);
}

rowlock_session_state rowlock_session_check(rowlock_session *session)
{
    if (!session)
        return ROWLOCK_SESSION_LOST;
    pthread_mutex_lock(&session->mutex);
    rowlock_session_state state = state_of(session);
    pthread_mutex_unlock(&session->mutex);
    return state;
}

uint64_t rowlock_session_ttl(const rowlock_session *session)
{
    return session ? session->ttl_ms : 0;
}

uint64_t rowlock_session_deadline(rowlock_session *session)
{
    if (!session)
        return 0;
    pthread_mutex_lock(&session->mutex);
    uint64_t deadline_ms = session->is_over ? 0 : session->renewed_ms + session->ttl_ms;
    pthread_mutex_unlock(&session->mutex);
    return deadline_ms;
}

/* A session ends with the token that renewed it last. */
static bool error_means_loss(void)
{
    return client_failed_with(ERR_SESSION_EXPIRED) || client_failed_with(ERR_UNAUTHORIZED);
}

/* Returns when the next renewal is due. */
static uint64_t renew(rowlock_session *session)
{
    struct ask ask;
    ask_begin(&ask, session->client, "POST", "/v1/sessions/*/renew", rowlock_session_id(session));
    ask.goes_without_key = true; /* a stored answer would renew nothing */
    ask.call.limit_ms = MAX(share_ms(session, ATTEMPT_LIMIT), SHORTEST_ATTEMPT_MS);
    ask.call.is_cancelled = &session->is_over;
    rowlock_status status =
        ask_send(&ask, &(rowlock_conditions){.session = rowlock_session_secret(session)}, NULL);

    pthread_mutex_lock(&session->mutex);
    if (!status)
        session->renewed_ms = ask.call.started_ms;
    else if (error_means_loss())
        session->is_over = true;
    pthread_cond_broadcast(&session->changed);
    pthread_mutex_unlock(&session->mutex);
    return status ? client_now_ms() + share_ms(session, FAILURE_PAUSE)
                  : ask.call.started_ms + share_ms(session, RENEW_AT);
}

static void *keep_renewing(void *context)
{
    rowlock_session *session = context;
    pthread_mutex_lock(&session->mutex);
    for (uint64_t due_ms = session->renewed_ms + share_ms(session, RENEW_AT); !session->is_over;) {
        if (client_now_ms() < due_ms) {
            session_await_change(session, due_ms);
            continue;
        }
        pthread_mutex_unlock(&session->mutex);
        due_ms = renew(session);
        pthread_mutex_lock(&session->mutex);
    }
    pthread_mutex_unlock(&session->mutex);
    return NULL;
}

static void *keep_telling(void *context)
{
    rowlock_session *session = context;
    rowlock_session_state told = ROWLOCK_SESSION_ALIVE;
    pthread_mutex_lock(&session->mutex);
    while (!session->is_closing && told != ROWLOCK_SESSION_LOST) {
        rowlock_session_state state = state_of(session);
        if (state == told) {
            session_await_change(session, state == ROWLOCK_SESSION_ALIVE
                                              ? session->renewed_ms + share_ms(session, DOUBT_AT)
                                              : UINT64_MAX);
            continue;
        }
        pthread_mutex_unlock(&session->mutex);
        session->listener(session->context, told = state);
        pthread_mutex_lock(&session->mutex);
    }
    pthread_mutex_unlock(&session->mutex);
    return NULL;
}

/* Signals stay with the program's own threads. */
bool session_start_thread(rowlock_session *session, void *(*run)(void *))
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = !pthread_create(&session->threads[session->thread_count], NULL, run, session);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    session->thread_count += started;
    return started;
}

rowlock_status rowlock_session_open(rowlock *client, uint64_t ttl_ms,
                                    rowlock_session_listener *listener, void *context,
                                    rowlock_session **session)
{
    if (!session)
        return client_refuse("a place for the session is needed");
    *session = NULL;
    struct ask ask;
    rowlock_value *opened;
    uint64_t asked_ms = client_now_ms();
    ask_begin(&ask, client, "POST", "/v1/sessions");
    ask_number(&ask, "ttl", ttl_ms);
    rowlock_status status = ask_send(&ask, NULL, &opened);
    if (status)
        return status;
    if (!rowlock_string(opened, "session") || !rowlock_string(opened, "secret") ||
        !rowlock_number(opened, "ttl")) {
        rowlock_free(opened);
        return client_fail(&(struct error){ERR_UNREACHABLE, "the answer has no session"}, NULL,
                           NULL);
    }

    rowlock_session *self = NEW(rowlock_session);
    *self = (rowlock_session){client,
                              opened,
                              rowlock_number(opened, "ttl"),
                              listener,
                              context,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .renewed_ms = asked_ms};
    if (!session_start_thread(self, keep_renewing) ||
        (listener && !session_start_thread(self, keep_telling))) {
        rowlock_session_close(self);
        return client_fail(&(struct error){ERR_INTERNAL, "cannot start a thread"}, NULL, NULL);
    }
    *session = self;
    return ROWLOCK_OK;
}

const char *rowlock_session_id(const rowlock_session *session)
{
    return session ? rowlock_string(session->opened, "session") : NULL;
}

const char *rowlock_session_secret(const rowlock_session *session)
{
    return session ? rowlock_string(session->opened, "secret") : NULL;
}

rowlock_status rowlock_session_end(rowlock_session *session)
{
    if (!session)
        return ROWLOCK_OK;
    pthread_mutex_lock(&session->mutex);
    bool was_over = session->is_over;
    session->is_over = session->is_closing = true;
    pthread_cond_broadcast(&session->changed);
    pthread_mutex_unlock(&session->mutex);
    if (was_over)
        return ROWLOCK_OK;
    struct ask ask;
    ask_begin(&ask, session->client, "DELETE", "/v1/sessions/*", rowlock_session_id(session));
    ask.patience_ms = MIN(ask.patience_ms, session->ttl_ms);
    rowlock_status status =
        ask_send(&ask, &(rowlock_conditions){.session = rowlock_session_secret(session)}, NULL);
    return status && error_means_loss() ? ROWLOCK_OK : status;
}

rowlock_status rowlock_session_close(rowlock_session *session)
{
    if (!session)
        return ROWLOCK_OK;
    rowlock_status status = rowlock_session_end(session);
    for (size_t i = 0; i < session->thread_count; i++)
        pthread_join(session->threads[i], NULL);
    VECTOR_EACH (hold, session->holds)
        hold_free(*hold);
    VECTOR_FREE(session->holds);
    pthread_cond_destroy(&session->changed);
    pthread_mutex_destroy(&session->mutex);
    rowlock_free(session->opened);
    free(session);
    return status;
}
