/* json_msgpack: what json_write.c needs to write msgpack. */
#pragma once

#include "base/json.h"

/* Counts one more key or value, and returns the buffer to pack it into. */
static inline struct buffer *json_msgpack_item(struct json *json)
{
    if (json->levels.count)
        VECTOR_LAST(json->levels).count++;
    return json->out;
}

void json_msgpack_open(struct json *json);
void json_msgpack_close(struct json *json, char bracket);
