/* What a request brings in its URL and its body. */
#include "front/rest/exchange.h"

#define MAX_SECONDS (100ULL * 365 * 24 * 3600)
#define MAX_PARAMETERS 32

bool exchange_decode(struct exchange *exchange, struct bytes *part, struct error *error)
{
    struct buffer utf8 = {0}, text = {0};
    bool valid = http_percent_decode(*part, &utf8) &&
                 text_from_utf8(&text, buffer_bytes(&utf8)) == utf8.size;
    *part = buffer_move(&text, &exchange->arena);
    buffer_free(&utf8);
    return valid || FAIL(error, ERR_MESSAGE_BADLY_FORMED, "the URL is not percent-encoded UTF-8");
}

static bool counts(struct bytes name)
{
    static const char *const names[] = {"v", "ts", "limit", "start"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (bytes_equal(name, bytes_of(names[i])))
            return true;
    return false;
}

static bool parse_parameter(struct exchange *exchange, struct bytes text, msgpack_object_kv *out,
                            struct error *error)
{
    /* Forms and URLSearchParams write a space as a plus. */
    text = arena_clone(&exchange->arena, text);
    for (char *plus; text.size && (plus = memchr(text.data, '+', text.size));)
        *plus = ' ';
    struct bytes name = bytes_split(&text, '=');
    if (!exchange_decode(exchange, &name, error) || !exchange_decode(exchange, &text, error))
        return false;
    uint64_t number;
    *out = (msgpack_object_kv){value_of_string(name), value_of_string(text)};
    if (counts(name) && bytes_to_number(text, &number))
        out->val = value_of_number((double)number);
    return true;
}

bool exchange_parse_query(struct exchange *exchange, value *out)
{
    msgpack_object_map map = {0,
                              arena_allocate(&exchange->arena, MAX_PARAMETERS * sizeof *map.ptr)};
    struct error error;
    for (struct bytes rest = exchange->request->query; rest.size; map.size++) {
        if (map.size == MAX_PARAMETERS)
            error_set(&error, ERR_LIMIT_EXCEEDED, "the URL has more than %d parameters",
                      MAX_PARAMETERS);
        else if (parse_parameter(exchange, bytes_split(&rest, '&'), &map.ptr[map.size], &error))
            continue;
        respond_error(exchange, &error);
        return false;
    }
    *out = (value){MSGPACK_OBJECT_MAP, .via.map = map};
    return true;
}

bool exchange_parse_body(struct exchange *exchange, value *out)
{
    struct error error;
    struct bytes body = buffer_bytes(&exchange->request->body);
    if (!json_parse(&exchange->arena, body.size ? body : BYTES("{}"),
                    exchange->client->front->options.max_depth, out, &error))
        respond_error(exchange, &error);
    else if (out->type != MSGPACK_OBJECT_MAP)
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED, "the body must be a JSON object");
    return !exchange->answered;
}

bool exchange_read_seconds(struct exchange *exchange, const value *body, const char *name,
                           uint64_t *ms)
{
    const value *seconds = value_get(body, name);
    if (value_is_count(seconds) && seconds->via.u64 && seconds->via.u64 <= MAX_SECONDS) {
        *ms = seconds->via.u64 * 1000;
    } else if (seconds) {
        struct error error;
        error_set(&error, ERR_MESSAGE_BADLY_FORMED,
                  "%s must be a whole number of seconds, from 1 up to 100 years", name);
        respond_error(exchange, &error);
    }
    return !exchange->answered;
}
