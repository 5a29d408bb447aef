#include "ot/selection.h"

#include <math.h>

static double number_of(const value *v)
{
    if (value_is(v, MSGPACK_OBJECT_POSITIVE_INTEGER))
        return (double)v->via.u64;
    if (value_is(v, MSGPACK_OBJECT_NEGATIVE_INTEGER))
        return (double)v->via.i64;
    bool is_real = value_is(v, MSGPACK_OBJECT_FLOAT64) || value_is(v, MSGPACK_OBJECT_FLOAT32);
    return is_real ? v->via.f64 : NAN;
}

struct selection selection_read(const value *presence)
{
    return (struct selection){number_of(value_get(presence, "index")),
                              number_of(value_get(presence, "length"))};
}

static double move_position(double position, struct delta op, bool is_own_op)
{
    double done = 0; /* the length of the op's result so far */
    for (size_t i = 0; i < op.count && done <= position; i++) {
        const struct component *component = &op.items[i];
        if (component->kind == DELETE) {
            position -= MIN(component->length, position - done);
            continue;
        }
        if (component_inserts(component) && (is_own_op || done < position))
            position += component->length;
        done += component->length;
    }
    return position;
}

void selection_move(struct selection *cursor, struct delta op, bool is_own_op)
{
    double end = move_position(cursor->index + cursor->length, op, is_own_op);
    cursor->index = move_position(cursor->index, op, is_own_op);
    cursor->length = end - cursor->index;
}

void selection_write(struct json *json, const value *presence, struct selection cursor)
{
    if (isnan(cursor.index) || presence->type != MSGPACK_OBJECT_MAP) {
        json_value(json, presence);
        return;
    }
    json_open(json, '{');
    for (uint32_t i = 0; i < presence->via.map.size; i++) {
        const msgpack_object_kv *member = &presence->via.map.ptr[i];
        struct bytes name = value_bytes(&member->key);
        double moved = bytes_equal(name, BYTES("index"))    ? cursor.index
                       : bytes_equal(name, BYTES("length")) ? cursor.length
                                                            : NAN;
        value written = isnan(moved) ? member->val : value_of_number(moved);
        json_key_bytes(json, name);
        json_value(json, &written);
    }
    json_close(json, '}');
}
