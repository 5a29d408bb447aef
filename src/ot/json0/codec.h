/* codec: json0 ops as clients write them. */
#pragma once

#include "ot/type.h"

bool json0_parse_op(struct arena *arena, const value *op, struct delta *out, struct error *error);
void json0_write_op(struct json *json, struct delta op);
