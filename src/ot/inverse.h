/* inverse: the op that undoes another. */
#pragma once

#include "ot/type.h"

/* `op` is one that `check` gave for `base`, which is left in any state. The result may borrow from
 * both. */
struct delta op_invert(struct arena *arena, const struct type *type, struct rope *base,
                       struct delta op);

struct delta json0_invert(struct arena *arena, struct rope *base, struct delta op);
