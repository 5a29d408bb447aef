#include "front/ids/amounts.h"

#include <inttypes.h>
#include <stdio.h>

bool read_amount(const value *given, const char *name, int64_t *out, struct error *error)
{
    if (value_is_count(given) || (value_is(given, MSGPACK_OBJECT_NEGATIVE_INTEGER) &&
                                  given->via.i64 >= -(int64_t)MAX_SAFE_INTEGER)) {
        *out = given->via.i64;
        return true;
    }
    struct bytes text = value_bytes(given);
    bool is_negative = bytes_start_with(text, BYTES("-"));
    uint64_t size;
    if (!bytes_to_number(is_negative ? bytes_from(text, 1) : text, &size) ||
        size > (uint64_t)INT64_MAX + is_negative)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "%s must be a whole number of 64 bits, and as a string from 2^53 on", name);
    *out = (int64_t)(is_negative ? -size : size);
    return true;
}

void json_amount(struct json *json, int64_t amount)
{
    char text[sizeof "-9223372036854775808"];
    snprintf(text, sizeof text, "%" PRId64, amount);
    json_string(json, bytes_of(text));
}
