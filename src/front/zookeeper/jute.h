/* jute: ZooKeeper's encoding. Numbers are big-endian, and a string, a list or a frame starts with
 * its size, which is -1 for null. */
#pragma once

#include "base/buffer.h"

#define JUTE_INT_BYTES 4

/* What is missing reads as zero and sets `failed`, so a parser checks once, at its end. */
struct jute {
    struct bytes rest;
    bool failed;
};

static inline struct bytes jute_take(struct jute *in, size_t size)
{
    in->failed |= size > in->rest.size;
    if (in->failed || !size)
        return NO_BYTES;
    struct bytes taken = {in->rest.data, size};
    in->rest = bytes_from(in->rest, size);
    return taken;
}

static inline uint64_t jute_number(struct jute *in, size_t width)
{
    struct bytes taken = jute_take(in, width);
    return bytes_get_number(taken.data, taken.size);
}

static inline bool jute_bool(struct jute *in)
{
    return jute_number(in, 1);
}

static inline int32_t jute_int(struct jute *in)
{
    return (int32_t)jute_number(in, JUTE_INT_BYTES);
}

static inline int64_t jute_long(struct jute *in)
{
    return (int64_t)jute_number(in, 8);
}

/* Null reads as 0. No item is shorter than a byte, so this is never more than what is left. */
static inline size_t jute_size(struct jute *in)
{
    int32_t size = jute_int(in);
    in->failed |= size < -1 || (size > 0 && (size_t)size > in->rest.size);
    return in->failed || size < 0 ? 0 : (size_t)size;
}

static inline struct bytes jute_bytes(struct jute *in)
{
    return jute_take(in, jute_size(in));
}

static inline void jute_add_bool(struct buffer *out, bool truth)
{
    buffer_add_char(out, (char)truth);
}

static inline void jute_add_int(struct buffer *out, int64_t number)
{
    bytes_put_number(buffer_extend(out, JUTE_INT_BYTES), JUTE_INT_BYTES, (uint64_t)number);
}

static inline void jute_add_long(struct buffer *out, uint64_t number)
{
    bytes_put_number(buffer_extend(out, 8), 8, number);
}

static inline void jute_add_bytes(struct buffer *out, struct bytes data)
{
    jute_add_int(out, (int64_t)data.size);
    buffer_add(out, data);
}
