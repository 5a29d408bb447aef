#include "base/json.h"

#include <math.h>
#include <stdio.h>

#include "base/json_msgpack.h"
#include "base/pack.h"
#include "base/text.h"

static void add_token(struct json *json, struct bytes text)
{
    if (json->after_value)
        buffer_add_char(json->out, ',');
    buffer_add(json->out, text);
    json->after_value = true;
}

void json_open(struct json *json, char bracket)
{
    if (json->format == FORMAT_MSGPACK) {
        json_msgpack_open(json);
        return;
    }
    add_token(json, (struct bytes){&bracket, 1});
    json->after_value = false;
}

void json_close(struct json *json, char bracket)
{
    if (json->format == FORMAT_MSGPACK)
        json_msgpack_close(json, bracket);
    else
        buffer_add_char(json->out, bracket);
    json->after_value = true;
}

static void add_escape(struct buffer *out, uint32_t unit)
{
    static const char meanings[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *meaning = unit && unit < 0x80 ? strchr(meanings, (int)unit) : NULL;
    buffer_add_char(out, '\\');
    if (meaning) {
        buffer_add_char(out, letters[meaning - meanings]);
        return;
    }
    buffer_add_char(out, 'u');
    for (int shift = 12; shift >= 0; shift -= 4)
        buffer_add_char(out, "0123456789abcdef"[unit >> shift & 15]);
}

/* Writes the first unit or pair of `text`, which cannot go out as it is, and returns its size.
 * A message that was cut short may end inside a unit, so bad bytes are replaced. */
static size_t add_special(struct buffer *out, struct bytes text)
{
    uint32_t unit, low = 0;
    size_t size = text_decode(text, &unit);
    if (size && unit_is_high_surrogate(unit) && text.size > size &&
        text_decode(bytes_from(text, size), &low) && unit_is_low_surrogate(low)) {
        utf8_add_point(out, surrogates_join(unit, low));
        return 2 * size;
    }
    add_escape(out, size ? unit : 0xfffd);
    return MAX(size, 1);
}

static size_t plain_size(struct bytes text)
{
    size_t at = 0;
    while (at < text.size) {
        uint8_t byte = (uint8_t)text.data[at];
        if (byte < 0x80) {
            if (byte < ' ' || byte == '"' || byte == '\\')
                break;
            at++;
            continue;
        }
        uint32_t unit;
        size_t size = text_decode(bytes_from(text, at), &unit);
        if (!size || unit_is_high_surrogate(unit) || unit_is_low_surrogate(unit))
            break;
        at += size;
    }
    return at;
}

void json_string_piece(struct json *json, struct bytes text)
{
    if (json->format == FORMAT_MSGPACK) {
        buffer_add(json->out, text);
        return;
    }
    while (text.size) {
        size_t size = plain_size(text);
        buffer_add(json->out, (struct bytes){text.data, size});
        if (size < text.size)
            size += add_special(json->out, bytes_from(text, size));
        text = bytes_from(text, size);
    }
}

void json_string(struct json *json, struct bytes text)
{
    json_open(json, '"');
    json_string_piece(json, text);
    json_close(json, '"');
}

void json_key_bytes(struct json *json, struct bytes key)
{
    json_string(json, key);
    if (json->format == FORMAT_JSON)
        buffer_add_char(json->out, ':');
    json->after_value = false;
}

void json_quoted_key(struct json *json, struct bytes quoted)
{
    if (json->format == FORMAT_MSGPACK)
        pack_string(json_msgpack_item(json), (struct bytes){quoted.data + 1, quoted.size - 3});
    else
        add_token(json, quoted);
    json->after_value = false;
}

#define UINT64_DIGITS 20

static struct bytes digits_of(uint64_t number, char digits[UINT64_DIGITS])
{
    size_t start = UINT64_DIGITS;
    do
        digits[--start] = (char)('0' + number % 10);
    while (number /= 10);
    return (struct bytes){digits + start, UINT64_DIGITS - start};
}

void json_uint(struct json *json, uint64_t number)
{
    char digits[UINT64_DIGITS];
    if (json->format == FORMAT_MSGPACK)
        pack_uint(json_msgpack_item(json), number);
    else
        add_token(json, digits_of(number, digits));
}

void json_id(struct json *json, uint64_t id)
{
    char digits[UINT64_DIGITS];
    json_string(json, digits_of(id, digits));
}

void json_bool(struct json *json, bool truth)
{
    json_value(json, &(value){MSGPACK_OBJECT_BOOLEAN, .via.boolean = truth});
}

void json_null(struct json *json)
{
    json_value(json, &(value){.type = MSGPACK_OBJECT_NIL});
}

/* The fewest digits that read back exactly. */
static void write_double(struct json *json, double number)
{
    char digits[32] = "null";
    for (int precision = 15; precision <= 17 && isfinite(number); precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number)
            break;
    }
    add_token(json, bytes_of(digits));
}

static void write_scalar(struct json *json, const value *v)
{
    if (json->format == FORMAT_MSGPACK) {
        pack_value(json_msgpack_item(json), v);
    } else if (v->type == MSGPACK_OBJECT_BOOLEAN) {
        add_token(json, v->via.boolean ? BYTES("true") : BYTES("false"));
    } else if (v->type == MSGPACK_OBJECT_POSITIVE_INTEGER) {
        json_uint(json, v->via.u64);
    } else if (v->type == MSGPACK_OBJECT_NEGATIVE_INTEGER) {
        json_open(json, '-');
        json_uint(json, -v->via.u64);
    } else if (v->type == MSGPACK_OBJECT_FLOAT64) {
        write_double(json, v->via.f64);
    } else {
        add_token(json, BYTES("null"));
    }
}

void json_members(struct json *json, const value *map)
{
    for (size_t i = 0; i < map->via.map.size; i++) {
        json_key_bytes(json, value_bytes(&map->via.map.ptr[i].key));
        json_value(json, &map->via.map.ptr[i].val);
    }
}

void json_value(struct json *json, const value *v)
{
    if (v->type == MSGPACK_OBJECT_STR) {
        json_string(json, value_bytes(v));
    } else if (v->type == MSGPACK_OBJECT_ARRAY) {
        json_open(json, '[');
        for (size_t i = 0; i < v->via.array.size; i++)
            json_value(json, &v->via.array.ptr[i]);
        json_close(json, ']');
    } else if (v->type == MSGPACK_OBJECT_MAP) {
        json_open(json, '{');
        json_members(json, v);
        json_close(json, '}');
    } else {
        write_scalar(json, v);
    }
}

void json_packed(struct json *json, struct bytes packed)
{
    struct arena arena;
    value unpacked;
    arena_init(&arena);
    bool valid = value_unpack_next(&arena, &packed, &unpacked);
    ASSERT(valid);
    json_value(json, &unpacked);
    arena_free(&arena);
}
