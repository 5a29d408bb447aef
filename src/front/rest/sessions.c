#include "front/rest/exchange.h"
#include "state/named_locks.h"

/* A page ends early after this much, since a session can hold any number of locks. */
#define PAGE_BYTES MIB

void write_session(struct exchange *exchange, uint64_t id, uint64_t ttl_ms)
{
    JSON_ID(&exchange->json, "session", id);
    JSON_UINT(&exchange->json, "ttl", ttl_ms);
    if (exchange->opens_session)
        JSON_STRING(&exchange->json, "secret", exchange->secret);
}

static void respond_session(struct exchange *exchange, const struct result *result)
{
    json_open(&exchange->json, '{');
    write_session(exchange, result->session_id, result->ttl_ms);
    json_close(&exchange->json, '}');
    respond(exchange, exchange->opens_session ? 201 : 200, CONTENT_JSON);
}

void post_session(struct exchange *exchange)
{
    struct request request = {.kind = REQUEST_OPEN_SESSION,
                              .ttl_ms = exchange->client->front->options.session_ttl_ms};
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    exchange_draw_session(exchange);
    if (read_session_ttl(&body, &request.ttl_ms, &error))
        exchange_write(exchange, &request, respond_session);
    else
        respond_error(exchange, &error);
}

bool exchange_check_session(struct exchange *exchange)
{
    if (!http_header(exchange->request, "Rowlock-Session").size)
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED,
                        "this needs the session's secret, in the header Rowlock-Session");
    return !exchange->answered;
}

static void change_session(struct exchange *exchange, enum request_kind kind,
                           void (*on_written)(struct exchange *, const struct result *))
{
    struct request request = {.kind = kind};
    if (!bytes_to_number(exchange->arguments[0], &request.session_id) || !request.session_id)
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED,
                        "the path must name a session by its id");
    else if (kind == REQUEST_EVICT_SESSION || exchange_check_session(exchange))
        exchange_write(exchange, &request, on_written);
}

void post_renewal(struct exchange *exchange)
{
    change_session(exchange, REQUEST_RENEW, respond_session);
}

void delete_session(struct exchange *exchange)
{
    change_session(exchange, exchange->identity.is_admin ? REQUEST_EVICT_SESSION : REQUEST_END,
                   respond_done);
}

static void write_entry(struct json *json, const struct session *session, uint64_t clock_ms)
{
    json_open(json, '{');
    JSON_ID(json, "session", session->id);
    JSON_STRING(json, "user", session->user);
    JSON_UINT(json, "ttl", session->ttl_ms);
    JSON_UINT(json, "left", session->deadline_ms - clock_ms);
    JSON_OPEN(json, "locks", '[');
    for (const struct lock *lock = session->locks; lock; lock = lock->next) {
        json_open(json, '{');
        if (lock_is_named(lock)) {
            JSON_STRING(json, "name", lock_name_in(lock->document->key));
        } else {
            JSON_STRING(json, "c", document_key_collection(lock->document->key));
            JSON_STRING(json, "d", document_key_id(lock->document->key));
        }
        JSON_UINT(json, "fence", lock->fence);
        JSON_BOOL(json, "held", !lock->deadline_ms);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

struct session_page {
    uint64_t after;
    size_t limit;
};

/* The table has them in the order of their ids. */
static bool list_sessions(struct exchange *exchange, struct state *state, struct error *error)
{
    (void)error;
    struct session_page page = *(struct session_page *)exchange->work;
    struct json *json = &exchange->json;
    const struct session *session = state->sessions_by_id;
    json_open(json, '{');
    JSON_OPEN(json, "sessions", '[');
    for (; session; session = session->hh.next) {
        if (session->id <= page.after || session_is_prepared(session) ||
            !(exchange->identity.is_admin || bytes_equal(session->user, exchange->identity.user)))
            continue;
        if (!page.limit-- || json->out->size > PAGE_BYTES)
            break;
        write_entry(json, session, state->meta.clock_ms);
        page.after = session->id;
    }
    json_close(json, ']');
    JSON_KEY(json, "next");
    if (session)
        json_id(json, page.after);
    else
        json_null(json);
    json_close(json, '}');
    return true;
}

void get_sessions(struct exchange *exchange)
{
    struct session_page *page = exchange->work = arena_allocate(&exchange->arena, sizeof *page);
    struct error error;
    value query;
    if (!exchange_parse_query(exchange, &query))
        return;
    struct bytes after = value_bytes(value_get(&query, "after"));
    if ((bytes_to_number(after, &page->after) || !after.size ||
         FAIL(&error, ERR_MESSAGE_BADLY_FORMED, "after must be the next of a page")) &&
        read_page_limit(&query, &page->limit, &error))
        exchange_describe(exchange, list_sessions);
    else
        respond_error(exchange, &error);
}
