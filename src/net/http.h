/* http: reads one HTTP/1 request through llhttp, and takes URLs apart. */
#pragma once

#include <llhttp.h>

#include "base/buffer.h"

#define HTTP_HEAD_MAX_BYTES (16 * KIB)
#define HTTP_MAX_HEADERS 100

struct http_header {
    struct bytes name, value;
};

struct http_request {
    llhttp_t parser;
    bool has_head, is_whole, keep_alive;
    const char *method;
    struct bytes path, query; /* still percent-encoded */
    size_t header_count;
    struct http_header headers[HTTP_MAX_HEADERS + 1];
    struct buffer body;
    size_t most_body_bytes; /* a hint, which the caller may set */
    size_t head_size;
    char head[HTTP_HEAD_MAX_BYTES];
};

struct http_request *http_request_new(void);
void http_request_free(struct http_request *request);

/* Takes from `*input` up to the end of the head, or on later calls of the body. Returns NULL, or
 * else what is wrong with the request. The caller bounds the body. */
const char *http_request_read(struct http_request *request, struct bytes *input);

/* Empty if there is none. */
struct bytes http_header(const struct http_request *request, const char *name);

/* Ignores case. */
bool http_word_is(struct bytes word, const char *expected);

/* Still percent-encoded; empty if there is none. */
struct bytes http_query_value(struct bytes query, const char *name);

/* False if an escape is malformed. */
bool http_percent_decode(struct bytes encoded, struct buffer *out);

const char *http_status_text(int status);
