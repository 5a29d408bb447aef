#include "ot/json0/tokens.h"

#include <math.h>

typedef const msgpack_object_kv *member;

/* A key stands where it first came, with the value that came last. */
struct unique_member {
    member first, last;
};

static int compare_keys(member a, member b)
{
    return bytes_compare(value_bytes(&a->key), value_bytes(&b->key));
}

static int by_arrival(const void *left, const void *right)
{
    const struct unique_member *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static int by_key(const void *left, const void *right)
{
    const struct unique_member *a = left, *b = right;
    int order = compare_keys(a->first, b->first);
    return order ? order : by_arrival(left, right);
}

/* Returns how many are left. */
static size_t arrange_members(struct unique_member *members, size_t count)
{
    qsort(members, count, sizeof *members, by_key);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && !compare_keys(members[kept - 1].first, members[i].first))
            members[kept - 1].last = members[i].last;
        else
            members[kept++] = members[i];
    }
    qsort(members, kept, sizeof *members, by_arrival);
    if (kept > UNSORTED_MEMBERS)
        qsort(members + UNSORTED_MEMBERS, kept - UNSORTED_MEMBERS, sizeof *members, by_key);
    return kept;
}

void tokens_add_key(struct buffer *out, struct bytes key)
{
    tokens_add_marker(out, MARK_ITEM);
    buffer_add(out, key);
    tokens_add_marker(out, MARK_KEY_END);
}

static void add_object(struct buffer *out, msgpack_object_map map)
{
    struct unique_member *members = allocate(map.size * sizeof *members);
    for (size_t i = 0; i < map.size; i++)
        members[i] = (struct unique_member){&map.ptr[i], &map.ptr[i]};
    size_t count = arrange_members(members, map.size);
    tokens_add_marker(out, OPEN_OBJECT);
    for (size_t i = 0; i < count; i++) {
        tokens_add_key(out, value_bytes(&members[i].last->key));
        tokens_add_value(out, &members[i].last->val);
    }
    tokens_add_marker(out, CLOSE_OBJECT);
    free(members);
}

void tokens_add_value(struct buffer *out, const value *v)
{
    if (v->type == MSGPACK_OBJECT_MAP) {
        add_object(out, v->via.map);
    } else if (v->type == MSGPACK_OBJECT_ARRAY) {
        tokens_add_marker(out, OPEN_ARRAY);
        for (size_t i = 0; i < v->via.array.size; i++) {
            tokens_add_marker(out, MARK_ITEM);
            tokens_add_value(out, &v->via.array.ptr[i]);
        }
        tokens_add_marker(out, CLOSE_ARRAY);
    } else if (v->type == MSGPACK_OBJECT_STR) {
        tokens_add_marker(out, MARK_STRING);
        buffer_add(out, value_bytes(v));
    } else {
        tokens_add_marker(out, MARK_LITERAL);
        json_value(&(struct json){.out = out}, v);
    }
}

struct bytes tokens_of_value(struct arena *arena, const value *v)
{
    struct buffer tokens = {0};
    tokens_add_value(&tokens, v);
    return buffer_move(&tokens, arena);
}

value number_to_value(double number)
{
    if (fabs(number) > 0x1p53 || number != trunc(number))
        return (value){MSGPACK_OBJECT_FLOAT64, .via.f64 = number};
    return (value){number < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER : MSGPACK_OBJECT_POSITIVE_INTEGER,
                   .via.i64 = (int64_t)number};
}

bool number_from_value(const value *v, double *number)
{
    if (value_is(v, MSGPACK_OBJECT_POSITIVE_INTEGER))
        *number = (double)v->via.u64;
    else if (value_is(v, MSGPACK_OBJECT_NEGATIVE_INTEGER))
        *number = (double)v->via.i64;
    else
        *number = value_is(v, MSGPACK_OBJECT_FLOAT64) ? v->via.f64 : NAN;
    return isfinite(*number);
}

value literal_value(struct bytes text)
{
    value literal;
    struct error error;
    /* A literal needs no arena, and the depth of 0 keeps containers out. */
    if (text.size && text.data[0] != '"' && json_parse(NULL, text, 0, &literal, &error))
        return literal;
    return (value){.type = MSGPACK_OBJECT_NIL};
}

struct bytes tokens_take_text(struct bytes *tokens)
{
    const char *end = marker_find(tokens->data, tokens->data + tokens->size);
    struct bytes text = {tokens->data, (size_t)(end - tokens->data)};
    *tokens = bytes_from(*tokens, text.size);
    return text;
}

