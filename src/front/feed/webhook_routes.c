#include "front/feed/handlers.h"

#include "front/outgoing/courier.h"
#include "state/feed/webhooks.h"

/* About 100 KB of keystrokes, since receivers limit the size of a body. */
#define DEFAULT_LIMIT 500

static void write_webhook(struct json *json, const struct webhook *webhook)
{
    const struct webhook_progress *progress = &webhook->progress;
    json_open(json, '{');
    JSON_STRING(json, "name", webhook->name);
    JSON_STRING(json, "url", webhook->url);
    JSON_OPEN(json, "collections", '[');
    for (struct bytes rest = webhook->filter; rest.size;)
        json_string(json, bytes_split(&rest, '\0'));
    json_close(json, ']');
    JSON_UINT(json, "limit", webhook->limit);
    cursor_write(json, progress->cursor);
    JSON_UINT(json, "behind", webhook->behind);
    JSON_STRING(json, "state",
                webhook->is_expired  ? BYTES("expired")
                : progress->failures ? BYTES("failing")
                                     : BYTES("active"));
    JSON_UINT(json, "failures", progress->failures);
    if (progress->problem.size)
        JSON_STRING(json, "error", progress->problem);
    json_close(json, '}');
}

static bool describe_all(struct exchange *exchange, struct state *state, struct error *error)
{
    (void)error;
    struct webhooks webhooks = webhooks_list(state, &exchange->arena);
    json_open(&exchange->json, '{');
    JSON_OPEN(&exchange->json, "webhooks", '[');
    VECTOR_EACH (webhook, webhooks)
        write_webhook(&exchange->json, webhook);
    json_close(&exchange->json, ']');
    json_close(&exchange->json, '}');
    return true;
}

void get_webhooks(struct exchange *exchange)
{
    exchange_describe(exchange, describe_all);
}

static bool describe_one(struct exchange *exchange, struct state *state, struct error *error)
{
    struct webhook webhook;
    if (!webhook_find(state, &exchange->arena, exchange->arguments[0], &webhook))
        return FAIL(error, ERR_NOT_FOUND, NO_WEBHOOK_REFUSAL);
    write_webhook(&exchange->json, &webhook);
    return true;
}

void get_webhook(struct exchange *exchange)
{
    if (exchange_check_feed_name(exchange))
        exchange_describe(exchange, describe_one);
}

static void respond_put(struct exchange *exchange, const struct result *result)
{
    struct webhook webhook =
        webhook_of_result(&exchange->arena, exchange->arguments[0], result->body);
    write_webhook(&exchange->json, &webhook);
    respond(exchange, result->created ? 201 : 200, CONTENT_JSON);
}

static bool read_webhook(struct exchange *exchange, const value *body, struct buffer *out,
                         struct error *error)
{
    struct webhook webhook = {.url = value_bytes(value_get(body, "url")), .limit = DEFAULT_LIMIT};
    struct feed_place after;
    if (!name_check(webhook.url, "url", WEBHOOK_URL_MAX_BYTES, error) ||
        !filter_parse(&exchange->arena, value_get(body, "collections"), &webhook.filter, error) ||
        !place_parse(value_get(body, "after"), "after", &after, error) ||
        !read_optional_count(value_get(body, "limit"), "limit", &webhook.limit, error))
        return false;
    if (!webhook.limit || webhook.limit > WEBHOOK_MAX_LIMIT)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "limit must be from 1 to %d",
                    WEBHOOK_MAX_LIMIT);
    if (!courier_allows(exchange->client->front, webhook.url, error))
        return false;
    webhook_pack_put(out, &webhook, after);
    return true;
}

static void put_if_allowed(struct exchange *exchange)
{
    struct buffer text = {0};
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (read_webhook(exchange, &body, &text, &error))
        exchange_write_named(exchange, REQUEST_WEBHOOK, &text, respond_put);
    else
        respond_error(exchange, &error);
}

/* Its destination may have been allowed a moment ago, on another node. */
void put_webhook(struct exchange *exchange)
{
    exchange_read(exchange, look_at_nothing, put_if_allowed);
}

void delete_webhook(struct exchange *exchange)
{
    struct buffer text = {0};
    webhook_pack_delete(&text);
    exchange_write_named(exchange, REQUEST_WEBHOOK, &text, respond_done);
}
