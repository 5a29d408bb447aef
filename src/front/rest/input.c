/* What a request brings in its URL and its body. */
#include "front/rest/exchange.h"

#define MAX_SECONDS (100ULL * 365 * 24 * 3600)
#define MAX_PARAMETERS 32
#define DEFAULT_PAGE_ENTRIES 100
#define MAX_PAGE_ENTRIES 1000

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

static bool parse_object(const struct exchange *exchange, struct arena *arena, struct bytes body,
                         value *out, struct error *error)
{
    return json_parse(arena, body.size ? body : BYTES("{}"), exchange->max_depth, out, error) &&
           (out->type == MSGPACK_OBJECT_MAP ||
            FAIL(error, ERR_MESSAGE_BADLY_FORMED, "the body must be a JSON object"));
}

bool study_parse_body(struct study *study, value *out)
{
    return parse_object(study->exchange, study->arena, study->body, out, &study->error);
}

bool exchange_parse_body(struct exchange *exchange, value *out)
{
    struct error error;
    if (!parse_object(exchange, &exchange->arena, buffer_bytes(&exchange->request->body), out,
                      &error))
        respond_error(exchange, &error);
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

bool read_label(const value *holder, const char *name, size_t max_bytes, struct bytes *out,
                struct error *error)
{
    const value *label = value_get(holder, name);
    *out = value_bytes(label);
    return value_is_null(label) ||
           (value_is(label, MSGPACK_OBJECT_STR)
                ? label_check(*out, name, max_bytes, error)
                : FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s must be a string", name));
}

static bool tidy_folder(struct bytes *folder, struct error *error)
{
    if (bytes_start_with(*folder, BYTES("/")))
        *folder = bytes_from(*folder, 1);
    if (folder->size && folder->data[folder->size - 1] == '/')
        folder->size--;
    for (struct bytes rest = folder->size ? *folder : NO_BYTES; rest.data;)
        if (bytes_start_with(BYTES(".."), bytes_split(&rest, '/')))
            return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                        "no part of a folder's path may be empty, . or ..");
    return true;
}

bool read_folder(const value *holder, struct bytes *out, struct error *error)
{
    return read_label(holder, "folder", FOLDER_MAX_BYTES, out, error) && tidy_folder(out, error);
}

bool read_text(const value *body, struct request *request, struct error *error)
{
    request->text = value_bytes(value_get(body, "text"));
    return value_is(value_get(body, "text"), MSGPACK_OBJECT_STR) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "text must be a string");
}

bool read_switch(const value *query, const char *name, bool *out, struct error *error)
{
    const value *given = value_get(query, name);
    *out = bytes_equal(value_bytes(given), BYTES("true"));
    return !given || *out || bytes_equal(value_bytes(given), BYTES("false")) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s must be true or false", name);
}

bool read_page_limit(const value *query, size_t *out, struct error *error)
{
    const value *limit = value_get(query, "limit");
    *out = !limit ? DEFAULT_PAGE_ENTRIES : value_is_count(limit) ? limit->via.u64 : 0;
    return (*out && *out <= MAX_PAGE_ENTRIES) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "limit must be from 1 to %d", MAX_PAGE_ENTRIES);
}
