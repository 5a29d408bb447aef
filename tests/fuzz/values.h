/* values: a value in each of its forms, to compare two by. Results live in the arena. */
#pragma once

#include "base/json.h"
#include "base/pack.h"
#include "ot/type.h"

/* It must be well formed. */
static inline value value_of_message(struct arena *arena, struct bytes message,
                                     enum json_format format)
{
    value parsed;
    struct error error;
    ASSERT((format == FORMAT_JSON ? json_parse : json_parse_msgpack)(
        arena, message, VALUE_MAX_DEPTH + 8, &parsed, &error));
    return parsed;
}

static inline value value_of_json(struct arena *arena, struct bytes text)
{
    return value_of_message(arena, text, FORMAT_JSON);
}

static inline struct bytes message_of(struct arena *arena, const value *v, enum json_format format)
{
    struct buffer written = {0};
    json_value(&(struct json){.out = &written, .format = format}, v);
    return buffer_move(&written, arena);
}

/* Up to `length` units of the rope, as a delta of inserts. */
static inline struct delta runs_of(struct arena *arena, const struct rope *rope, size_t start,
                                   size_t length)
{
    struct delta_builder builder = {.arena = arena};
    struct rope_cursor cursor = rope_seek(rope, start);
    for (struct component run; length && rope_take(&cursor, length, &run); length -= run.length)
        delta_push(&builder, run);
    return delta_finish(&builder);
}

/* A document's content, as its clients get it. */
static inline value value_of_content(struct arena *arena, const struct type *type,
                                     const struct rope *rope)
{
    struct buffer text = {0};
    type_write_content(type, &(struct json){.out = &text}, runs_of(arena, rope, 0, SIZE_MAX));
    return value_of_json(arena, buffer_move(&text, arena));
}

/* The bytes must be one packed value. */
static inline value value_of_packed(struct arena *arena, struct bytes packed)
{
    value unpacked;
    ASSERT(value_unpack_next(arena, &packed, &unpacked) && !packed.size);
    return unpacked;
}

static inline struct bytes canonical_of(struct arena *arena, value v)
{
    struct buffer packed = {0};
    pack_canonical(&packed, &v);
    return buffer_move(&packed, arena);
}

static inline bool member_is(const value *map, const char *key, const char *text)
{
    return bytes_equal(value_bytes(value_get(map, key)), bytes_of(text));
}
