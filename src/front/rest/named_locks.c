/* Locks on names. */
#include "front/named_lock_request.h"
#include "front/rest/locks.h"

/* A page ends early after this much, since a name can have many holders and waiters. */
#define PAGE_BYTES MIB

static void write_party(struct json *json, const struct lock *lock, uint64_t clock_ms)
{
    json_open(json, '{');
    json_key_bytes(json, lock->deadline_ms ? BYTES("ticket") : BYTES("fence"));
    json_uint(json, lock->fence);
    JSON_STRING(json, "user", lock->session->user);
    JSON_ID(json, "session", lock->session->id);
    JSON_STRING(json, "owner", lock->owner);
    JSON_BOOL(json, "shared", lock->is_shared);
    if (lock->deadline_ms)
        JSON_UINT(json, "left", lock->deadline_ms - clock_ms);
    else
        JSON_UINT(json, "holds", lock->holds);
    json_close(json, '}');
}

/* `document` is NULL for a free name. */
static void write_name(struct json *json, struct bytes name, const struct document *document,
                       uint64_t clock_ms)
{
    json_open(json, '{');
    JSON_STRING(json, "name", name);
    JSON_OPEN(json, "holders", '[');
    for (size_t i = 0; document && i < document->locks.count; i++)
        write_party(json, document->locks.items[i], clock_ms);
    json_close(json, ']');
    JSON_OPEN(json, "waiters", '[');
    for (size_t i = 0; document && i < document->waiters.count; i++)
        write_party(json, document->waiters.items[i], clock_ms);
    json_close(json, ']');
    json_close(json, '}');
}

static bool describe_name(struct exchange *exchange, struct state *state, struct error *error)
{
    struct bytes name = exchange->arguments[0];
    if (!name_check(name, "the name", LOCK_NAME_MAX_BYTES, error))
        return false;
    write_name(&exchange->json, name, lock_name_find(state, name), state->meta.clock_ms);
    return true;
}

static void get_named_lock(struct exchange *exchange)
{
    exchange_describe(exchange, describe_name);
}

struct name_page {
    struct bytes prefix, after;
    size_t limit;
};

static bool list_names(struct exchange *exchange, struct state *state, struct error *error)
{
    (void)error;
    struct name_page page = *(struct name_page *)exchange->work;
    struct json *json = &exchange->json;
    const struct document *document;
    json_open(json, '{');
    JSON_OPEN(json, "locks", '[');
    while ((document = lock_name_find_next(state, &exchange->arena, page.prefix, page.after)) &&
           page.limit-- && json->out->size <= PAGE_BYTES) {
        page.after = lock_name_in(document->key);
        write_name(json, page.after, document, state->meta.clock_ms);
    }
    json_close(json, ']');
    JSON_KEY(json, "next");
    if (document)
        json_string(json, page.after);
    else
        json_null(json);
    json_close(json, '}');
    return true;
}

static void get_named_locks(struct exchange *exchange)
{
    struct name_page *page = exchange->work = arena_allocate(&exchange->arena, sizeof *page);
    struct error error;
    value query;
    if (!exchange_parse_query(exchange, &query))
        return;
    if (read_label(&query, "prefix", LOCK_NAME_MAX_BYTES, &page->prefix, &error) &&
        read_label(&query, "after", LOCK_NAME_MAX_BYTES, &page->after, &error) &&
        read_page_limit(&query, &page->limit, &error))
        exchange_describe(exchange, list_names);
    else
        respond_error(exchange, &error);
}

static void post_named_lock(struct exchange *exchange)
{
    struct request request = exchange_begin_lock(exchange);
    struct bytes name = exchange->arguments[0];
    struct record_key key;
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (named_lock_request_read(&exchange->arena, &exchange->identity, name, &body, &request,
                                &error))
        exchange_lock(exchange, &request, lock_name_key(&key, name));
    else
        respond_error(exchange, &error);
}

static void respond_released(struct exchange *exchange, const struct result *result)
{
    json_open(&exchange->json, '{');
    write_holds(&exchange->json, result);
    json_close(&exchange->json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

static bool read_holds_parameter(const value *query, uint64_t *out, struct error *error)
{
    const value *given = value_get(query, "holds");
    value number = {.type = MSGPACK_OBJECT_POSITIVE_INTEGER};
    return read_holds(bytes_to_number(value_bytes(given), &number.via.u64) ? &number : given, 0,
                      out, error);
}

static void delete_named_lock(struct exchange *exchange)
{
    struct name_claim claim = {.name = exchange->arguments[0]};
    struct request request = {0};
    struct error error;
    value query;
    if (!exchange_parse_query(exchange, &query))
        return;
    if (!read_switch(&query, "break", &claim.breaks, &error) ||
        !read_holds_parameter(&query, &claim.holds, &error) ||
        !named_release_request_make(&exchange->arena, &exchange->identity, &claim, &request,
                                    &error) ||
        !read_fence_text(exchange->arguments[1], &request.fence, &error))
        respond_error(exchange, &error);
    else if (claim.breaks || exchange_check_session(exchange))
        exchange_write(exchange, &request, respond_released);
}

const struct route named_lock_routes[] = {
    {"GET", "/v1/locks", LOCKS_VIEWER, false, get_named_locks},
    {"GET", "/v1/locks/*", LOCKS_VIEWER, false, get_named_lock},
    {"POST", "/v1/locks/*", LOCKS_EDITOR, false, post_named_lock},
    {"DELETE", "/v1/locks/*/*", LOCKS_EDITOR, false, delete_named_lock},
    {0},
};
