#include "front/rest/cors.h"

#define PREFLIGHT_HEADERS                                                                    \
    "Access-Control-Allow-Methods: GET, POST, PUT, PATCH, DELETE\r\n"                        \
    "Access-Control-Allow-Headers: Authorization, Content-Type, Idempotency-Key, If-Match, " \
    "If-None-Match, Last-Event-ID, Rowlock-Fence, Rowlock-Session\r\n"                       \
    "Access-Control-Max-Age: 7200\r\n"

#define EXPOSED_HEADERS                                                                        \
    "Access-Control-Expose-Headers: Allow, Content-Disposition, ETag, Location, Retry-After, " \
    "Rowlock-Stale, WWW-Authenticate\r\n"

/* What to send as the allowed origin, or nothing. */
static struct bytes allowed_origin(const struct exchange *exchange)
{
    const struct origins *origins = &exchange->client->front->origins;
    struct bytes origin = http_header(exchange->request, "Origin");
    if (!origin.size || !origins_allow(origins, origin))
        return NO_BYTES;
    return origins->allows_any ? BYTES("*") : origin;
}

void cors_add_headers(const struct exchange *exchange, struct buffer *out)
{
    struct bytes origin = allowed_origin(exchange);
    buffer_add(out, BYTES("Vary: Origin\r\n"));
    if (origin.size)
        buffer_printf(out, "Access-Control-Allow-Origin: %.*s\r\n" EXPOSED_HEADERS,
                      BYTES_ARGS(origin));
}

bool cors_answer_preflight(struct exchange *exchange)
{
    const struct http_request *request = exchange->request;
    if (request->parser.method != HTTP_OPTIONS || !http_header(request, "Origin").size ||
        !http_header(request, "Access-Control-Request-Method").size)
        return false;
    if (!allowed_origin(exchange).size) {
        respond_failure(exchange, ERR_FORBIDDEN,
                        "pages of this origin may not call this node; add it to allow-origins");
        return true;
    }
    /* Whatever the path, so that the page can read the request's own error. */
    buffer_add(&exchange->headers, BYTES(PREFLIGHT_HEADERS));
    respond(exchange, 204, CONTENT_TEXT);
    return true;
}
