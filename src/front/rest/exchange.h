/* exchange: one HTTP request and its response. A connection has one at a time. */
#pragma once

#include "base/crypto.h"
#include "front/access.h"
#include "front/lock_request.h"
#include "front/render.h"
#include "front/rest/handlers.h"
#include "net/http.h"

#define ROUTE_MAX_ARGUMENTS 3

enum route_access {
    ANYONE,
    ANY_BROWSER, /* any user, whose token may be in the query */
    ANY_USER,
    ANY_JWT, /* not a link, which strangers hold */
    LISTER,  /* of the collection that the path names */
    CREATOR,
    VIEWER, /* of the document that it names */
    EDITOR,
    MANAGER,
    OWNER,
    ADMIN,

    /* Of the service, or of the name in it that the path starts with. */
    LOCKS_VIEWER,
    LOCKS_EDITOR,
    IDS_VIEWER,
    IDS_EDITOR,
    TRANSACTIONS_VIEWER,
    TRANSACTIONS_EDITOR
};

struct route {
    const char *method;
    const char *pattern; /* each * stands for one segment */
    enum route_access access;
    bool takes_document; /* its body may be as large as one */
    route_handler *handle;
};

/* Each ends with one that has no method. */
extern const struct route named_lock_routes[], id_routes[], transaction_routes[],
    coordinator_routes[], feed_routes[];

/* Writes the response to `exchange->json`, from a state that may not have committed yet. */
typedef bool describer(struct exchange *exchange, struct state *state, struct error *error);

/* The reading of a body that may be as large as a document. */
struct study {
    struct exchange *exchange;
    struct bytes body;
    struct arena *arena; /* lasts until the write has been packed, or else as the exchange does */
    struct request request;
    struct error error;

    struct chore chore;
    bool (*read)(struct study *study);
    void (*then)(struct exchange *exchange);
    size_t reserved_bytes;
    bool is_valid;
    char digest[SHA256_BYTES]; /* of the body, if the request is repeatable */
};

/* Fills in the request or the error. It may run on a worker, so it must not respond, nor use the
 * client, its front or the node. */
typedef bool body_reader(struct study *study);

struct exchange {
    struct http_connection *connection;
    struct client *client;
    struct node *node;
    struct http_request *request;
    struct arena arena;
    unsigned max_depth;
    struct study *study; /* or NULL */
    struct cargo *cargo; /* or NULL; what the large parts of its write are borrowed from */

    const struct route *route;
    struct bytes arguments[ROUTE_MAX_ARGUMENTS]; /* decoded */
    struct bytes document_key;
    struct identity identity;
    uint64_t announced_bytes; /* of the body */
    uint64_t checked_index;   /* at which the identity held */
    bool is_admitted, has_caught_up, handled, answered;
    bool is_stale, opens_session;
    bool has_matched;     /* If-Match is settled, and not for the leader */
    bool is_queued;       /* for a lock, which may take long */
    struct error failure; /* that is to be told once a read is done */

    struct node_read read;
    struct node_write write;
    bool reading, writing;

    bool is_plain_edit; /* whose result has the version before it, while HTTP tells the one after */
    describer *describe;
    void (*on_read)(struct exchange *exchange);
    void (*on_written)(struct exchange *exchange, const struct result *result);
    struct snapshot snapshot;
    struct past_read past;
    renderer *render;
    struct rendering rendering;
    struct bytes secret; /* of an invitation or a session, or a new key */
    /* Optional, for a response that takes many turns. Returns true if it did anything. */
    bool (*go_on)(struct exchange *exchange);
    uint64_t awaited_index, store_deadline_ms;
    void (*on_stored)(struct exchange *exchange, struct store *store);
    /* A handler's own state. `free_work` comes when the exchange goes away, answered or not. */
    void *work;
    void (*free_work)(struct exchange *exchange);
    struct buffer body;        /* of the response */
    struct buffer headers;     /* likewise, each with its line end. Errors go without them */
    const char *cache_control; /* NULL for no-store */
    struct json json;          /* writes to it */
};

/* Makes the client speak HTTP. */
void http_start(struct client *client);

/* Frees what is left of one that has lost its connection. */
void exchange_free(struct exchange *exchange);

/* Hands the connection to another protocol, with the input that has come after this request. */
void exchange_switch(struct exchange *exchange, struct protocol *protocol);

/* A linearizable read or a write. If it fails, these respond; otherwise the callback must. */
void exchange_read(struct exchange *exchange, void (*look)(struct node_read *, struct state *),
                   void (*on_read)(struct exchange *));
void exchange_write(struct exchange *exchange, struct request *request,
                    void (*on_written)(struct exchange *, const struct result *));

/* A write whose delta is that of `holder`, and may be large. NULL if it has none. */
void exchange_write_delta(struct exchange *exchange, struct request *request, struct edit *holder,
                          void (*on_written)(struct exchange *, const struct result *));

/* A read whose look writes the whole response. */
void exchange_describe(struct exchange *exchange, describer *describe);

/* For a write that has failed at the read before it, perhaps because it has been carried out
 * already. `exchange->on_written` must be set, and gets the first answer if there was one. */
