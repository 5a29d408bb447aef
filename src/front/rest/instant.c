/* Reads several documents and counters at one instant. */
#include "front/rest/exchange.h"

#include "front/ids/amounts.h"
#include "state/counters.h"
#include "state/transactions/clauses.h"

struct reading {
    struct bytes name; /* a document's key, or a counter's name */
    struct snapshot snapshot;
    int64_t number;
};

/* The documents come first. */
struct instant {
    struct reading *items;
    size_t count, document_count, loaded_count, written_count;
};

static bool check_right(struct exchange *exchange, size_t place, struct error *error)
{
    const struct instant *instant = exchange->work;
    struct bytes name = instant->items[place].name;
    return place < instant->document_count
               ? access_check(exchange->client->front, &exchange->identity, RIGHT_VIEW, name, error)
               : access_check_service(&exchange->identity, RIGHT_VIEW, SERVICE_IDS, name, error);
}

static bool take_all(struct exchange *exchange, struct state *state, struct error *error)
{
    struct instant *instant = exchange->work;
    size_t size_bytes = 0;
    for (size_t i = 0; i < instant->count; i++) {
        struct reading *reading = &instant->items[i];
        if (!check_right(exchange, i, error))
            return false;
        if (i >= instant->document_count) {
            reading->number = counter_get(state, reading->name);
            continue;
        }
        if (size_bytes > exchange->client->front->options.document_bytes)
            return FAIL(error, ERR_LIMIT_EXCEEDED,
                        "the documents before the last are together larger than max-document-size");
        snapshot_take(&reading->snapshot, state, reading->name, true, false);
        size_bytes += rope_measure(&document_find(state, reading->name)->rope).size_bytes;
    }
    return true;
}

static void look(struct node_read *read, struct state *state)
{
    struct exchange *exchange = CONTAINER_OF(read, struct exchange, read);
    struct instant *instant = exchange->work;
    struct error refusal;
    for (size_t *next = &instant->loaded_count;
         *next < instant->document_count && check_right(exchange, *next, &refusal); ++*next)
        if (node_read_awaits_text(read, state, instant->items[*next].name))
            return;
    if (take_all(exchange, state, &exchange->failure))
        exchange->failure.code = NO_ERROR;
}

static void write_counters(struct json *json, const struct instant *instant)
{
    JSON_OPEN(json, "counters", '[');
    for (size_t i = instant->document_count; i < instant->count; i++) {
        json_open(json, '{');
        JSON_STRING(json, "name", instant->items[i].name);
        JSON_KEY(json, "value");
        json_amount(json, instant->items[i].number);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static bool write_next_piece(struct exchange *exchange)
{
    struct instant *instant = exchange->work;
    struct json *json = &exchange->json;
    if (instant->written_count == instant->document_count) {
        json_close(json, ']');
        write_counters(json, instant);
        json_close(json, '}');
        return false;
    }
    const struct reading *reading = &instant->items[instant->written_count];
    if (!exchange->rendering.started) {
        json_open(json, '{');
        JSON_STRING(json, "c", document_key_collection(reading->name));
        JSON_STRING(json, "d", document_key_id(reading->name));
    }
    if (render_snapshot_members(&exchange->rendering, &reading->snapshot, json))
        return true;
    json_close(json, '}');
    rendering_free(&exchange->rendering);
    instant->written_count++;
    return true;
}

static void send_all(struct exchange *exchange)
{
    json_open(&exchange->json, '{');
    JSON_OPEN(&exchange->json, "documents", '[');
    respond_streamed(exchange, CONTENT_JSON, write_next_piece);
}

static void free_instant(struct exchange *exchange)
{
    VECTOR_EACH (reading, *(struct instant *)exchange->work)
        snapshot_free(&reading->snapshot);
}

static bool read_names(struct exchange *exchange, const value *body, struct error *error)
{
    struct instant *instant = exchange->work;
    const value *documents = value_get(body, "documents"), *counters = value_get(body, "counters");
    if ((documents && documents->type != MSGPACK_OBJECT_ARRAY) ||
        (counters && counters->type != MSGPACK_OBJECT_ARRAY) || !(documents || counters))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "documents must be a list of {c, d}, and counters a list of names");
    instant->document_count = documents ? documents->via.array.size : 0;
    size_t count = instant->document_count + (counters ? counters->via.array.size : 0);
    if (count > CLAUSES_MAX)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "one read can take %d documents and counters",
                    CLAUSES_MAX);
    instant->items = arena_allocate(&exchange->arena, (count + 1) * sizeof *instant->items);
    for (size_t i = 0; documents && i < instant->document_count; i++) {
        const value *item = &documents->via.array.ptr[i];
        struct reading *reading = &instant->items[instant->count++];
        *reading = (struct reading){0};
        if (!document_key_make(&exchange->arena, value_bytes(value_get(item, "c")),
                               value_bytes(value_get(item, "d")), &reading->name, error))
            return false;
    }
    for (size_t i = 0; counters && instant->count < count; i++) {
        struct bytes name = value_bytes(&counters->via.array.ptr[i]);
        instant->items[instant->count++] = (struct reading){.name = name};
        if (!name_check(name, "a counter", COUNTER_NAME_MAX_BYTES, error))
            return false;
    }
    return true;
}

void post_read(struct exchange *exchange)
{
    struct instant *instant = exchange->work = arena_allocate(&exchange->arena, sizeof *instant);
    *instant = (struct instant){0};
    exchange->free_work = free_instant;
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (check_members(&body, "documents counters", &error) && read_names(exchange, &body, &error))
        exchange_read(exchange, look, send_all);
    else
        respond_error(exchange, &error);
}
