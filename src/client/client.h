/* client: what all calls on one cluster share. Any thread; the mutex is never held over I/O. */
#pragma once

#include <curl/curl.h>
#include <pthread.h>

#include "base/json.h"
#include "client/endpoints.h"
#include "rowlock.h"

struct rowlock {
    VECTOR(struct bytes) urls; /* as they were given */
    struct bytes authority_file;
    uint64_t timeout_ms;
    bool only_given_urls, stale_reads;

    pthread_mutex_t mutex; /* for all below */
    struct bytes token;
    VECTOR(CURL *) idle_handles; /* each keeps its connections open */
    struct endpoints endpoints;
};

/* A handle that is set up to reach the cluster, and has no request yet. */
CURL *client_take_handle(rowlock *client);
void client_return_handle(rowlock *client, CURL *curl);

/* Without a line end. */
void client_add_authorization(rowlock *client, struct buffer *out);

/* Counts on while the machine is suspended, as the cluster's time does. */
uint64_t client_now_ms(void);
void client_sleep(uint64_t duration_ms);

/* Sets the thread's last error. `problem` is the cluster's answer; it and `key` may be NULL. */
rowlock_status client_fail(const struct error *error, const value *problem, const char *key);

/* The same for what we find ourselves, and for an argument that is wrong. */
rowlock_status client_fail_with(enum error_code code, const char *message);
rowlock_status client_refuse(const char *message);

/* Looks at the thread's last error. */
bool client_failed_with(enum error_code code);
