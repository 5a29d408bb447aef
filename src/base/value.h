/* value: the one model for data inside Rowlock, which is msgpack's. Strings hold text.h's text.
 *
 * A value borrows from the bytes that it was read from, and from an arena. */
#pragma once

#include <msgpack/object.h>

#include "base/buffer.h"

typedef msgpack_object value;

/* The largest integer that JavaScript holds exactly. */
#define MAX_SAFE_INTEGER ((1ULL << 53) - 1)

/* The ceiling for the nesting setting. */
#define VALUE_MAX_DEPTH 512

/* Reads the first value of `*packed` and moves past it. False if it is malformed. */
bool value_unpack_next(struct arena *arena, struct bytes *packed, value *out);

static inline value value_of_string(struct bytes text)
{
    return (value){MSGPACK_OBJECT_STR, .via.str = {(uint32_t)text.size, text.data}};
}

/* An integer if it is whole and at most 2^53; null, as JavaScript writes it, if it is not finite.
 */
value value_of_number(double number);

/* NULL if `map` is no map or lacks the key. As in JavaScript, the last duplicate wins. */
const value *value_get(const value *map, const char *key);

/* These take NULL for an absent value. */
static inline bool value_is(const value *v, msgpack_object_type type)
{
    return v && v->type == type;
}

static inline bool value_is_null(const value *v)
{
    return !v || v->type == MSGPACK_OBJECT_NIL;
}

static inline bool value_is_true(const value *v)
{
    return value_is(v, MSGPACK_OBJECT_BOOLEAN) && v->via.boolean;
}

static inline bool value_is_count(const value *v)
{
    return value_is(v, MSGPACK_OBJECT_POSITIVE_INTEGER) && v->via.u64 <= MAX_SAFE_INTEGER;
}

/* Empty unless `v` is a string or binary. */
static inline struct bytes value_bytes(const value *v)
{
    if (value_is(v, MSGPACK_OBJECT_STR))
        return (struct bytes){v->via.str.ptr, v->via.str.size};
    if (value_is(v, MSGPACK_OBJECT_BIN))
        return (struct bytes){v->via.bin.ptr, v->via.bin.size};
    return NO_BYTES;
}

/* True for the names that every JavaScript object inherits. */
bool name_is_reserved(struct bytes name);

/* Reads the items of a packed array in order. A missing item or one of the wrong type reads as
 * zero and sets `failed`, so a decoder checks once, at its end. Extra items are ignored. */
struct fields {
    const value *next;
    size_t left;
    bool failed;
};

struct fields fields_of(const value *array);
struct fields fields_unpack(struct arena *arena, struct bytes packed);
const value *fields_value(struct fields *fields);
uint64_t fields_uint(struct fields *fields);
int64_t fields_int(struct fields *fields);
bool fields_bool(struct fields *fields);
struct bytes fields_bytes(struct fields *fields);
struct fields fields_array(struct fields *fields);

/* Reads a number that is at most `highest`. */
uint32_t fields_small(struct fields *fields, uint32_t highest);
