/* rich_value: the rich-text subtype, on values of the form {ops:[...]}. */
#pragma once

#include "ot/json0/plan.h"

/* Gives the tokens that the packed delta `op` makes of `old`, which is empty for an absent value.
 */
bool rich_value_apply(struct planner *planner, struct bytes old, struct bytes op,
                      struct bytes *new);

/* Composes two packed deltas. The planner needs no rope. */
bool rich_value_compose(struct planner *planner, struct bytes *first, struct bytes second);
