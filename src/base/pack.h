/* pack: writes msgpack to a buffer. */
#pragma once

#include <msgpack/pack.h>

#include "base/value.h"

static inline int pack_write(void *buffer, const char *data, size_t size)
{
    buffer_add(buffer, (struct bytes){data, size});
    return 0;
}

#define PACKER(buffer) (&(msgpack_packer){(buffer), pack_write})

void pack_uint(struct buffer *out, uint64_t number);
void pack_int(struct buffer *out, int64_t number);
void pack_bool(struct buffer *out, bool truth);
void pack_string(struct buffer *out, struct bytes text);
void pack_binary(struct buffer *out, struct bytes data);
void pack_array(struct buffer *out, size_t count);
void pack_map(struct buffer *out, size_t count);

void pack_value(struct buffer *out, const value *v);

/* Packs so that equal JSON values give equal bytes: keys sorted, the last duplicate kept. */
void pack_canonical(struct buffer *out, const value *v);
