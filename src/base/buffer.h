/* buffer: bytes that grow at the end. All zeros is an empty one. */
#pragma once

#include "base/memory.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t extra);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_drop_front(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

/* Empties the buffer, and keeps its memory only if that is small. */
void buffer_reset(struct buffer *buffer);

/* Returns room for `extra` bytes past the end. The caller adds what it used to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (!buffer->data || extra > buffer->capacity - buffer->size)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline char *buffer_extend(struct buffer *buffer, size_t extra)
{
    char *place = buffer_reserve(buffer, extra);
    buffer->size += extra;
    return place;
}

static inline void buffer_add(struct buffer *buffer, struct bytes b)
{
    if (b.size)
        memcpy(buffer_extend(buffer, b.size), b.data, b.size);
}

/* For input that comes in pieces, and is expected to stay within `most_bytes`. Growing copies,
 * which for much would hold the loop. So once a part has really come, this takes room for all. */
void buffer_add_piece(struct buffer *buffer, struct bytes piece, size_t most_bytes);

static inline void buffer_add_char(struct buffer *buffer, char c)
{
    *buffer_extend(buffer, 1) = c;
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer->data, buffer->size};
}

/* The contents as a C string, valid until the next change. */
static inline const char *buffer_string(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}

/* Leaves the contents to `arena`, and the buffer as if freed. */
struct bytes buffer_move(struct buffer *buffer, struct arena *arena);
