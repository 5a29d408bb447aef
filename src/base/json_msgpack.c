/* JSON's values as clients send and get them in msgpack. A string there is UTF-8, in which a lone
 * surrogate has the three bytes that it would have as a character (WTF-8). */
#include "base/json_msgpack.h"

#include "base/pack.h"
#include "base/surrogates.h"

#define LONGEST_HEADER_BYTES 5

void json_msgpack_open(struct json *json)
{
    struct buffer *out = json_msgpack_item(json);
    VECTOR_PUSH(json->levels, (struct json_level){.start = out->size});
    buffer_extend(out, LONGEST_HEADER_BYTES);
}

void json_msgpack_close(struct json *json, char bracket)
{
    struct buffer *out = json->out;
    struct json_level level = json->levels.items[--json->levels.count];
    char *body = out->data + level.start + LONGEST_HEADER_BYTES;
    size_t size = out->size - level.start - LONGEST_HEADER_BYTES;
    size_t count = bracket == '}' ? level.count / 2 : level.count;
    if (bracket == '"')
        count = size = surrogates_merge(body, size, &(bool){false});

    /* The shortest header, unless that means moving much. */
    out->size = level.start;
    uint32_t claimed = size > UINT16_MAX ? UINT32_MAX : (uint32_t)count;
    if (bracket == '"')
        msgpack_pack_str(PACKER(out), claimed);
    else
        (bracket == '}' ? pack_map : pack_array)(out, claimed);
    if (size > UINT16_MAX)
        bytes_put_number(body - sizeof claimed, sizeof claimed, count);
    else
        memmove(out->data + out->size, body, size);
    out->size += size;
    if (!json->levels.count)
        json_abandon(json);
}

struct adoption {
    struct arena *arena;
    unsigned max_depth;
    struct error *error;
};

#define REFUSE(adoption, ...) FAIL((adoption)->error, ERR_MESSAGE_BADLY_FORMED, __VA_ARGS__)

static bool adopt(const struct adoption *adoption, value *v, unsigned depth);

static bool adopt_items(const struct adoption *adoption, value *container, unsigned depth)
{
    if (depth == adoption->max_depth)
        return FAIL(adoption->error, ERR_LIMIT_EXCEEDED,
                    "the message is nested deeper than max-depth (%u)", adoption->max_depth);
    for (size_t i = 0; container->type == MSGPACK_OBJECT_ARRAY && i < container->via.array.size;
         i++)
        if (!adopt(adoption, &container->via.array.ptr[i], depth + 1))
            return false;
    for (size_t i = 0; container->type == MSGPACK_OBJECT_MAP && i < container->via.map.size; i++) {
        msgpack_object_kv *member = &container->via.map.ptr[i];
        if (member->key.type != MSGPACK_OBJECT_STR)
            return REFUSE(adoption, "a key is not a string");
        if (!adopt(adoption, &member->key, depth + 1) || !adopt(adoption, &member->val, depth + 1))
            return false;
    }
    return true;
}

/* Makes it what json_parse would have given. */
static bool adopt(const struct adoption *adoption, value *v, unsigned depth)
{
    struct bytes text = value_bytes(v);
    switch (v->type) {
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        *v = value_of_number((double)v->via.u64);
        return true;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        *v = value_of_number((double)v->via.i64);
        return true;
    case MSGPACK_OBJECT_FLOAT64:
        *v = value_of_number(v->via.f64);
        return true;
    case MSGPACK_OBJECT_STR:
        if (!surrogates_split(adoption->arena, &text))
            return REFUSE(adoption, "a string is not UTF-8");
        *v = value_of_string(text);
        return true;
    case MSGPACK_OBJECT_ARRAY:
    case MSGPACK_OBJECT_MAP:
        return adopt_items(adoption, v, depth);
    case MSGPACK_OBJECT_BIN:
        return REFUSE(adoption, "binary values have no place in JSON");
    default:
        return true;
    }
}

bool json_parse_msgpack(struct arena *arena, struct bytes input, unsigned max_depth, value *out,
                        struct error *error)
{
    struct adoption adoption = {arena, max_depth, error};
    if (!value_unpack_next(arena, &input, out) || input.size)
        return REFUSE(&adoption,
                      "expected one msgpack value within max-depth, without extension types");
    return adopt(&adoption, out, 0);
}
