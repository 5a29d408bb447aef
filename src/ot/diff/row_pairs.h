/* row_pairs: which of some changed rows has become which, judged by how alike they are. */
#pragma once

#include "ot/diff/matching.h"

/* The tokens are rows of the two texts, and neither side is empty. Returns areas of the texts, in
 * order: mostly a row of each, but several on one side where a row was split or joined. Rows that
 * are in none were inserted or deleted. Returns none if that would take more than `*work_left`,
 * which counts steps of some 20 ns. */
area_list row_pairs_find(struct bytes old_text, const struct tokens *old, struct bytes new_text,
                         const struct tokens *new, size_t *work_left);
