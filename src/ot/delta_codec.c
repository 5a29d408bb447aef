#include "ot/delta_codec.h"

#include "base/pack.h"
#include "base/text.h"

#define BADLY_FORMED(error, ...) FAIL(error, ERR_OT_OP_BADLY_FORMED, __VA_ARGS__)

/* Clients lose this key when they copy an object. */
static bool holds_proto_key(const value *v)
{
    for (size_t i = 0; v->type == MSGPACK_OBJECT_ARRAY && i < v->via.array.size; i++)
        if (holds_proto_key(&v->via.array.ptr[i]))
            return true;
    for (size_t i = 0; v->type == MSGPACK_OBJECT_MAP && i < v->via.map.size; i++)
        if (bytes_equal(value_bytes(&v->via.map.ptr[i].key), BYTES("__proto__")) ||
            holds_proto_key(&v->via.map.ptr[i].val))
            return true;
    return false;
}

static bool parse_object(struct arena *arena, const value *object, struct bytes *packed,
                         struct error *error)
{
    if (holds_proto_key(object))
        return BADLY_FORMED(error, "__proto__ cannot be a key in an embed or an attribute");
    struct buffer canonical = {0};
    pack_canonical(&canonical, object);
    *packed = buffer_move(&canonical, arena);
    return true;
}

static bool parse_attributes(struct arena *arena, const value *attributes, struct bytes *packed,
                             struct error *error)
{
    if (value_is_null(attributes))
        return true;
    if (attributes->type != MSGPACK_OBJECT_MAP)
        return BADLY_FORMED(error, "attributes must be an object");
    for (size_t i = 0; i < attributes->via.map.size; i++) {
        struct bytes name = value_bytes(&attributes->via.map.ptr[i].key);
        if (name_is_reserved(name))
            return BADLY_FORMED(error, "%.*s cannot name an attribute", BYTES_ARGS(name));
    }
    return !attributes->via.map.size || parse_object(arena, attributes, packed, error);
}

static bool parse_component(struct arena *arena, const value *item, struct component *out,
                            struct error *error)
{
    const value *insert = value_get(item, "insert"), *retain = value_get(item, "retain"),
                *delete = value_get(item, "delete");
    if (!!insert + !!retain + !!delete != 1)
        return BADLY_FORMED(error, "a component needs exactly one of insert, retain and delete");

    if (value_is(insert, MSGPACK_OBJECT_STR)) {
        struct bytes text = value_bytes(insert);
        *out = (struct component){INSERT_TEXT, (uint32_t)text_count(text).units, text, NO_BYTES};
    } else if (insert) {
        *out = (struct component){.kind = INSERT_EMBED, .length = 1};
        if (insert->type != MSGPACK_OBJECT_MAP)
            return BADLY_FORMED(error, "insert must be a string or an object");
        if (!parse_object(arena, insert, &out->content, error))
            return false;
    } else {
        const value *length = retain ? retain : delete;
        if (!value_is_count(length) || !length->via.u64 || length->via.u64 > DELTA_MAX_UNITS)
            return BADLY_FORMED(error, "%s must be a whole number from 1 to %u",
                                retain ? "retain" : "delete", DELTA_MAX_UNITS);
        *out = (struct component){.kind = retain ? RETAIN : DELETE,
                                  .length = (uint32_t)length->via.u64};
    }
    return delete ||
           parse_attributes(arena, value_get(item, "attributes"), &out->attributes, error);
}

static bool parse_delta(struct arena *arena, const value *v, bool is_document, struct delta *out,
                        struct error *error)
{
    const value *list = value_is(v, MSGPACK_OBJECT_ARRAY) ? v : value_get(v, "ops");
    if (!value_is(list, MSGPACK_OBJECT_ARRAY))
        return BADLY_FORMED(error, "rich text must be an array of components, or {ops:[...]}");

    size_t count = list->via.array.size, units = 0;
    struct component *items = arena_allocate(arena, count * sizeof *items);
    for (size_t i = 0; i < count; i++) {
        if (!parse_component(arena, &list->via.array.ptr[i], &items[i], error))
            return false;
        if (is_document && !component_inserts(&items[i]))
            return BADLY_FORMED(error, "a new document can hold only inserts");
        units += items[i].length;
        /* Anywhere but at a document's end, clients skip the wrong text after an empty insert. */
        if (!items[i].length && !(is_document && i + 1 == count))
            return BADLY_FORMED(error, "insert must not be empty");
    }
    if (units > DELTA_MAX_UNITS)
        return BADLY_FORMED(error, "the op spans more than %u units", DELTA_MAX_UNITS);
    *out = (struct delta){items, count - (count && !items[count - 1].length)};
    return true;
}

