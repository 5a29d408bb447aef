/* Packed values: our instance of the parser reads what the library's own does, takes no part of a
 * value for the whole, and reads again what is packed from its result. */
#include <msgpack/unpack.h>

#include "fuzz/fuzz.h"
#include "fuzz/values.h"

/* Our parser reads every float as a double. */
static void level(value *v)
{
    if (v->type == MSGPACK_OBJECT_FLOAT32)
        v->type = MSGPACK_OBJECT_FLOAT64;
    for (size_t i = 0; v->type == MSGPACK_OBJECT_ARRAY && i < v->via.array.size; i++)
        level(&v->via.array.ptr[i]);
    for (size_t i = 0; v->type == MSGPACK_OBJECT_MAP && i < v->via.map.size; i++) {
        level(&v->via.map.ptr[i].key);
        level(&v->via.map.ptr[i].val);
    }
}

static struct bytes repack(struct arena *arena, value v)
{
    struct buffer packed = {0};
    level(&v);
    msgpack_pack_object(PACKER(&packed), v);
    return buffer_move(&packed, arena);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    value ours, theirs;
    struct bytes rest = input;
    if (!value_unpack_next(arena, &rest, &ours)) {
        ASSERT(rest.size == input.size && fields_unpack(arena, input).failed);
        return;
    }
    ASSERT(fields_unpack(arena, input).failed == (rest.size || ours.type != MSGPACK_OBJECT_ARRAY));
    size_t size = input.size - rest.size, their_size = 0;
    ASSERT(!value_unpack_next(arena, &(struct bytes){input.data, size - 1}, &theirs));

    struct bytes packed = repack(arena, ours);
    ASSERT(bytes_equal(packed, repack(arena, value_of_packed(arena, packed))));

    /* The library says this of nesting beyond 32 levels. */
    msgpack_unpack_return status =
        msgpack_unpack(input.data, size, &their_size, &arena->zone, &theirs);
    ASSERT(status == MSGPACK_UNPACK_NOMEM_ERROR ||
           (status == MSGPACK_UNPACK_SUCCESS && bytes_equal(packed, repack(arena, theirs))));
}
