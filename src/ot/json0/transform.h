/* transform: ot-json0's rules for two edits that meet, faults and all. */
#pragma once

#include "ot/type.h"

bool json0_transform(struct arena *arena, struct delta *op, struct delta committed,
                     size_t *work_left, struct error *error);
