/* sessions: one thread renews a session. Another tells the program how it stands, so that neither a
 * slow network nor a slow listener can hold up the other. */
#pragma once

#include "client/ask.h"

struct rowlock_session {
    rowlock *client;
    rowlock_value *opened; /* the cluster's answer, with the id and the secret */
    uint64_t ttl_ms;
    rowlock_session_listener *listener;
    void *context;
    pthread_t threads[2];
    size_t thread_count;

    pthread_mutex_t mutex; /* for changing what follows */
    pthread_cond_t changed;
    /* When the latest renewal that got through was sent. The cluster counts from a later time. */
    uint64_t renewed_ms;
    atomic_bool is_over; /* lost or closing */
    bool is_closing;
};
