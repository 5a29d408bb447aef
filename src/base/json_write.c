#include "base/json.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"

void json_open(struct json *json, char bracket)
{
    json_raw(json, (struct bytes){&bracket, 1});
    json->after_value = false;
}

void json_close(struct json *json, char bracket)
{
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
    buffer_add_char(json->out, ':');
    json->after_value = false;
}

void json_uint(struct json *json, uint64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    do
        digits[--start] = (char)('0' + number % 10);
    while (number /= 10);
    json_raw(json, (struct bytes){digits + start, sizeof digits - start});
}

void json_id(struct json *json, uint64_t id)
{
    json_open(json, '"');
    json_uint(json, id);
    json_close(json, '"');
}

void json_bool(struct json *json, bool truth)
{
    json_raw(json, truth ? BYTES("true") : BYTES("false"));
}

void json_null(struct json *json)
{
    json_raw(json, BYTES("null"));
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
    json_raw(json, bytes_of(digits));
}

void json_value(struct json *json, const value *v)
{
    switch (v->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        json_bool(json, v->via.boolean);
        break;
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        json_uint(json, v->via.u64);
        break;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        json_open(json, '-');
        json_uint(json, -v->via.u64);
        break;
    case MSGPACK_OBJECT_FLOAT64:
        write_double(json, v->via.f64);
        break;
    case MSGPACK_OBJECT_STR:
        json_string(json, value_bytes(v));
        break;
    case MSGPACK_OBJECT_ARRAY:
        json_open(json, '[');
        for (size_t i = 0; i < v->via.array.size; i++)
            json_value(json, &v->via.array.ptr[i]);
        json_close(json, ']');
        break;
    case MSGPACK_OBJECT_MAP:
        json_open(json, '{');
        for (size_t i = 0; i < v->via.map.size; i++) {
            json_key_bytes(json, value_bytes(&v->via.map.ptr[i].key));
            json_value(json, &v->via.map.ptr[i].val);
        }
        json_close(json, '}');
        break;
    default:
        json_null(json);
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
