#include "cli/import/extended_json.h"

#include <stdio.h>
#include <time.h>

#define OBJECT_ID_DIGITS 24
#define OBJECT_ID_TIME_DIGITS 8
#define LAST_DATE_MS 253402300799999 /* the end of the year 9999 */
#define FIRST_DATE_MS (-62167219200000)

struct short_text {
    char text[64];
};

/* Empty unless it is a string that fits. */
static struct short_text terminate(const value *v)
{
    struct short_text out = {""};
    struct bytes text = value_bytes(v);
    if (text.size && text.size < sizeof out.text)
        memcpy(out.text, text.data, text.size);
    return out;
}

static bool read_number(const value *digits, value *out)
{
    struct short_text copy = terminate(digits);
    char *end;
    *out = value_of_number(strtod(copy.text, &end));
    return end > copy.text && !*end;
}

static bool read_date(const value *v, int64_t *time_ms)
{
    if (value_is(v, MSGPACK_OBJECT_POSITIVE_INTEGER) ||
        value_is(v, MSGPACK_OBJECT_NEGATIVE_INTEGER)) {
        *time_ms = v->via.i64;
        return true;
    }
    struct short_text copy = terminate(v);
    struct tm parts = {0}, zone = {0};
    const char *rest = strptime(copy.text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest)
        return false;
    *time_ms = (int64_t)timegm(&parts) * 1000;
    if (*rest == '.')
        for (int64_t worth_ms = 100; isdigit((uint8_t) * ++rest); worth_ms /= 10)
            *time_ms += (*rest - '0') * worth_ms;
    rest = strptime(rest, "%z", &zone);
    *time_ms -= zone.tm_gmtoff * 1000;
    return rest && !*rest;
}

/* As JavaScript writes one. */
static bool write_date(struct arena *arena, const value *date, value *out)
{
    int64_t time_ms;
    if (!read_date(date, &time_ms) || time_ms < FIRST_DATE_MS || time_ms > LAST_DATE_MS)
        return false;
    int ms = (int)((time_ms - FIRST_DATE_MS) % 1000);
    struct tm parts;
    char text[96];
    gmtime_r(&(time_t){(time_ms - ms) / 1000}, &parts);
    snprintf(text, sizeof text, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", parts.tm_year + 1900,
             parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, ms);
    *out = value_of_string(arena_clone(arena, bytes_of(text)));
    return true;
}

static bool is_object_id(const value *v)
{
    return value_bytes(v).size == OBJECT_ID_DIGITS &&
           strspn(terminate(v).text, "0123456789abcdefABCDEF") == OBJECT_ID_DIGITS;
}

/* False for an object that only looks like a wrapper, which is then somebody's data. */
static bool read_wrapper(struct arena *arena, const value *map, value *out)
{
    struct bytes name = value_bytes(&map->via.map.ptr->key);
    const value *inner = &map->via.map.ptr->val, *binary = value_get(map, "$binary");
    if (binary) {
        const value *base64 = map->via.map.size == 1 ? value_get(binary, "base64")
                              : map->via.map.size == 2 && value_get(map, "$type") ? binary
                                                                                  : NULL;
        *out = value_of_string(value_bytes(base64));
        return value_is(base64, MSGPACK_OBJECT_STR);
    }
    if (map->via.map.size > 1)
        return false;
    if (bytes_equal(name, BYTES("$oid"))) {
        *out = *inner;
        return is_object_id(inner);
    }
    if (bytes_equal(name, BYTES("$date")))
        return write_date(arena, inner, out);
    if (bytes_equal(name, BYTES("$undefined"))) {
        *out = (value){.type = MSGPACK_OBJECT_NIL};
        return value_is_true(inner);
    }
    return (bytes_equal(name, BYTES("$numberInt")) || bytes_equal(name, BYTES("$numberLong")) ||
            bytes_equal(name, BYTES("$numberDouble"))) &&
           read_number(inner, out);
}

void extended_json_unwrap(struct arena *arena, value *v)
{
    for (size_t i = 0; v->type == MSGPACK_OBJECT_ARRAY && i < v->via.array.size; i++)
        extended_json_unwrap(arena, &v->via.array.ptr[i]);
    if (v->type != MSGPACK_OBJECT_MAP || !v->via.map.size)
        return;
    for (size_t i = 0; i < v->via.map.size; i++)
        extended_json_unwrap(arena, &v->via.map.ptr[i].val);
    value plain;
    if (bytes_start_with(value_bytes(&v->via.map.ptr->key), BYTES("$")) &&
        read_wrapper(arena, v, &plain))
        *v = plain;
}

uint64_t extended_json_time_ms(const value *v)
{
    int64_t time_ms;
    return read_date(v, &time_ms) && time_ms > 0 && time_ms <= LAST_DATE_MS ? (uint64_t)time_ms : 0;
}

uint64_t extended_json_id_time_ms(const value *id)
{
    struct short_text digits = terminate(id);
    digits.text[OBJECT_ID_TIME_DIGITS] = '\0';
    return is_object_id(id) ? strtoull(digits.text, NULL, 16) * 1000 : 0;
}
