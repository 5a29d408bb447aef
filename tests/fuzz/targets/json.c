/* JSON: what is read comes back the same through the writer and through msgpack, and the limit on
 * nesting is exact. Any bytes at all are written as a valid string. */
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "fuzz/values.h"

static unsigned depth_of(const value *v)
{
    unsigned depth = 0;
    bool is_map = v->type == MSGPACK_OBJECT_MAP;
    if (!is_map && v->type != MSGPACK_OBJECT_ARRAY)
        return 0;
    for (size_t i = 0; i < (is_map ? v->via.map.size : v->via.array.size); i++) {
        unsigned inner = depth_of(is_map ? &v->via.map.ptr[i].val : &v->via.array.ptr[i]);
        depth = MAX(depth, inner);
    }
    return depth + 1;
}

/* Anything but UTF-8 would make a browser close its socket. */
static value write_and_read(struct arena *arena, value v)
{
    struct buffer written = {0}, text = {0};
    json_value(&(struct json){.out = &written}, &v);
    ASSERT(text_from_utf8(&text, buffer_bytes(&written)) == written.size);
    buffer_free(&text);
    return value_of_json(arena, buffer_move(&written, arena));
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    value raw = {MSGPACK_OBJECT_STR, .via.str = {(uint32_t)input.size, input.data}}, parsed;
    ASSERT(write_and_read(arena, raw).type == MSGPACK_OBJECT_STR);

    struct error error = {0};
    if (!json_parse(arena, input, VALUE_MAX_DEPTH, &parsed, &error)) {
        ASSERT(error.code == ERR_MESSAGE_BADLY_FORMED || error.code == ERR_LIMIT_EXCEEDED);
        return;
    }
    ASSERT(msgpack_object_equal(parsed, write_and_read(arena, parsed)));

    struct bytes canonical = canonical_of(arena, parsed);
    ASSERT(bytes_equal(canonical, canonical_of(arena, value_of_packed(arena, canonical))));

    unsigned depth = depth_of(&parsed);
    ASSERT(json_parse(arena, input, depth, &parsed, &error));
    ASSERT(!depth || (!json_parse(arena, input, depth - 1, &parsed, &error) &&
                      error.code == ERR_LIMIT_EXCEEDED));
}
