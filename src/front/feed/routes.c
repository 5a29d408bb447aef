#include "front/feed/handlers.h"

const struct route feed_routes[] = {
    {"GET", "/v1/changes", ANY_BROWSER, false, get_changes},
    {"GET", "/v1/consumers", ANY_JWT, false, get_consumers},
    {"GET", "/v1/consumers/*", ANY_JWT, false, get_consumer},
    {"PUT", "/v1/consumers/*", ANY_JWT, false, put_consumer},
    {"DELETE", "/v1/consumers/*", ANY_JWT, false, delete_consumer},
    {"GET", "/v1/webhooks", ADMIN, false, get_webhooks},
    {"GET", "/v1/webhooks/*", ADMIN, false, get_webhook},
    {"PUT", "/v1/webhooks/*", ADMIN, false, put_webhook},
    {"DELETE", "/v1/webhooks/*", ADMIN, false, delete_webhook},
    {0},
};

bool exchange_check_feed_name(struct exchange *exchange)
{
    struct error error;
    if (!name_check(exchange->arguments[0], "the name", FEED_NAME_MAX_BYTES, &error))
        respond_error(exchange, &error);
    return !exchange->answered;
}

void exchange_write_named(struct exchange *exchange, enum request_kind kind, struct buffer *text,
                          void (*on_written)(struct exchange *, const struct result *))
{
    struct request request = {
        .kind = kind, .name = exchange->arguments[0], .text = buffer_bytes(text)};
    if (exchange_check_feed_name(exchange))
        exchange_write(exchange, &request, on_written);
    buffer_free(text);
}
