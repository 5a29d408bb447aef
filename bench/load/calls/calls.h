/* calls: clients that each make one call after the other, and check every answer. A call may take
 * several requests, as a lock and its release do. A wrong answer ends the process. */
#pragma once

#include "../connection.h"
#include "../meter.h"
#include "base/value.h"

struct run_of_calls;

/* What epoll reports. */
struct readable {
    void (*on_readable)(struct readable *readable);
};

struct caller {
    struct readable readable;
    struct run_of_calls *run;
    struct connection connection;
    const char *token;
    unsigned number;
    bool is_calling;
    uint64_t calls;      /* that it has finished */
    uint64_t began_ns;   /* the present one */
    unsigned stage;      /* of the present one, from 0 */
    bool counts;         /* whether the present one does */
    uint64_t last_fence; /* of its locks */
    struct bytes answer; /* the latest message, body of a success, or line of RESP */
};

enum transport {
    OVER_WEBSOCKET,
    OVER_HTTP,
    OVER_RESP
};

struct kind_of_call {
    const char *name;
    enum transport transport;
    void (*prepare)(struct run_of_calls *run); /* may be NULL */
    void (*begin)(struct caller *caller);
    /* Returns whether the call is over. */
    bool (*on_answer)(struct caller *caller);
    void (*finish)(struct run_of_calls *run); /* may be NULL */
};

struct run_of_calls {
    const struct options *options;
    const struct kind_of_call *kind;
    struct meter meter;
    VECTOR(struct caller) callers;
    int epoll;
    bool is_ending;
    uint64_t answered_ns;
    struct arena arena;
    struct buffer scratch;
    /* The one caller that waits for a time, if any. */
    struct caller *sleeper;
    uint64_t wake_ns;
    void (*on_wake)(struct caller *caller);
};

extern const struct kind_of_call OWN_LOCKS, ONE_LOCK, REDIS_OWN_LOCKS, REDIS_ONE_LOCK, SNOWFLAKES,
    SEGMENTS, EDITS, TRANSACTIONS, SAGAS;

/* Measures the kind that `options` name, and prints one line of JSON. */
void calls_run(const struct options *options);
void calls_watch(struct run_of_calls *run, int socket, struct readable *readable);

/* Empty, for the text of the next request. */
struct buffer *caller_draft(struct caller *caller);
void caller_send_message(struct caller *caller);
/* The draft is the body. */
void caller_send_http(struct caller *caller, const char *method, const char *path);

/* Valid until the next answer. An error is rejected. */
value caller_parse(struct caller *caller);
uint64_t caller_read_count(struct caller *caller, const value *count);
_Noreturn void caller_reject(const struct caller *caller, const char *problem);
