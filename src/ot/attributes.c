#include "ot/attributes.h"

#include "base/pack.h"

/* Chooses a key's value from its two sides, or returns NULL to leave the key out. */
typedef const value *key_rule(const value *a, const value *b);

static msgpack_object_map unpack_map(struct arena *arena, struct bytes packed)
{
    value map = {.type = MSGPACK_OBJECT_MAP, .via.map = {0, NULL}};
    bool valid = !packed.size || value_unpack_next(arena, &packed, &map);
    ASSERT(valid && map.type == MSGPACK_OBJECT_MAP);
    return map.via.map;
}

static struct bytes merge(struct arena *arena, struct bytes first, struct bytes second,
                          key_rule *rule)
{
    struct arena scratch;
    arena_init(&scratch);
    msgpack_object_map a = unpack_map(&scratch, first), b = unpack_map(&scratch, second);
    msgpack_object_map merged = {0, arena_allocate(&scratch, (a.size + b.size) * sizeof *a.ptr)};

    for (size_t i = 0, j = 0; i < a.size || j < b.size;) {
        int order = i == a.size ? 1
                    : j == b.size
                        ? -1
                        : bytes_compare(value_bytes(&a.ptr[i].key), value_bytes(&b.ptr[j].key));
        value key = order <= 0 ? a.ptr[i].key : b.ptr[j].key;
        const value *chosen =
            rule(order <= 0 ? &a.ptr[i++].val : NULL, order >= 0 ? &b.ptr[j++].val : NULL);
        if (chosen)
            merged.ptr[merged.size++] = (msgpack_object_kv){key, *chosen};
    }
    struct buffer packed = {0};
    if (merged.size)
        msgpack_pack_object(PACKER(&packed), (value){MSGPACK_OBJECT_MAP, .via.map = merged});
    arena_free(&scratch);
    return buffer_move(&packed, arena);
}

static const value *second_wins(const value *first, const value *second)
{
    return second ? second : first;
}

static const value *second_wins_or_removes(const value *first, const value *second)
{
    return second && value_is_null(second) ? NULL : second_wins(first, second);
}

static const value *unless_taken(const value *ours, const value *winner)
{
    return winner ? NULL : ours;
}

static const value *undo(const value *change, const value *base)
{
    static const value null = {.type = MSGPACK_OBJECT_NIL};
    if (!change || !base)
        return change ? &null : NULL;
    /* The npm package compares with ===, under which no two objects are equal. */
    bool is_object = base->type == MSGPACK_OBJECT_MAP || base->type == MSGPACK_OBJECT_ARRAY;
    return is_object || !msgpack_object_equal(*change, *base) ? base : NULL;
}

struct bytes attributes_compose(struct arena *arena, struct bytes first, struct bytes second,
                                bool keep_nulls)
{
    if (!second.size)
        return first;
    return merge(arena, first, second, keep_nulls ? second_wins : second_wins_or_removes);
}

struct bytes attributes_yield(struct arena *arena, struct bytes attributes, struct bytes winner)
{
    if (!attributes.size || !winner.size)
        return attributes;
    return merge(arena, attributes, winner, unless_taken);
}

struct bytes attributes_invert(struct arena *arena, struct bytes change, struct bytes base)
{
    return merge(arena, change, base, undo);
}
