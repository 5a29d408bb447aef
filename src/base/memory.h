/* memory: allocation that stops the process when it fails, arenas and growing arrays. */
#pragma once

#include <msgpack/zone.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/logging.h"

static inline void *must_have(void *allocation)
{
    if (!allocation)
        fatal("out of memory");
    return allocation;
}

static inline void *allocate(size_t size)
{
    return must_have(malloc(size ? size : 1));
}

#define NEW(type) ((type *)must_have(calloc(1, sizeof(type))))

/* The copy is also terminated. Free it with bytes_free. */
static inline struct bytes bytes_clone(struct bytes b)
{
    char *place = allocate(b.size + 1);
    place[b.size] = '\0';
    return bytes_place(&place, b);
}

static inline void bytes_free(struct bytes b)
{
    free((void *)b.data);
}

/* Many allocations that end together. */
struct arena {
    msgpack_zone zone;
};

static inline void arena_init(struct arena *arena)
{
    if (!msgpack_zone_init(&arena->zone, 32 * KIB))
        fatal("out of memory");
}

static inline void *arena_allocate(struct arena *arena, size_t size)
{
    return must_have(msgpack_zone_malloc(&arena->zone, size));
}

static inline struct bytes arena_clone(struct arena *arena, struct bytes b)
{
    char *place = arena_allocate(arena, b.size);
    return bytes_place(&place, b);
}

static inline void arena_clear(struct arena *arena)
{
    msgpack_zone_clear(&arena->zone);
}

static inline void arena_free(struct arena *arena)
{
    msgpack_zone_destroy(&arena->zone);
}

/* A growing array on the heap. All zeros is an empty one. */
#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

static inline void *vector_grow(void *items, size_t *capacity, size_t item_size)
{
    *capacity = *capacity ? *capacity * 2 : 8;
    return must_have(realloc(items, *capacity * item_size));
}

#define VECTOR_PUSH(v, ...)                                                                    \
    do {                                                                                       \
        if ((v).count == (v).capacity)                                                         \
            (v).items = vector_grow((v).items, &(v).capacity, sizeof(__typeof__(*(v).items))); \
        (v).items[(v).count] = (__VA_ARGS__);                                                  \
        (v).count++;                                                                           \
    } while (0)

#define VECTOR_REMOVE(v, first, removed)                                     \
    do {                                                                     \
        size_t removed_ = (removed);                                         \
        (v).count -= removed_;                                               \
        if (removed_)                                                        \
            memmove((v).items + (first), (v).items + (first) + removed_,     \
                    ((v).count - (first)) * sizeof(__typeof__(*(v).items))); \
    } while (0)

#define VECTOR_LAST(v) ((v).items[(v).count - 1])

#define VECTOR_EACH(item, v)                                                                       \
    for (__typeof__((v).items + 0)(item) = (v).items; (v).count && (item) < (v).items + (v).count; \
         (item)++)

#define VECTOR_FREE(v) (free((v).items), (v).items = NULL, (v).count = (v).capacity = 0)
