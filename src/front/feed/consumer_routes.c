#include "front/feed/handlers.h"

#include "state/feed/consumers.h"

static void write_consumer(struct json *json, const struct consumer *consumer)
{
    json_open(json, '{');
    JSON_STRING(json, "name", consumer->name);
    cursor_write(json, consumer->cursor);
    JSON_BOOL(json, "expired", consumer->is_expired);
    json_close(json, '}');
}

static bool describe_all(struct exchange *exchange, struct state *state, struct error *error)
{
    (void)error;
    struct consumers consumers = consumers_of(state, &exchange->arena, exchange->identity.user);
    json_open(&exchange->json, '{');
    JSON_OPEN(&exchange->json, "consumers", '[');
    VECTOR_EACH (consumer, consumers)
        write_consumer(&exchange->json, consumer);
    json_close(&exchange->json, ']');
    json_close(&exchange->json, '}');
    return true;
}

void get_consumers(struct exchange *exchange)
{
    exchange_describe(exchange, describe_all);
}

static bool describe_one(struct exchange *exchange, struct state *state, struct error *error)
{
    struct consumer consumer;
    if (!consumer_find(state, exchange->identity.user, exchange->arguments[0], &consumer))
        return FAIL(error, ERR_NOT_FOUND, NO_CONSUMER_REFUSAL);
    write_consumer(&exchange->json, &consumer);
    return true;
}

void get_consumer(struct exchange *exchange)
{
    if (exchange_check_feed_name(exchange))
        exchange_describe(exchange, describe_one);
}

static void respond_moved(struct exchange *exchange, const struct result *result)
{
    struct consumer consumer =
        consumer_of_result(&exchange->arena, exchange->arguments[0], result->body);
    write_consumer(&exchange->json, &consumer);
    respond(exchange, result->created ? 201 : 200, CONTENT_JSON);
}

static bool read_move(const value *body, struct buffer *out, struct error *error)
{
    const value *rewind = value_get(body, "rewind");
    struct feed_place place;
    if (!place_parse(value_get(body, "cursor"), "cursor", &place, error))
        return false;
    if (!place.kind)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "cursor is needed");
    if (!value_is_null(rewind) && !value_is(rewind, MSGPACK_OBJECT_BOOLEAN))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "rewind must be true or false");
    consumer_request_pack(out, place, value_is_true(rewind));
    return true;
}

void put_consumer(struct exchange *exchange)
{
    struct buffer text = {0};
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (read_move(&body, &text, &error))
        exchange_write_named(exchange, REQUEST_CONSUMER, &text, respond_moved);
    else
        respond_error(exchange, &error);
}

void delete_consumer(struct exchange *exchange)
{
    struct buffer text = {0};
    consumer_request_pack(&text, (struct feed_place){0}, false);
    exchange_write_named(exchange, REQUEST_CONSUMER, &text, respond_done);
}
