#include "front/rest/exchange.h"

static void look_at_document(struct node_read *read, struct state *state)
{
    struct exchange *exchange = CONTAINER_OF(read, struct exchange, read);
    snapshot_take(&exchange->snapshot, state, exchange->document_key, true,
                  exchange->render == render_rows);
}

static void send_document(struct exchange *exchange)
{
    if (exchange->snapshot.type)
        respond_snapshot(exchange, exchange->render == render_text ? CONTENT_TEXT : CONTENT_JSON);
    else
        respond_failure(exchange, ERR_DOC_DOES_NOT_EXIST, "the document does not exist");
}

static void read_document(struct exchange *exchange, renderer *render)
{
    exchange->render = render;
    exchange_read(exchange, look_at_document, send_document);
}

void get_snapshot(struct exchange *exchange)
{
    read_document(exchange, render_snapshot);
}

void get_text(struct exchange *exchange)
{
    read_document(exchange, render_text);
}

void get_rows(struct exchange *exchange)
{
    read_document(exchange, render_rows);
}

static void send_version(struct exchange *exchange, const struct result *result)
{
    json_open(&exchange->json, '{');
    JSON_UINT(&exchange->json, "v", result->version);
    json_close(&exchange->json, '}');
    respond(exchange, result->created ? 201 : 200, CONTENT_JSON);
}

void put_text(struct exchange *exchange)
{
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
                                         .delta = {&insert, text.size > 0}},
                       send_version);
    }
    buffer_free(&text);
}