void exchange_refuse(struct exchange *exchange, const struct error *error);

/* The same into `exchange->past`. */
void exchange_read_past(struct exchange *exchange, struct moment moment,
                        void (*on_read)(struct exchange *));

/* Goes on once this node's store holds `exchange->awaited_index`, or with NULL after a while. */
void exchange_await_store(struct exchange *exchange, uint64_t patience_ms,
                          void (*on_stored)(struct exchange *, struct store *));

/* routes.c. Finds the route and checks rights, before any of the body is read. */
bool exchange_route(struct exchange *exchange, struct error *error);

/* Calls the handler if the token still holds, since a body may have taken any time. */
void exchange_handle(struct exchange *exchange);

/* Checks them again. */
bool exchange_authorize(struct exchange *exchange, struct error *error);
void routes_add_methods(struct bytes path, struct buffer *out);

/* input.c. Turns a part of the URL into text in the arena. */
bool exchange_decode(struct exchange *exchange, struct bytes *part, struct error *error);

/* study.c. Reads the body, and goes on unless it has responded with the reader's error. */
void exchange_study(struct exchange *exchange, body_reader *read, void (*then)(struct exchange *));

/* The same, followed by a write of the study's request. */
void exchange_write_body(struct exchange *exchange, body_reader *read,
                         void (*on_written)(struct exchange *, const struct result *));

/* Gives back the room that it has reserved. */
void study_end(struct study *study);

/* input.c. Fails unless the body is a JSON object, or empty. */
bool study_parse_body(struct study *study, value *out);

/* Responds with an error unless the body is a JSON object, or empty. */
bool exchange_parse_body(struct exchange *exchange, value *out);

/* Likewise for the query, as an object. Only `v`, `ts`, `limit` and `start` can be numbers. */
bool exchange_parse_query(struct exchange *exchange, value *out);

/* Likewise for a member that counts seconds, up to 100 years. An absent one leaves `*ms` alone. */
bool exchange_read_seconds(struct exchange *exchange, const value *body, const char *name,
                           uint64_t *ms);

/* These read members of a body or a query. */
bool read_label(const value *holder, const char *name, size_t max_bytes, struct bytes *out,
                struct error *error);
bool read_folder(const value *holder, struct bytes *out, struct error *error);
bool read_text(const value *body, struct request *request, struct error *error);
bool read_switch(const value *query, const char *name, bool *out, struct error *error);
bool read_page_limit(const value *query, size_t *out, struct error *error);

/* response.c */
#define CONTENT_JSON "application/json"
#define CONTENT_TEXT "text/plain; charset=utf-8"

/* Sends `exchange->body`. */
void respond(struct exchange *exchange, int status, const char *content_type);
void respond_result(struct exchange *exchange, const struct result *refusal);
void respond_error(struct exchange *exchange, const struct error *error);
void respond_failure(struct exchange *exchange, enum error_code code, const char *message);

/* A body of unknown size: the head, then any pieces. The last ends the body, not the exchange. */
void respond_in_pieces(struct exchange *exchange, const char *content_type);
void response_add_piece(const struct exchange *exchange, struct buffer *out, struct bytes piece,
                        bool is_last);

/* Streams what `write` adds to `exchange->body`, for as long as it returns true. */
void respond_streamed(struct exchange *exchange, const char *content_type,
                      bool (*write)(struct exchange *));

/* Answers {v}, with 201 if something was created. */
void respond_version(struct exchange *exchange, const struct result *result);
void respond_edited(struct exchange *exchange, const struct result *result); /* with an ETag */
void respond_done(struct exchange *exchange, const struct result *result);   /* {} */
void exchange_end(struct exchange *exchange);

/* documents.c. Takes `exchange->snapshot` without content or locks. */
void look_at_header(struct node_read *read, struct state *state);

/* Responds with an error unless `exchange->snapshot` is of a document that exists. */
bool exchange_check_exists(struct exchange *exchange);

/* conditions.c. Adds the ETag of that version to the response. */
void exchange_tag(struct exchange *exchange, uint64_t version);

/* Whether If-None-Match names that version. */
bool exchange_is_unchanged(const struct exchange *exchange, uint64_t version);

/* Settles If-Match by that version, for a write that goes to another document than the path's. */
bool exchange_check_match(struct exchange *exchange, uint64_t version, struct error *error);

/* Whether the request has an idempotency key. */
bool exchange_is_repeatable(const struct exchange *exchange);

/* Makes the request act for a new session, whose secret is then `exchange->secret`. */
void exchange_draw_session(struct exchange *exchange);

/* Fills in what the headers say about a write. */
bool exchange_read_terms(struct exchange *exchange, struct request *request, struct error *error);
bool read_fence_text(struct bytes text, uint64_t *out, struct error *error);

/* sessions.c. Writes `session`, `ttl` and, if the request has opened it, `secret`. */
void write_session(struct exchange *exchange, uint64_t id, uint64_t ttl_ms);

/* Responds with an error unless the request brings a session's secret. */
bool exchange_check_session(struct exchange *exchange);

#define WAIT_LOST_REFUSAL "this node cannot follow the wait; ask another, which keeps your place"
