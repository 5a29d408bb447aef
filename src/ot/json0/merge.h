/* merge: how the package joins an edit with the one before it. That decides later transforms. */
#pragma once

#include "ot/json0/plan.h"
#include "ot/json0/transformer.h"

void json0_append(struct transformer *transformer, json0_edits *out, const struct json0_edit *edit);

/* A planner that works for a transformer, and what settles its account. */
struct planner transformer_hire(const struct transformer *transformer);
void transformer_pay(struct transformer *transformer, const struct planner *planner,
                     bool succeeded);
