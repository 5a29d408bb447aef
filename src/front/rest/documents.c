#include "front/rest/exchange.h"

static bool write_document(struct exchange *exchange)
{
    return exchange->render(&exchange->rendering, &exchange->snapshot, &exchange->json);
}

bool exchange_check_exists(struct exchange *exchange)
{
    if (!exchange->snapshot.type)
        respond_failure(exchange, ERR_DOC_DOES_NOT_EXIST, NO_DOCUMENT_REFUSAL);
    return exchange->snapshot.type;
}

static void send_document(struct exchange *exchange)
{
    if (!exchange_check_exists(exchange))
        return;
    exchange_tag(exchange, exchange->snapshot.version);
    const char *content_type = exchange->render == render_text ? CONTENT_TEXT : CONTENT_JSON;
    if (exchange->render != render_snapshot && !type_of(exchange->snapshot.type)->has_rows)
        respond_failure(exchange, ERR_WRONG_TYPE, NO_ROWS_REFUSAL);
    else if (exchange_is_unchanged(exchange, exchange->snapshot.version))
        respond(exchange, 304, content_type);
    else
        respond_streamed(exchange, content_type, write_document);
}

static void send_past_document(struct exchange *exchange)
{
    exchange->snapshot = exchange->past.snapshot;
    exchange->past.snapshot = (struct snapshot){0};
    send_document(exchange);
}

static void read_document(struct exchange *exchange, renderer *render)
{
    value query;
    struct moment moment;
    struct error error;
    exchange->render = render;
    if (!exchange_parse_query(exchange, &query))
        return;
    if (!read_moment(&query, &moment, &error))
        respond_error(exchange, &error);
    else
        exchange_read_past(exchange, moment, send_past_document);
}

void get_snapshot(struct exchange *exchange)
{
    read_document(exchange, render_snapshot);
}

void get_text(struct exchange *exchange)
{
    read_document(exchange, render_text);
}

void look_at_header(struct node_read *read, struct state *state)
{
    struct exchange *exchange = CONTAINER_OF(read, struct exchange, read);
    snapshot_take(&exchange->snapshot, state, exchange->document_key, false, false);
}

static void send_mode(struct exchange *exchange)
{
    if (!exchange_check_exists(exchange))
        return;
    json_open(&exchange->json, '{');
    render_mode(&exchange->json, exchange->snapshot.is_strict);
    json_close(&exchange->json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

void get_mode(struct exchange *exchange)
{
    exchange_read(exchange, look_at_header, send_mode);
}
