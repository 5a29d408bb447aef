#include "ot/inverse.h"

#include "ot/rich_text.h"

struct delta op_invert(struct arena *arena, const struct type *type, struct rope *base,
                       struct delta op)
{
    if (!type->has_rows)
        return json0_invert(arena, base, op);
    struct delta_builder inverse = {.arena = arena};
    rich_text_invert(&inverse, op, base, 0);
    return delta_finish(&inverse);
}
