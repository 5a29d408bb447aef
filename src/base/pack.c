#include "base/pack.h"

/* Lets the compiler see through the packer's callback. */
#define INLINE_CALLS __attribute__((flatten))

INLINE_CALLS void pack_uint(struct buffer *out, uint64_t number)
{
    msgpack_pack_uint64(PACKER(out), number);
}

INLINE_CALLS void pack_int(struct buffer *out, int64_t number)
{
    msgpack_pack_int64(PACKER(out), number);
}

INLINE_CALLS void pack_bool(struct buffer *out, bool truth)
{
    if (truth)
        msgpack_pack_true(PACKER(out));
    else
        msgpack_pack_false(PACKER(out));
}

INLINE_CALLS void pack_string(struct buffer *out, struct bytes text)
{
    msgpack_pack_str(PACKER(out), text.size);
    buffer_add(out, text);
}

INLINE_CALLS void pack_binary(struct buffer *out, struct bytes data)
{
    msgpack_pack_bin(PACKER(out), data.size);
    buffer_add(out, data);
}

INLINE_CALLS void pack_array(struct buffer *out, size_t count)
{
    msgpack_pack_array(PACKER(out), count);
}

void pack_map(struct buffer *out, size_t count)
{
    msgpack_pack_map(PACKER(out), count);
}

void pack_value(struct buffer *out, const value *v)
{
    msgpack_pack_object(PACKER(out), *v);
}

typedef const msgpack_object_kv *member;

static int compare_keys(member a, member b)
{
    return bytes_compare(value_bytes(&a->key), value_bytes(&b->key));
}

static int compare_members(const void *left, const void *right)
{
    member a = *(const member *)left, b = *(const member *)right;
    int order = compare_keys(a, b);
    return order ? order : (a > b) - (a < b);
}

static void pack_canonical_map(struct buffer *out, msgpack_object_map map)
{
    member *sorted = allocate(map.size * sizeof(member));
    for (size_t i = 0; i < map.size; i++)
        sorted[i] = &map.ptr[i];
    qsort(sorted, map.size, sizeof(member), compare_members);

    size_t kept = 0;
    for (size_t i = 0; i < map.size; i++)
        if (i + 1 == map.size || compare_keys(sorted[i], sorted[i + 1]))
            sorted[kept++] = sorted[i];
    pack_map(out, kept);
    for (size_t i = 0; i < kept; i++) {
        pack_string(out, value_bytes(&sorted[i]->key));
        pack_canonical(out, &sorted[i]->val);
    }
    free(sorted);
}

void pack_canonical(struct buffer *out, const value *v)
{
    if (v->type == MSGPACK_OBJECT_MAP) {
        pack_canonical_map(out, v->via.map);
    } else if (v->type == MSGPACK_OBJECT_ARRAY) {
        pack_array(out, v->via.array.size);
        for (size_t i = 0; i < v->via.array.size; i++)
            pack_canonical(out, &v->via.array.ptr[i]);
    } else {
        pack_value(out, v);
    }
}
