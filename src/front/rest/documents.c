#include "front/rest/exchange.h"

static bool write_document(struct exchange *exchange)
{
    return exchange->render(&exchange->rendering, &exchange->snapshot, &exchange->json);
}

bool exchange_check_exists(struct exchange *exchange)
{
    if (!exchange->snapshot.type)
        respond_failure(exchange, ERR_DOC_DOES_NOT_EXIST, "the document does not exist");
    return exchange->snapshot.type;
}

static void send_document(struct exchange *exchange)
{
    if (!exchange_check_exists(exchange))
        return;
    if (exchange->render != render_snapshot && !type_of(exchange->snapshot.type)->has_rows)
        respond_failure(exchange, ERR_WRONG_TYPE, "a JSON document has neither text nor rows");
    else
        respond_streamed(exchange, exchange->render == render_text ? CONTENT_TEXT : CONTENT_JSON,
                         write_document);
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

/* Leaves `*out` alone if the query names none. */
static bool read_type(struct exchange *exchange, enum document_type *out)
{
    value query;
    struct error error;
    const value *name = exchange_parse_query(exchange, &query) ? value_get(&query, "type") : NULL;
    const struct type *type = name ? type_find(value_bytes(name), &error) : NULL;
    if (type)
        *out = type->id;
    else if (name)
        respond_error(exchange, &error);
    return !exchange->answered;
}

void put_text(struct exchange *exchange)
{
    enum document_type type = TYPE_NONE;
    if (!read_type(exchange, &type))
        return;
    struct buffer *body = &exchange->request->body, text = {0};
    size_t valid = text_from_utf8(&text, buffer_bytes(body));
    if (valid < body->size) {
        struct error error;
        error_set(&error, ERR_MESSAGE_BADLY_FORMED, "the text is not UTF-8, at byte %zu", valid);
        respond_error(exchange, &error);
    } else {
        struct component insert = {INSERT_TEXT, (uint32_t)text_count(buffer_bytes(&text)).units,
                                   buffer_bytes(&text), NO_BYTES};
        buffer_free(body);
        exchange_write(exchange,
                       &(struct request){.kind = REQUEST_PUT_TEXT,
                                         .document_key = exchange->document_key,
                                         .type = type,
                                         .delta = {&insert, text.size > 0}},
                       respond_version);
    }
    buffer_free(&text);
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

void put_mode(struct exchange *exchange)
{
    struct request request = {.kind = REQUEST_SET_MODE, .document_key = exchange->document_key};
    struct error error;
    value body;
    if (!exchange_parse_body(exchange, &body))
        return;
    if (read_mode(&body, &request.is_strict, &error))
        exchange_write(exchange, &request, respond_version);
    else
        respond_error(exchange, &error);
}
