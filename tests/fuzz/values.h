/* values: a value in each of its forms, to compare two by. Results live in the arena. */
#pragma once

#include "base/json.h"
#include "base/pack.h"

/* The text must be JSON. */
static inline value value_of_json(struct arena *arena, struct bytes text)
{
    value parsed;
    struct error error;
    ASSERT(json_parse(arena, text, VALUE_MAX_DEPTH + 8, &parsed, &error));
    return parsed;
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
