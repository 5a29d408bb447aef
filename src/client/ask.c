#include "client/ask.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/crypto.h"
#include "base/text.h"

#define KEY_RANDOM_BYTES 18
#define HEADER_MAX_BYTES 255
/* Far past any name, and what a node takes as the head of a request. */
#define PATH_PART_MAX_BYTES (4 * KIB)
#define SHORTEST_SILENCE_MS 1000
/* A node says nothing while it works through a large body. */
#define BODY_BYTES_PER_MS KIB

void ask_require(struct ask *ask, bool condition, const char *name, const char *problem)
{
    if (!condition && !ask->error.code)
        error_set(&ask->error, ERR_MESSAGE_BADLY_FORMED, "%s %s", name, problem);
}

static void add_escaped(struct ask *ask, const char *text)
{
    ask_require(ask, strlen(text) <= PATH_PART_MAX_BYTES, "a name", "is too long");
    if (ask->error.code)
        return;
    char *escaped = must_have(curl_easy_escape(NULL, text, 0));
    buffer_add(&ask->path, bytes_of(escaped));
    curl_free(escaped);
}

void ask_begin(struct ask *ask, rowlock *client, const char *method, const char *pattern, ...)
{
    *ask = (struct ask){client,
                        {.method = method},
                        .json.out = &ask->body,
                        .answer = answer_new(),
                        .patience_ms = client ? client->timeout_ms : 0};
    ask->call.arena = &ask->answer->arena;
    ask_require(ask, client, "the client", "is missing");
    va_list parts;
    va_start(parts, pattern);
    for (const char *c = pattern; *c; c++) {
        const char *part = *c == '*' ? va_arg(parts, const char *) : NULL;
        ask_require(ask, *c != '*' || (part && part[0]), "a name or an id", "is empty");
        if (part)
            add_escaped(ask, part);
        else
            buffer_add_char(&ask->path, *c);
    }
    va_end(parts);
}

void ask_query(struct ask *ask, const char *name, const char *text)
{
    if (!text)
        return;
    buffer_printf(&ask->path, "%c%s=", ask->has_query ? '&' : '?', name);
    ask->has_query = true;
    add_escaped(ask, text);
}

void ask_query_number(struct ask *ask, const char *name, uint64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    ask_query(ask, name, number ? digits : NULL);
}

static void begin_member(struct ask *ask, const char *name)
{
    if (!ask->body.size)
        json_open(&ask->json, '{');
    json_key_bytes(&ask->json, bytes_of(name));
}

static void add_string(struct ask *ask, const char *name, const char *text)
{
    struct buffer converted = {0};
    size_t valid_bytes = text_from_utf8(&converted, bytes_of(text));
    if (text[valid_bytes] && !ask->error.code)
        error_set(&ask->error, ERR_MESSAGE_BADLY_FORMED, "the %s is not UTF-8 at byte %zu", name,
                  valid_bytes);
    json_string(&ask->json, buffer_bytes(&converted));
    buffer_free(&converted);
}

void ask_string(struct ask *ask, const char *name, const char *text)
{
    if (!text)
        return;
    begin_member(ask, name);
    add_string(ask, name, text);
}

void ask_strings(struct ask *ask, const char *name, const char *const *texts)
{
    if (!texts)
        return;
    begin_member(ask, name);
    json_open(&ask->json, '[');
    for (; *texts; texts++)
        add_string(ask, name, *texts);
    json_close(&ask->json, ']');
}

void ask_integer(struct ask *ask, const char *name, int64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    ask_string(ask, name, digits);
}

void ask_count(struct ask *ask, const char *name, uint64_t number)
{
    begin_member(ask, name);
    json_uint(&ask->json, number);
}

void ask_number(struct ask *ask, const char *name, uint64_t number)
{
    if (number)
        ask_count(ask, name, number);
}

static value parse(struct ask *ask, const char *name, const char *json)
{
    struct error error;
    value parsed;
    if (values_parse(ask->call.arena, bytes_of(json), &parsed, &error))
        return parsed;
    if (!ask->error.code)
        error_set(&ask->error, error.code, "the %s: %s", name, error.message);
    return (value){.type = MSGPACK_OBJECT_NIL};
}

