#include "net/http.h"

#include <ctype.h>
#include <strings.h>

/* The head is parsed in place, so the pieces of a field follow each other. */
static int extend(struct bytes *field, const char *piece, size_t size)
{
    if (!field->data)
        field->data = piece;
    field->size = (size_t)(piece + size - field->data);
    return HPE_OK;
}

static int on_url(llhttp_t *parser, const char *piece, size_t size)
{
    return extend(&((struct http_request *)parser->data)->path, piece, size);
}

/* Trailers, which come after the head, are ignored. */
static int on_header_name(llhttp_t *parser, const char *piece, size_t size)
{
    struct http_request *request = parser->data;
    return request->has_head ? HPE_OK
                             : extend(&request->headers[request->header_count].name, piece, size);
}

static int on_header_value(llhttp_t *parser, const char *piece, size_t size)
{
    struct http_request *request = parser->data;
    return request->has_head ? HPE_OK
                             : extend(&request->headers[request->header_count].value, piece, size);
}

static int on_header_end(llhttp_t *parser)
{
    struct http_request *request = parser->data;
    request->header_count += !request->has_head;
    return request->header_count > HTTP_MAX_HEADERS ? -1 : HPE_OK;
}

static int on_head_end(llhttp_t *parser)
{
    struct http_request *request = parser->data;
    request->has_head = true;
    request->keep_alive = llhttp_should_keep_alive(parser) && parser->http_minor > 0;
    request->method = llhttp_method_name(parser->method);
    request->query = request->path;
    request->path = bytes_split(&request->query, '?');
    return HPE_PAUSED;
}

static int on_body(llhttp_t *parser, const char *piece, size_t size)
{
    struct http_request *request = parser->data;
    buffer_add_piece(&request->body, (struct bytes){piece, size}, request->most_body_bytes);
    return HPE_OK;
}

static int on_end(llhttp_t *parser)
{
    ((struct http_request *)parser->data)->is_whole = true;
    return HPE_PAUSED;
}

struct http_request *http_request_new(void)
{
    static const llhttp_settings_t callbacks = {.on_url = on_url,
                                                .on_header_field = on_header_name,
                                                .on_header_value = on_header_value,
                                                .on_header_value_complete = on_header_end,
                                                .on_headers_complete = on_head_end,
                                                .on_body = on_body,
                                                .on_message_complete = on_end};
    struct http_request *request = allocate(sizeof *request);
    memset(request, 0, offsetof(struct http_request, head));
    llhttp_init(&request->parser, HTTP_REQUEST, &callbacks);
    request->parser.data = request;
    return request;
}

void http_request_free(struct http_request *request)
{
    buffer_free(&request->body);
    free(request);
}

/* llhttp accepts these, and a proxy in front of us might read them differently. */
static const char *check_head(const struct http_request *request)
{
    for (size_t i = 1; i < request->head_size; i++)
        if (request->head[i - 1] == '\n' && isblank((uint8_t)request->head[i]))
            return "a header is folded over two lines";
    for (size_t i = 0; i < request->header_count; i++) {
        struct bytes name = request->headers[i].name;
        if (!name.size || memchr(name.data, ' ', name.size) || name.data[name.size] != ':')
            return "a header's name holds a space";
    }
    return NULL;
}

const char *http_request_read(struct http_request *request, struct bytes *input)
{
    bool in_head = !request->has_head;
    struct bytes data = input->size ? *input : BYTES("");
    if (in_head) {
        char *place = request->head + request->head_size;
        data.size = MIN(data.size, HTTP_HEAD_MAX_BYTES - request->head_size);
        data = bytes_place(&place, data);
    }
    llhttp_errno_t status = llhttp_execute(&request->parser, data.data, data.size);
    if (status == HPE_PAUSED) {
        data.size = (size_t)(llhttp_get_error_pos(&request->parser) - data.data);
        llhttp_resume(&request->parser);
    } else if (status != HPE_OK) {
        return request->header_count > HTTP_MAX_HEADERS ? "there are more than 100 headers"
                                                        : llhttp_get_error_reason(&request->parser);
    }
    if (data.size)
        *input = bytes_from(*input, data.size);
    if (!in_head)
        return NULL;
    request->head_size += data.size;
    if (request->has_head)
        return check_head(request);
    return request->head_size == HTTP_HEAD_MAX_BYTES ? "the head is larger than 16 KiB" : NULL;
}

bool http_word_is(struct bytes word, const char *expected)
{
    return word.size && word.size == strlen(expected) &&
           strncasecmp(word.data, expected, word.size) == 0;
}

struct bytes http_header(const struct http_request *request, const char *name)
{
    for (size_t i = 0; i < request->header_count; i++)
        if (http_word_is(request->headers[i].name, name))
            return bytes_trim(request->headers[i].value);
    return NO_BYTES;
}

struct bytes http_query_value(struct bytes query, const char *name)
{
    while (query.size) {
        struct bytes pair = bytes_split(&query, '&');
        if (bytes_equal(bytes_split(&pair, '='), bytes_of(name)))
            return pair;
    }
    return NO_BYTES;
}

bool http_percent_decode(struct bytes encoded, struct buffer *out)
{
    for (size_t i = 0; i < encoded.size; i++) {
        char c = encoded.data[i];
        if (c == '%') {
            if (i + 2 >= encoded.size || !isxdigit((uint8_t)encoded.data[i + 1]) ||
                !isxdigit((uint8_t)encoded.data[i + 2]))
                return false;
            c = (char)strtol((char[]){encoded.data[i + 1], encoded.data[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        buffer_add_char(out, c);
    }
    return true;
}

const char *http_status_text(int status)
{
    static const char *const texts[] = {
        [200] = "OK",
        [201] = "Created",
        [202] = "Accepted",
        [204] = "No Content",
        [304] = "Not Modified",
        [400] = "Bad Request",
        [401] = "Unauthorized",
        [403] = "Forbidden",
        [404] = "Not Found",
        [405] = "Method Not Allowed",
        [408] = "Request Timeout",
        [409] = "Conflict",
        [410] = "Gone",
        [412] = "Precondition Failed",
        [413] = "Content Too Large",
        [422] = "Unprocessable Content",
        [423] = "Locked",
        [429] = "Too Many Requests",
        [500] = "Internal Server Error",
        [501] = "Not Implemented",
        [503] = "Service Unavailable",
        [507] = "Insufficient Storage",
    };
    return status < (int)COUNT_OF(texts) && texts[status] ? texts[status] : "";
}
