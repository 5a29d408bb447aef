/* diff: the op from one JSON document to another, which leaves what they share alone. */
#pragma once

#include "ot/type.h"

struct delta json0_diff(struct arena *arena, const struct rope *rope, struct delta content);
