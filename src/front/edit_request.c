#include "front/edit_request.h"

#include "base/pack.h"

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
    /* ShareDB gives a message with no body a version too. */
    request->kind = REQUEST_OP;
    if (op) {
        struct buffer packed = {0};
        pack_value(&packed, op);
        request->sent_op = buffer_move(&packed, arena);
    }
    return true;
}
