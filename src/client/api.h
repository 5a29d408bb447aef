/* api: blocking requests to a cluster's HTTP interface. */
#pragma once

#include <stdatomic.h>

#include "client/client.h"

/* Longer than a node takes to say that it has no quorum. */
#define API_SILENCE_MS 8000
/* For an answer that holds a document: the largest one, with room for escapes. */
#define API_DOCUMENT_MAX_BYTES (1024 * MIB)

#define HTTP_TOO_MANY_REQUESTS 429

struct call {
    const char *method, *path;
    struct arena *arena;

    /* All optional. */
    struct bytes headers; /* each ends with a newline */
    struct bytes body; /* JSON, unless `is_text`. Without `data`, that much is read from `file` */
    int file;
    bool is_text;
    bool is_repeatable;   /* though it is no GET, it may be sent twice */
    bool changes_nothing; /* though it is no GET, so its outcome is never unknown */
    bool holds_document;  /* so its answer may be large */
    bool may_be_queued;   /* so silence is no fault of the node, and abandons the call */
    uint64_t silence_ms;  /* how long nothing may happen */
    uint64_t limit_ms;    /* how long all of it may take */
    const atomic_bool *is_cancelled;
    /* Takes the body of a success as it comes. Return false to give up. */
    bool (*on_piece)(struct call *call, struct bytes piece);

    bool may_have_committed; /* in some attempt so far */

    /* Of the latest attempt. */
    value answer; /* null unless the response is JSON */
    long status;  /* 0 without a response */
    uint64_t started_ms, retry_after_ms, streamed_bytes;
    bool was_sent;
    bool was_abandoned; /* on our side, so no other node would do better */
    char reached[80];   /* the node's URL by its IP address */
};

/* Asks one node. A node that was not reached is ERR_UNREACHABLE. A request other than a GET whose
 * answer was lost is ERR_OUTCOME_UNKNOWN. */
bool api_call_node(rowlock *client, const char *url, struct call *call, struct error *error);

/* Sets `call->answer` from a whole response, and judges it by that and `call->status`. */
bool api_read_answer(struct call *call, const char *url, struct bytes response,
                     struct error *error);

/* retry.c */

/* Asks the given nodes in turn, once each, for as long as it is sure that the request had no
 * effect. For the cluster's administration, which has no idempotency keys. */
bool api_call(rowlock *client, struct call *call, struct error *error);

typedef bool api_attempt(rowlock *client, const char *url, struct call *call, struct error *error);

/* Tries a repeatable call on any member until one gives an answer that stands, or none has got
 * anywhere for `patience_ms`. */
bool api_persist(rowlock *client, api_attempt *attempt, struct call *call, uint64_t patience_ms,
                 struct error *error);
