/* handlers: the feed's routes. */
#pragma once

#include "front/feed/reader.h"
#include "front/rest/exchange.h"

route_handler get_changes;
route_handler get_consumers, get_consumer, put_consumer, delete_consumer;
route_handler get_webhooks, get_webhook, put_webhook, delete_webhook;

/* event_stream.c */
void respond_with_event_stream(struct exchange *exchange, const struct feed_query *query);

/* Responds with an error unless the path's name is one for a consumer or a webhook. */
bool exchange_check_feed_name(struct exchange *exchange);

/* A write to what the path names. It frees `text`. */
void exchange_write_named(struct exchange *exchange, enum request_kind kind, struct buffer *text,
                          void (*on_written)(struct exchange *, const struct result *));
