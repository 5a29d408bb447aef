/* attributes: quill-delta's rules for formats, on maps packed canonically.
 *
 * Empty bytes mean no attributes. A result borrows from an argument or from the arena. */
#pragma once

#include "base/memory.h"

/* `second` over `first`. A null removes its key, and with `keep_nulls` stays to say so. */
struct bytes attributes_compose(struct arena *arena, struct bytes first, struct bytes second,
                                bool keep_nulls);

/* `attributes` without the keys that `winner` sets. */
struct bytes attributes_yield(struct arena *arena, struct bytes attributes, struct bytes winner);

/* What undoes `change` on text that had `base`. */
struct bytes attributes_invert(struct arena *arena, struct bytes change, struct bytes base);