bool delta_parse_op(struct arena *arena, const value *op, struct delta *out, struct error *error)
{
    return parse_delta(arena, op, false, out, error);
}

bool delta_parse_document(struct arena *arena, const value *data, struct delta *out,
                          struct error *error)
{
    *out = (struct delta){0};
    bool empty = value_is_null(data) || (data->type == MSGPACK_OBJECT_MAP && !data->via.map.size) ||
                 (data->type == MSGPACK_OBJECT_STR && !data->via.str.size);
    return empty || parse_delta(arena, data, true, out, error);
}

void component_write_attributes(struct json *json, const struct component *component)
{
    if (component->attributes.size) {
        JSON_KEY(json, "attributes");
        json_packed(json, component->attributes);
    }
}

void component_write_json(struct json *json, const struct component *component)
{
    json_open(json, '{');
    if (component->kind == RETAIN) {
        JSON_UINT(json, "retain", component->length);
    } else if (component->kind == DELETE) {
        JSON_UINT(json, "delete", component->length);
    } else if (component->kind == INSERT_TEXT) {
        JSON_STRING(json, "insert", component->content);
    } else {
        JSON_KEY(json, "insert");
        json_packed(json, component->content);
    }
    component_write_attributes(json, component);
    json_close(json, '}');
}

void delta_write_json(struct json *json, struct delta delta)
{
    json_open(json, '{');
    JSON_OPEN(json, "ops", '[');
    for (size_t i = 0; i < delta.count; i++)
        component_write_json(json, &delta.items[i]);
    json_close(json, ']');
    json_close(json, '}');
}

void delta_pack(struct buffer *out, struct delta delta)
{
    pack_array(out, delta.count);
    for (size_t i = 0; i < delta.count; i++) {
        const struct component *component = &delta.items[i];
        struct bytes second =
            component->kind == DELETE ? component->content : component->attributes;
        if (second.size)
            pack_array(out, 2);
        if (component->kind == INSERT_TEXT)
            pack_string(out, component->content);
        else if (component->kind == INSERT_EMBED)
            pack_binary(out, component->content);
        else
            pack_int(out, (component->kind == DELETE ? -1 : 1) * (int64_t)component->length);
        if (second.size)
            pack_binary(out, second);
    }
}

static bool unpack_component(const value *item, struct component *out)
{
    *out = (struct component){0};
    if (item->type == MSGPACK_OBJECT_ARRAY && item->via.array.size == 2) {
        out->attributes = value_bytes(&item->via.array.ptr[1]);
        item = &item->via.array.ptr[0];
    }
    out->content = value_bytes(item);
    uint64_t length = 0;
    switch (item->type) {
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        out->kind = RETAIN;
        length = item->via.u64;
        break;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        out->kind = DELETE;
        length = -item->via.u64;
        out->content = out->attributes;
        out->attributes = NO_BYTES;
        break;
    case MSGPACK_OBJECT_STR:
        out->kind = INSERT_TEXT;
        length = text_count(out->content).units;
        break;
    case MSGPACK_OBJECT_BIN:
        out->kind = INSERT_EMBED;
        length = 1;
        break;
    default:
        break;
    }
    out->length = (uint32_t)length;
    return length && length <= UINT32_MAX;
}

bool delta_from_packed_value(struct arena *arena, const value *packed, struct delta *out)
{
    struct fields list = fields_of(packed);
    struct component *items = arena_allocate(arena, list.left * sizeof *items);
    *out = (struct delta){items, list.left};
    for (size_t i = 0; i < list.left; i++)
        if (!unpack_component(&list.next[i], &items[i]))
            return false;
    return !list.failed;
}

bool delta_unpack(struct arena *arena, struct bytes packed, struct delta *out)
{
    value list;
    return value_unpack_next(arena, &packed, &list) && delta_from_packed_value(arena, &list, out);
}
