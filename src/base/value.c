#include "base/value.h"

#include <math.h>

value value_of_number(double number)
{
    if (!isfinite(number))
        return (value){.type = MSGPACK_OBJECT_NIL};
    if (fabs(number) > 0x1p53 || number != (double)(int64_t)number)
        return (value){MSGPACK_OBJECT_FLOAT64, .via.f64 = number};
    return (value){number < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER : MSGPACK_OBJECT_POSITIVE_INTEGER,
                   .via.i64 = (int64_t)number};
}

const value *value_get(const value *map, const char *key)
{
    if (!value_is(map, MSGPACK_OBJECT_MAP))
        return NULL;
    struct bytes wanted = bytes_of(key);
    for (size_t i = map->via.map.size; i-- > 0;) {
        struct bytes found = value_bytes(&map->via.map.ptr[i].key);
        if (found.size && found.data[0] == key[0] && bytes_equal(found, wanted))
            return &map->via.map.ptr[i].val;
    }
    return NULL;
}

bool name_is_reserved(struct bytes name)
{
    static const char *const reserved[] = {
        "__proto__",
        "constructor",
        "hasOwnProperty",
        "isPrototypeOf",
        "propertyIsEnumerable",
        "toString",
        "toLocaleString",
        "valueOf",
        "__defineGetter__",
        "__defineSetter__",
        "__lookupGetter__",
        "__lookupSetter__",
    };
    for (size_t i = 0; name.size && i < COUNT_OF(reserved); i++)
        if (name.data[0] == reserved[i][0] && bytes_equal(name, bytes_of(reserved[i])))
            return true;
    return false;
}

struct fields fields_of(const value *array)
{
    if (!value_is(array, MSGPACK_OBJECT_ARRAY))
        return (struct fields){.failed = true};
    return (struct fields){.next = array->via.array.ptr, .left = array->via.array.size};
}

struct fields fields_unpack(struct arena *arena, struct bytes packed)
{
    value array;
    return fields_of(value_unpack_next(arena, &packed, &array) && !packed.size ? &array : NULL);
}

const value *fields_value(struct fields *fields)
{
    if (!fields->left) {
        fields->failed = true;
        return NULL;
    }
    fields->left--;
    return fields->next++;
}

static const value *take(struct fields *fields, msgpack_object_type one, msgpack_object_type other)
{
    static const value zero;
    const value *item = fields_value(fields);
    if (value_is(item, one) || value_is(item, other))
        return item;
    fields->failed = true;
    return &zero;
}

uint64_t fields_uint(struct fields *fields)
{
    return take(fields, MSGPACK_OBJECT_POSITIVE_INTEGER, MSGPACK_OBJECT_POSITIVE_INTEGER)->via.u64;
}

uint32_t fields_small(struct fields *fields, uint32_t highest)
{
    uint64_t number = fields_uint(fields);
    fields->failed |= number > highest;
    return number > highest ? 0 : (uint32_t)number;
}

int64_t fields_int(struct fields *fields)
{
    return take(fields, MSGPACK_OBJECT_POSITIVE_INTEGER, MSGPACK_OBJECT_NEGATIVE_INTEGER)->via.i64;
}

bool fields_bool(struct fields *fields)
{
    return take(fields, MSGPACK_OBJECT_BOOLEAN, MSGPACK_OBJECT_BOOLEAN)->via.boolean;
}

struct bytes fields_bytes(struct fields *fields)
{
    return value_bytes(take(fields, MSGPACK_OBJECT_STR, MSGPACK_OBJECT_BIN));
}

struct fields fields_array(struct fields *fields)
{
    return fields_of(take(fields, MSGPACK_OBJECT_ARRAY, MSGPACK_OBJECT_ARRAY));
}
