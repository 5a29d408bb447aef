#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/chore.h"

#define KEPT_CAPACITY_BYTES (256 * KIB)
#define QUICKLY_COPIED_BYTES MIB

void buffer_grow(struct buffer *buffer, size_t extra)
{
    size_t capacity = MAX(buffer->capacity * 2, 256);
    buffer->capacity = MAX(capacity, buffer->size + extra);
    buffer->data = must_have(realloc(buffer->data, buffer->capacity));
}

void buffer_add_piece(struct buffer *buffer, struct bytes piece, size_t most_bytes)
{
    if (buffer->size >= QUICKLY_COPIED_BYTES && most_bytes > buffer->size)
        buffer_reserve(buffer, most_bytes - buffer->size + 1); /* buffer_string may follow */
    buffer_add(buffer, piece);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        fatal("out of memory");
    buffer_add(buffer, (struct bytes){text, (size_t)size});
    free(text);
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
    if (size == buffer->size) {
        buffer_reset(buffer);
    } else if (size) {
        buffer->size -= size;
        memmove(buffer->data, buffer->data + size, buffer->size);
    }
}

void buffer_free(struct buffer *buffer)
{
    chore_free_memory(buffer->data, buffer->capacity);
    *buffer = (struct buffer){0};
}

void buffer_reset(struct buffer *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY_BYTES)
        buffer_free(buffer);
    buffer->size = 0;
}

struct bytes buffer_move(struct buffer *buffer, struct arena *arena)
{
    struct bytes contents = buffer_bytes(buffer);
    if (contents.size > KEPT_CAPACITY_BYTES &&
        msgpack_zone_push_finalizer(&arena->zone, free, buffer->data))
        buffer->data = NULL;
    else
        contents = arena_clone(arena, contents);
    buffer_free(buffer);
    return contents;
}
