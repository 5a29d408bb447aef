/* ask: puts one request together from a program's arguments, and sees it through.
 *
 * A wrong argument is noted, and is the outcome of sending, so the steps before need no checks. */
#pragma once

#include "client/api.h"
#include "client/values.h"

#define DOCUMENT_PATH "/v1/docs/*/*"

struct ask {
    rowlock *client;
    struct call call;
    struct buffer path, headers, body;
    struct json json;
    struct answer *answer;
    struct error error;
    uint64_t patience_ms;
    bool has_query;
    bool goes_without_key; /* a write that must take effect each time */
    bool is_never_stale;
    bool wants_source_only; /* the answer stays in the library, and is not converted */
    void *stream;           /* for `call.on_piece` */
};

/* Each * in the pattern takes a string. */
void ask_begin(struct ask *ask, rowlock *client, const char *method, const char *pattern, ...);

/* Notes that an argument is wrong, unless the condition holds. */
void ask_require(struct ask *ask, bool condition, const char *name, const char *problem);

/* These leave out a string that is NULL, and a number that is 0. */
void ask_query(struct ask *ask, const char *name, const char *text);
void ask_query_number(struct ask *ask, const char *name, uint64_t number);
void ask_string(struct ask *ask, const char *name, const char *text);
void ask_number(struct ask *ask, const char *name, uint64_t number);
void ask_json(struct ask *ask, const char *name, const char *json);
void ask_strings(struct ask *ask, const char *name, const char *const *texts); /* ends with NULL */

/* These write 0 too; the second as a string, which holds all 64 bits. */
void ask_count(struct ask *ask, const char *name, uint64_t number);
void ask_integer(struct ask *ask, const char *name, int64_t number);

/* Starts the body with the members of a JSON object, and returns that. `name` says what it is, and
 * `left_out` may be NULL. */
value ask_members(struct ask *ask, const char *name, const char *json, const char *left_out);

/* Each of the following sends the request and frees it. */
rowlock_status ask_send(struct ask *ask, const rowlock_conditions *conditions,
                        rowlock_value **answer);

/* streams.c */
rowlock_status ask_stream(struct ask *ask, rowlock_sink *sink, void *context);

/* For an object with one array in it. Visits the items as they come, and answers with the rest. */
rowlock_status ask_items(struct ask *ask, rowlock_visitor *visit, void *context,
                         rowlock_value **answer);

/* listings.c */
struct listing {
    const char *pattern, *part; /* as for ask_begin */
    const char *member;         /* of a page, with the items */
    rowlock_filter filter;
    bool wants_all;
    bool is_one_page; /* and so takes no limit */
};

rowlock_status ask_pages(rowlock *client, const struct listing *listing, rowlock_visitor *visit,
                         void *context);
