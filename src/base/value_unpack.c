/* msgpack-c's parser, instantiated from its template. The library's own instance stops at 32
 * levels of nesting, and allocates whatever length a header claims. */
#include "base/value.h"

#include <assert.h>

#define MSGPACK_EMBED_STACK_SIZE (VALUE_MAX_DEPTH + 8)
#include <msgpack/unpack.h>
#include <msgpack/unpack_define.h>

struct budget {
    struct arena *arena;
    size_t items_left; /* each item takes at least one byte of input */
};

static value on_root(struct budget *budget)
{
    (void)budget;
    return (value){.type = MSGPACK_OBJECT_NIL};
}

#define CALLBACK(name, parameters, ...)    \
    static inline int on_##name parameters \
    {                                      \
        (void)budget;                      \
        *out = (value){__VA_ARGS__};       \
        return 0;                          \
    }
#define CONSTANT(name, ...) CALLBACK(name, (struct budget * budget, value * out), __VA_ARGS__)
#define NUMBER(name, type, ...) \
    CALLBACK(name, (struct budget * budget, type n, value * out), __VA_ARGS__)
#define UNSIGNED(name) NUMBER(name, uint64_t, MSGPACK_OBJECT_POSITIVE_INTEGER, .via.u64 = n)
#define SIGNED(name)                                                                  \
    NUMBER(name, int64_t,                                                             \
           n < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER : MSGPACK_OBJECT_POSITIVE_INTEGER, \
           .via.i64 = n)
#define BLOB(name, ...)                                                                          \
    CALLBACK(                                                                                    \
        name,                                                                                    \
        (struct budget * budget, const char *base, const char *data, uint32_t size, value *out), \
        __VA_ARGS__)

/* clang-format off */
CONSTANT(nil, MSGPACK_OBJECT_NIL, .via.u64 = 0)
CONSTANT(yes, MSGPACK_OBJECT_BOOLEAN, .via.boolean = true)
CONSTANT(no, MSGPACK_OBJECT_BOOLEAN, .via.boolean = false)
UNSIGNED(uint8) UNSIGNED(uint16) UNSIGNED(uint32) UNSIGNED(uint64)
SIGNED(int8) SIGNED(int16) SIGNED(int32) SIGNED(int64)
NUMBER(float, double, MSGPACK_OBJECT_FLOAT64, .via.f64 = n)
NUMBER(double, double, MSGPACK_OBJECT_FLOAT64, .via.f64 = n)
BLOB(str, MSGPACK_OBJECT_STR, .via.str = {size, size ? data : base})
BLOB(bin, MSGPACK_OBJECT_BIN, .via.bin = {size, size ? data : base})

static void *claim(struct budget *budget, size_t items)
/* clang-format on */
{
    if (items > budget->items_left)
        return NULL;
    budget->items_left -= items;
    return arena_allocate(budget->arena, items * sizeof(value));
}

static inline int on_array(struct budget *budget, size_t count, value *out)
{
    *out = (value){MSGPACK_OBJECT_ARRAY, .via.array.ptr = claim(budget, count)};
    return out->via.array.ptr ? 0 : -1;
}

static inline int on_array_item(struct budget *budget, value *array, value item)
{
    (void)budget;
    array->via.array.ptr[array->via.array.size++] = item;
    return 0;
}

static inline int on_map(struct budget *budget, size_t count, value *out)
{
    *out = (value){MSGPACK_OBJECT_MAP, .via.map.ptr = claim(budget, 2 * count)};
    return out->via.map.ptr ? 0 : -1;
}

static inline int on_map_item(struct budget *budget, value *map, value key, value item)
{
    (void)budget;
    map->via.map.ptr[map->via.map.size++] = (msgpack_object_kv){key, item};
    return 0;
}

/* Rowlock writes no extension types, and the template takes one of the largest size for empty. */
#define on_ext(budget, base, data, size, out) (-1)
#define on_true on_yes
#define on_false on_no
#define msgpack_unpack_struct(name) struct parser##name
#define msgpack_unpack_func(type, name) static inline type parser##name
#define msgpack_unpack_callback(name) on##name
#define msgpack_unpack_object value
#define msgpack_unpack_user struct budget
#include <msgpack/unpack_template.h>

bool value_unpack_next(struct arena *arena, struct bytes *packed, value *out)
{
    struct parser_context parser;
    size_t used = 0;
    parser.user = (struct budget){arena, packed->size};
    parser_init(&parser);
    if (!packed->size || parser_execute(&parser, packed->data, packed->size, &used) <= 0)
        return false;
    *out = parser_data(&parser);
    *packed = bytes_from(*packed, used);
    return true;
}
