/* fuzz: what every target has in common. */
#pragma once

#include "base/buffer.h"

/* Each target defines this. The arena is freed after the call. */
void fuzz_one(struct arena *arena, struct bytes input);

/* Lets a function stand in for one that rules.mk has the linker wrap. */
#define IN_PLACE_OF(name) __asm__("__wrap_" #name)

/* Takes a byte as a number below `bound`, or 0 at the end. In seeds, a digit stands for itself. */
size_t take_number(struct bytes *input, size_t bound);

/* Takes `size` bytes, or all that are left. */
struct bytes take_bytes(struct bytes *input, size_t size);

/* Takes as many bytes as the first one says. */
struct bytes take_counted(struct bytes *input);

static inline bool bytes_contain(struct bytes b, struct bytes part)
{
    return b.size && memmem(b.data, b.size, part.data, part.size);
}