/* Takes a marker and the text after it. */
static enum marker take_token(struct bytes *tokens, struct bytes *text)
{
    enum marker marker = tokens_first(*tokens);
    *tokens = bytes_from(*tokens, tokens->size > 0);
    *text = tokens_take_text(tokens);
    return marker;
}

struct bytes tokens_take_value(struct bytes *tokens)
{
    struct bytes whole = *tokens, text;
    for (int depth = 0;
         tokens->size && (depth += marker_depth_change(take_token(tokens, &text))) > 0;)
        continue;
    return (struct bytes){whole.data, whole.size - tokens->size};
}

size_t tokens_depth(struct bytes tokens)
{
    int deepest = 0;
    struct bytes text;
    for (int depth = 0; tokens.size; deepest = MAX(deepest, depth))
        depth += marker_depth_change(take_token(&tokens, &text));
    return (size_t)deepest;
}

struct reading {
    struct arena *arena;
    struct bytes rest;
    VECTOR(value) items; /* of all open containers */
};

static value string_value(struct bytes text)
{
    return (value){MSGPACK_OBJECT_STR, .via.str = {(uint32_t)text.size, text.data}};
}

static value read_value(struct reading *reading)
{
    struct bytes text;
    enum marker opener = take_token(&reading->rest, &text);
    if (opener != OPEN_ARRAY && opener != OPEN_OBJECT)
        return opener == MARK_STRING ? string_value(text) : literal_value(text);

    size_t first = reading->items.count;
    while (take_token(&reading->rest, &text) == MARK_ITEM) {
        if (opener == OPEN_OBJECT) {
            VECTOR_PUSH(reading->items, string_value(text));
            take_token(&reading->rest, &text);
        }
        value item = read_value(reading);
        VECTOR_PUSH(reading->items, item);
    }
    uint32_t count = (uint32_t)(reading->items.count - first);
    void *items = arena_allocate(reading->arena, count * sizeof(value));
    if (count)
        memcpy(items, reading->items.items + first, count * sizeof(value));
    reading->items.count = first;
    return opener == OPEN_OBJECT ? (value){MSGPACK_OBJECT_MAP, .via.map = {count / 2, items}}
                                 : (value){MSGPACK_OBJECT_ARRAY, .via.array = {count, items}};
}

value tokens_to_value(struct arena *arena, struct bytes tokens)
{
    struct reading reading = {.arena = arena, .rest = tokens};
    value whole = read_value(&reading);
    VECTOR_FREE(reading.items);
    return whole;
}

/* `text` is the last of the open token's, and `next` follows it. */
static void end_token(struct content_writer *writer, struct json *json, struct bytes text,
                      enum marker next)
{
    enum marker open = (uint8_t)writer->open_token;
    if (open == MARK_STRING) {
        json_string_piece(json, text);
        json_close(json, '"');
        return;
    }
    if (writer->token.size) {
        buffer_add(&writer->token, text);
        text = buffer_bytes(&writer->token);
        writer->token.size = 0;
    }
    if (open == MARK_LITERAL) {
        value literal = literal_value(text);
        json_value(json, &literal);
    } else if (next == MARK_KEY_END) {
        json_key_bytes(json, text);
    }
}

static void begin_token(struct content_writer *writer, struct json *json, enum marker marker)
{
    writer->open_token = (char)marker;
    if (marker == OPEN_ARRAY || marker == OPEN_OBJECT)
        json_open(json, marker == OPEN_ARRAY ? '[' : '{');
    else if (marker == CLOSE_ARRAY || marker == CLOSE_OBJECT)
        json_close(json, marker == CLOSE_ARRAY ? ']' : '}');
    else if (marker == MARK_STRING)
        json_open(json, '"');
}

void tokens_write_run(struct content_writer *writer, struct json *json, const struct component *run)
{
    if (!run) {
        end_token(writer, json, NO_BYTES, NO_MARKER);
        return;
    }
    struct bytes rest = run->content, text = tokens_take_text(&rest);
    while (rest.size) {
        end_token(writer, json, text, tokens_first(rest));
        begin_token(writer, json, take_token(&rest, &text));
    }
    if ((uint8_t)writer->open_token == MARK_STRING)
        json_string_piece(json, text);
    else
        buffer_add(&writer->token, text);
}

void tokens_write(struct json *json, struct bytes tokens)
{
    struct component run = {.kind = INSERT_TEXT, .content = tokens};
    type_write_content(&json0_type, json, (struct delta){&run, 1});
}
