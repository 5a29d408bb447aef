/* Packed values: our instance of the parser reads what the library's own does, takes no part of a
 * value for the whole, and reads again what is packed from its result. What it takes from a client
 * comes back the same through the writer, as JSON and as msgpack. */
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

static void check_as_message(struct arena *arena, struct bytes input)
{
    value message;
    struct error error = {0};
    if (!json_parse_msgpack(arena, input, VALUE_MAX_DEPTH, &message, &error)) {
        ASSERT(error.code == ERR_MESSAGE_BADLY_FORMED || error.code == ERR_LIMIT_EXCEEDED);
        return;
    }
    for (enum json_format format = 0; format < FORMAT_COUNT; format++)
        ASSERT(msgpack_object_equal(
            message, value_of_message(arena, message_of(arena, &message, format), format)));

    /* Both formats count nesting alike. */
    struct bytes text = message_of(arena, &message, FORMAT_JSON);
    for (unsigned depth = 0; depth < 4; depth++)
        ASSERT(json_parse(arena, text, depth, &message, &error) ==
               json_parse_msgpack(arena, input, depth, &message, &error));
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    value ours, theirs;
    struct bytes rest = input;
    check_as_message(arena, input);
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
