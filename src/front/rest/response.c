#include "front/rest/cors.h"

struct streamed_body {
    struct source source;
    struct exchange *exchange; /* outlasts its output */
    bool (*write)(struct exchange *exchange);
};

/* Leaves the head open for more headers. */
static struct buffer *begin_head(struct exchange *exchange, int status, const char *content_type)
{
    struct http_request *request = exchange->request;
    request->keep_alive &= !exchange->client->front->is_draining;
    struct buffer *out = outbox_tail(&exchange->client->outbox);
    buffer_printf(out,
                  "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nCache-Control: %s\r\n"
                  "X-Content-Type-Options: nosniff\r\n%s",
                  status, http_status_text(status), content_type,
                  exchange->cache_control && status < 400 ? exchange->cache_control : "no-store",
                  request->keep_alive && request->is_whole ? "" : "Connection: close\r\n");
    cors_add_headers(exchange, out);
    if (status < 400)
        buffer_add(out, buffer_bytes(&exchange->headers));
    if (exchange->is_stale)
        buffer_add(out, BYTES("Rowlock-Stale: true\r\n"));
    if (status == 401)
        buffer_add(out, BYTES("WWW-Authenticate: Bearer\r\n"));
    /* The leader's limits are on sessions and locks, which no pause frees. */
    if (status == 429 && !exchange->write.counter)
        buffer_add(out, BYTES("Retry-After: 1\r\n"));
    if (status == 405) {
        buffer_add(out, BYTES("Allow: "));
        routes_add_methods(request->path, out);
        buffer_add(out, BYTES("\r\n"));
    }
    return out;
}

void respond(struct exchange *exchange, int status, const char *content_type)
{
    struct buffer *out = begin_head(exchange, status, content_type);
    if (exchange->json.after_value)
        buffer_add_char(&exchange->body, '\n');
    if (status != 204 && status != 304)
        buffer_printf(out, "Content-Length: %zu\r\n", exchange->body.size);
    buffer_add(out, BYTES("\r\n"));
    if (exchange->request->parser.method != HTTP_HEAD)
        buffer_add(out, buffer_bytes(&exchange->body));
    buffer_free(&exchange->body);
    exchange_end(exchange);
}

/* As RFC 9457 has it. */
void respond_result(struct exchange *exchange, const struct result *refusal)
{
    struct json *json = &exchange->json;
    int status = error_http_status(refusal->code);
    exchange->body.size = 0;
    json->after_value = false;
    json_open(json, '{');
    JSON_UINT(json, "status", (uint64_t)status);
    JSON_STRING(json, "title", bytes_of(http_status_text(status)));
    JSON_STRING(json, "code", bytes_of(error_name(refusal->code)));
    JSON_STRING(json, "detail", refusal->message);
    JSON_STRING(json, "outcome",
                refusal->code == ERR_OUTCOME_UNKNOWN ? BYTES("unknown") : BYTES("refused"));
    render_conflict(json, refusal->code, &refusal->conflict);
    value more;
    if (refusal->body.size &&
        value_unpack_next(&exchange->arena, &(struct bytes){refusal->body.data, refusal->body.size},
                          &more) &&
        more.type == MSGPACK_OBJECT_MAP)
        json_members(json, &more);
    json_close(json, '}');
    respond(exchange, status, "application/problem+json");
}

void respond_error(struct exchange *exchange, const struct error *error)
{
    struct result refusal = result_of_error(error);
    respond_result(exchange, &refusal);
}

void respond_failure(struct exchange *exchange, enum error_code code, const char *message)
{
    respond_result(exchange, &(struct result){.code = code, .message = bytes_of(message)});
}

/* HTTP/1.0 has no chunks; the end of the connection ends the body. */
static bool is_chunked(const struct exchange *exchange)
{
    return exchange->request->parser.http_minor > 0;
}

void respond_in_pieces(struct exchange *exchange, const char *content_type)
{
    buffer_add(begin_head(exchange, 200, content_type),
               is_chunked(exchange) ? BYTES("Transfer-Encoding: chunked\r\n\r\n") : BYTES("\r\n"));
}

void response_add_piece(const struct exchange *exchange, struct buffer *out, struct bytes piece,
                        bool is_last)
{
    if (piece.size && is_chunked(exchange))
        buffer_printf(out, "%zx\r\n", piece.size);
    buffer_add(out, piece);
    if (piece.size && is_chunked(exchange))
        buffer_add(out, BYTES("\r\n"));
    if (is_last && is_chunked(exchange))
        buffer_add(out, BYTES("0\r\n\r\n"));
}

static bool produce_body(struct source *source, struct buffer *out)
{
    struct streamed_body *self = CONTAINER_OF(source, struct streamed_body, source);
    struct exchange *exchange = self->exchange;
    bool more = self->write(exchange);
    response_add_piece(exchange, out, buffer_bytes(&exchange->body), !more);
    exchange->body.size = 0;
    return more;
}

static void free_body(struct source *source)
{
    free(CONTAINER_OF(source, struct streamed_body, source));
}

void respond_streamed(struct exchange *exchange, const char *content_type,
                      bool (*write)(struct exchange *))
{
    respond_in_pieces(exchange, content_type);
    exchange->rendering.client = exchange->client;
    struct streamed_body *self = NEW(struct streamed_body);
    *self = (struct streamed_body){{.produce = produce_body, .free = free_body}, exchange, write};
    outbox_add_source(&exchange->client->outbox, &self->source);
    exchange_end(exchange);
}

void respond_version(struct exchange *exchange, const struct result *result)
{
    json_open(&exchange->json, '{');
    JSON_UINT(&exchange->json, "v", result->version);
    json_close(&exchange->json, '}');
    respond(exchange, result->created ? 201 : 200, CONTENT_JSON);
}

void respond_edited(struct exchange *exchange, const struct result *result)
{
    exchange_tag(exchange, result->version);
    respond_version(exchange, result);
}

void respond_done(struct exchange *exchange, const struct result *result)
{
    (void)result;
    json_open(&exchange->json, '{');
    json_close(&exchange->json, '}');
    respond(exchange, 200, CONTENT_JSON);
}
