/* text0: transforms edits of one string, for si and sd and for the subtype. Paths are not compared.
 */
#pragma once

#include "ot/json0/transformer.h"

/* Fills `pieces` with what becomes of `edit`, and returns how many that is. */
size_t text0_transform_edit(struct transformer *transformer, struct json0_edit pieces[2],
                            const struct json0_edit *edit, const struct json0_edit *other,
                            enum json0_side side);

/* Drops an empty edit, and merges one that touches the last. */
void text0_append(struct transformer *transformer, json0_edits *out, const struct json0_edit *edit);

/* On the packed ops of the subtype. */
struct bytes text0_transform(struct transformer *transformer, struct bytes op, struct bytes other,
                             enum json0_side side);
struct bytes text0_compose(struct transformer *transformer, struct bytes first,
                           struct bytes second);
