#pragma once
#include "base/json.h"
#include <inttypes.h>
#include <stdio.h>
bool check_members(const value *object, const char *known, struct error *error);
static inline bool read_amount(const value *v, const char *name, int64_t *out, struct error *error)
{
    if (value_is(v, MSGPACK_OBJECT_POSITIVE_INTEGER) ||
        value_is(v, MSGPACK_OBJECT_NEGATIVE_INTEGER)) {
        *out = v->via.i64;
        return true;
    }
    struct bytes t = value_bytes(v);
    bool neg = t.size && t.data[0] == '-';
    uint64_t n;
    if (bytes_to_number(neg ? bytes_from(t, 1) : t, &n) && n <= INT64_MAX) {
        *out = neg ? -(int64_t)n : (int64_t)n;
        return true;
    }
    return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s must be a whole number of 64 bits", name);
}
static inline void json_amount(struct json *json, int64_t n)
{
    char t[24];
    snprintf(t, sizeof t, "%" PRId64, n);
    json_string(json, bytes_of(t));
}
