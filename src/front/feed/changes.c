/* GET /v1/changes: reads the query, and answers with one page or hands over to a stream. */
#include "front/feed/handlers.h"

#define MAX_WAIT_MS 60000

struct poll {
    struct feed_reader reader;
    struct exchange *exchange;
    uint64_t deadline_ms;
};

static struct poll *poll_of(struct feed_reader *reader)
{
    return CONTAINER_OF(reader, struct poll, reader);
}

static void on_page(struct feed_reader *reader, const struct feed_page *page)
{
    struct exchange *exchange = poll_of(reader)->exchange;
    if (!page->count && !reader->reports_end)
        return;
    reader_stop(reader);
    json_open(&exchange->json, '{');
    page_write(&exchange->json, page);
    JSON_BOOL(&exchange->json, "more", !page->reaches_end);
    json_close(&exchange->json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

static void on_failure(struct feed_reader *reader, const struct error *error)
{
    if (!poll_of(reader)->exchange->answered)
        respond_error(poll_of(reader)->exchange, error);
}

static bool end_wait_if_due(struct exchange *exchange)
{
    struct poll *poll = exchange->work;
    if (front_now_ms(exchange->client->front) < poll->deadline_ms)
        return false;
    exchange->go_on = NULL;
    reader_hurry(&poll->reader);
    return true;
}

static void free_poll(struct exchange *exchange)
{
    reader_stop(&((struct poll *)exchange->work)->reader);
}

static bool read_wait(const value *parameters, uint64_t *out, struct error *error)
{
    const value *wait = value_get(parameters, "wait");
    *out = value_is_count(wait) ? wait->via.u64 : 0;
    return ((!wait || value_is_count(wait) || bytes_to_number(value_bytes(wait), out)) &&
            *out <= MAX_WAIT_MS) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "wait must be from 0 to %d milliseconds",
                MAX_WAIT_MS);
}

static void respond_with_page(struct exchange *exchange, const value *parameters,
                              const struct feed_query *query)
{
    struct front *front = exchange->client->front;
    struct error error;
    size_t limit;
    uint64_t wait_ms;
    if (!read_page_limit(parameters, &limit, &error) || !read_wait(parameters, &wait_ms, &error)) {
        respond_error(exchange, &error);
        return;
    }
    struct poll *poll = exchange->work = arena_allocate(&exchange->arena, sizeof *poll);
    *poll = (struct poll){{.front = front,
                           .client = exchange->client,
                           .identity = &exchange->identity,
                           .form = FORM_JSON,
                           .max_events = limit,
                           .max_bytes = MIB,
                           .on_page = on_page,
                           .on_failure = on_failure},
                          exchange,
                          front_now_ms(front) + wait_ms};
    exchange->free_work = free_poll;
    exchange->go_on = end_wait_if_due;
    exchange->is_queued = wait_ms > 0;
    reader_open(&poll->reader, query);
}

static bool read_query(struct exchange *exchange, const value *parameters, struct feed_query *out,
                       struct error *error)
{
    struct buffer filter = {0};
    bool is_valid = feed_query_read(parameters, out, error);
    for (size_t i = 0; is_valid && i < parameters->via.map.size; i++) {
        const msgpack_object_kv *parameter = &parameters->via.map.ptr[i];
        if (bytes_equal(value_bytes(&parameter->key), BYTES("collection")))
            is_valid = filter_add(&filter, &parameter->val, error);
    }
    out->filter = buffer_move(&filter, &exchange->arena);
    value last_id = value_of_string(http_header(exchange->request, "Last-Event-ID"));
    return is_valid && (!value_bytes(&last_id).size ||
                        place_parse(&last_id, "Last-Event-ID", &out->after, error));
}

static bool accepts(const struct exchange *exchange, const char *type)
{
    for (struct bytes rest = http_header(exchange->request, "Accept"); rest.size;) {
        struct bytes range = bytes_split(&rest, ',');
        if (http_word_is(bytes_trim(bytes_split(&range, ';')), type))
            return true;
    }
    return false;
}

void get_changes(struct exchange *exchange)
{
    struct feed_query query;
    struct error error;
    value parameters;
    exchange->is_stale = false; /* only a current state can tell whether a cursor is good */
    if (!exchange_parse_query(exchange, &parameters))
        return;
    if (!read_query(exchange, &parameters, &query, &error))
        respond_error(exchange, &error);
    else if (accepts(exchange, CONTENT_JSON) && !accepts(exchange, "text/event-stream"))
        respond_with_page(exchange, &parameters, &query);
    else
        respond_with_event_stream(exchange, &query);
}
