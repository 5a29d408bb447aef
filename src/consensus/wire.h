/* wire: how frames travel on a connection to the peer port.
 *
 * A frame is its size in 4 bytes, the format version in 1, then its msgpack. An empty one shows
 * that the link is alive. */
#pragma once

#include "base/seal.h"

#define WIRE_SIZE_BYTES 4
#define WIRE_HEADER_BYTES 5

/* Append the frame between these two. The first returns `start`. */
static inline size_t wire_begin(struct buffer *out)
{
    buffer_extend(out, WIRE_HEADER_BYTES)[WIRE_SIZE_BYTES] = FORMAT_VERSION;
    return out->size - WIRE_HEADER_BYTES;
}

static inline void wire_end(struct buffer *out, size_t start)
{
    bytes_put_number(out->data + start, WIRE_SIZE_BYTES, out->size - start - WIRE_HEADER_BYTES);
}

static inline void wire_add(struct buffer *out, struct bytes frame)
{
    size_t start = wire_begin(out);
    buffer_add(out, frame);
    wire_end(out, start);
}

/* Returns NULL and the size of what follows the header, or else what is wrong. */
static inline const char *wire_read_header(const char *header, size_t max_bytes, size_t *size)
{
    *size = bytes_get_number(header, WIRE_SIZE_BYTES);
    if (header[WIRE_SIZE_BYTES] != FORMAT_VERSION)
        return "it speaks another format version";
    return *size > max_bytes ? "a frame is too large" : NULL;
}
