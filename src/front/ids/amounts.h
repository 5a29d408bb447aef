/* amounts: signed 64-bit numbers in JSON, which are strings since a double cannot hold them. */
#pragma once

#include "base/json.h"

/* Also takes a number that is safe in JavaScript. `name` is for the error. */
bool read_amount(const value *given, const char *name, int64_t *out, struct error *error);

void json_amount(struct json *json, int64_t amount);
