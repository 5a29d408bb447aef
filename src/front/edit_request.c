#include "front/edit_request.h"

#include "base/pack.h"
#include "state/keys.h"

static bool read_create(struct arena *arena, const value *create, struct request *request,
                        struct error *error)
{
    const value *name = value_get(create, "type");
    if (!value_is(name, MSGPACK_OBJECT_STR))
        return FAIL(error, ERR_OT_OP_BADLY_FORMED, "create must be an object with a type");
    const struct type *type = type_find(value_bytes(name), error);
    if (!type)
        return false;
    request->type = type->id;
    return type->parse_content(arena, value_get(create, "data"), &request->delta, error);
}

bool edit_request_read(struct arena *arena, const value *message, struct request *request,
                       struct error *error)
{
    const value *op = value_get(message, "op"), *create = value_get(message, "create"),
                *delete = value_get(message, "del");
    if (!value_is_null(op) + !value_is_null(create) + !value_is_null(delete) > 1)
        return FAIL(error, ERR_OT_OP_BADLY_FORMED, "only one of op, create and del may be given");
    if (!value_is_null(create)) {
        request->kind = REQUEST_CREATE;
        return read_create(arena, create, request, error);
    }
    if (!value_is_null(delete)) {
        request->kind = REQUEST_DELETE;
        return value_is_true(delete) || FAIL(error, ERR_OT_OP_BADLY_FORMED, "del must be true");
    }

    request->kind = REQUEST_OP;
    if (op) {
        struct buffer packed = {0};
        pack_value(&packed, op);
        request->sent_op = buffer_move(&packed, arena);
    }
    return true;
}

bool read_optional_count(const value *number, const char *name, uint64_t *out, struct error *error)
{
    if (value_is_null(number))
        return true;
    if (!value_is_count(number))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "%s must be a whole number, from 0 to 2^53 - 1", name);
    *out = number->via.u64;
    return true;
}

bool read_moment(const value *holder, struct moment *out, struct error *error)
{
    const value *name = value_get(holder, "name"), *version = value_get(holder, "v"),
                *time = value_get(holder, "ts");
    *out = LATEST_MOMENT;
    out->name = value_bytes(name);
    if (!value_is_null(name) + !value_is_null(version) + !value_is_null(time) > 1)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "only one of v, ts and name may be given");
    return (value_is_null(name) ||
            name_check(out->name, "the name", VERSION_NAME_MAX_BYTES, error)) &&
           read_optional_count(version, "v", &out->version, error) &&
           read_optional_count(time, "ts", &out->time_ms, error);
}

bool read_mode(const value *holder, bool *is_strict, struct error *error)
{
    struct bytes mode = value_bytes(value_get(holder, "mode"));
    *is_strict = bytes_equal(mode, BYTES("strict"));
    return *is_strict || bytes_equal(mode, BYTES("open")) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "mode must be \"open\" or \"strict\"");
}

void render_time(struct json *json, uint64_t time_ms)
{
    if (time_ms == UINT64_MAX)
        json_null(json);
    else
        json_uint(json, time_ms);
}

static bool is_among(struct bytes words, struct bytes word)
{
    while (words.size)
        if (bytes_equal(bytes_split(&words, ' '), word))
            return true;
    return false;
}

bool check_members(const value *object, const char *known, struct error *error)
{
    for (size_t i = 0; i < object->via.map.size; i++) {
        struct bytes name = value_bytes(&object->via.map.ptr[i].key);
        if (!is_among(bytes_of(known), name))
            return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                        "the member \"%.*s\" does not belong here; these do: %s",
                        (int)MIN(name.size, 40), name.data, known);
    }
    return true;
}