value ask_members(struct ask *ask, const char *name, const char *json, const char *left_out)
{
    value object = parse(ask, name, json ? json : "null");
    /* An empty one could pass for a request of another kind. */
    if ((object.type != MSGPACK_OBJECT_MAP || !object.via.map.size) && !ask->error.code)
        error_set(&ask->error, ERR_MESSAGE_BADLY_FORMED,
                  "the %s must be a JSON object with members", name);
    json_open(&ask->json, '{');
    for (size_t i = 0; !ask->error.code && i < object.via.map.size; i++) {
        struct bytes key = value_bytes(&object.via.map.ptr[i].key);
        if (left_out && bytes_equal(key, bytes_of(left_out)))
            continue;
        json_key_bytes(&ask->json, key);
        values_write(&ask->json, &object.via.map.ptr[i].val);
    }
    return object;
}

void ask_json(struct ask *ask, const char *name, const char *json)
{
    if (!json)
        return;
    parse(ask, name, json); /* text that is not one value could add members of its own */
    arena_clear(ask->call.arena);
    begin_member(ask, name);
    buffer_add(&ask->body, bytes_of(json));
    ask->json.after_value = true;
}

static void add_header(struct ask *ask, const char *name, const char *text)
{
    if (!text)
        return;
    size_t size = 0;
    while (text[size] > ' ' && text[size] <= '~')
        size++;
    ask_require(ask, size && size <= HEADER_MAX_BYTES && !text[size], name,
                "takes 1 to 255 ASCII characters, without spaces");
    buffer_printf(&ask->headers, "%s: %.*s\n", name, (int)size, text);
}

static void add_conditions(struct ask *ask, const rowlock_conditions *conditions)
{
    ask_require(ask, !conditions->if_version || !conditions->if_absent, "a document",
                "cannot be both absent and at a version");
    if (conditions->if_version)
        buffer_printf(&ask->headers, "If-Match: \"%" PRIu64 "\"\n", conditions->if_version);
    if (conditions->fence)
        buffer_printf(&ask->headers, "Rowlock-Fence: %" PRIu64 "\n", conditions->fence);
    add_header(ask, "If-None-Match", conditions->if_absent ? "*" : NULL);
    add_header(ask, "Rowlock-Session", conditions->session);
}

static bool carry_out(struct ask *ask)
{
    struct call *call = &ask->call;
    if (!ask->client || ask->error.code)
        return false;
    if (ask->body.size) {
        json_close(&ask->json, '}');
        call->body = buffer_bytes(&ask->body);
    }
    call->path = buffer_string(&ask->path);
    call->headers = buffer_bytes(&ask->headers);
    call->is_repeatable = true;
    call->silence_ms += MAX(MIN(ask->client->timeout_ms, API_SILENCE_MS), SHORTEST_SILENCE_MS) +
                        call->body.size / BODY_BYTES_PER_MS;
    return api_persist(ask->client, api_call_node, call, ask->patience_ms, &ask->error);
}

rowlock_status ask_send(struct ask *ask, const rowlock_conditions *conditions,
                        rowlock_value **answer)
{
    struct buffer key = {0};
    bool is_read = strcmp(ask->call.method, "GET") == 0 || ask->call.changes_nothing;
    if (is_read && !ask->is_never_stale && ask->client && ask->client->stale_reads)
        ask_query(ask, "consistency", "stale");
    if (conditions)
        add_conditions(ask, conditions);
    if (!is_read && !ask->goes_without_key) {
        if (conditions && conditions->idempotency_key)
            buffer_add(&key, bytes_of(conditions->idempotency_key));
        else
            random_text_add(&key, KEY_RANDOM_BYTES);
        add_header(ask, "Idempotency-Key", buffer_string(&key));
    }
    rowlock_status status =
        carry_out(ask) ? ROWLOCK_OK : client_fail(&ask->error, &ask->call.answer, key.data);
    ask->answer->root.source = ask->call.answer;
    if (answer && !status && !ask->wants_source_only)
        answer_fill(ask->answer, &ask->call.answer);
    if (answer)
        *answer = status ? NULL : &ask->answer->root;
    if (status || !answer)
        rowlock_free(&ask->answer->root);
    buffer_free(&key);
    buffer_free(&ask->path);
    buffer_free(&ask->headers);
    buffer_free(&ask->body);
    return status;
}
