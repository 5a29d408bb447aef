/* sessions: one thread renews a session. Another tells the program how it stands, so that neither a
 * slow network nor a slow listener can hold up the other. */
#pragma once

#include "client/ask.h"

/* A named lock that one owner holds, or asks for. */
struct hold {
    struct bytes name, owner;
    bool is_shared;
    uint64_t fence, count; /* 0 until it is granted */
    uint64_t inspected_ms;
    bool is_busy;    /* a thread is changing the count, and others must wait */
    bool is_leaving; /* its last release has been sent, and may have committed */
    bool is_broken;
};

struct rowlock_session {
    rowlock *client;
    rowlock_value *opened; /* the cluster's answer, with the id and the secret */
    uint64_t ttl_ms;
    rowlock_session_listener *listener;
    void *context;
    pthread_t threads[3];
    size_t thread_count;

    pthread_mutex_t mutex; /* for changing what follows */
    pthread_cond_t changed;
    /* When the latest renewal that got through was sent. The cluster counts from a later time. */
    uint64_t renewed_ms;
    atomic_bool is_over; /* lost or closing */
    bool is_closing, has_inspector;
    VECTOR(struct hold *) holds;
};

/* These two need the mutex. The first may return sooner. */
void session_await_change(rowlock_session *session, uint64_t until_ms);
bool session_start_thread(rowlock_session *session, void *(*run)(void *session));

/* How often it is renewed. */
uint64_t session_interval_ms(const rowlock_session *session);

/* locks.c. Makes the request that `begin` puts together until it is granted or its time is up. */
typedef void lock_beginner(struct ask *ask, rowlock *client, const void *context);
rowlock_status session_await_grant(rowlock_session *session, lock_beginner *begin,
                                   const void *context, uint64_t wait_ms, uint64_t *fence);

static inline void hold_free(struct hold *hold)
{
    bytes_free(hold->name);
    bytes_free(hold->owner);
    free(hold);
}
