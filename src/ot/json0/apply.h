/* apply: checks and applies json0 ops, as `struct type` describes. */
#pragma once

#include "ot/json0/plan.h"

bool json0_check(struct arena *arena, struct rope *rope, struct delta *op,
                 const struct content_limits *limits, struct error *error);
bool json0_apply(struct rope *rope, struct delta op, uint64_t *next_row_id, struct arena *scratch);

/* Applies an edit to a value outside any document. The planner needs no rope. */
bool json0_apply_to_tokens(struct planner *planner, struct bytes *tokens, struct json0_edit edit);
