/* diff: the fewest moves, with removals and inserts, that turn one list into another. */
#pragma once

#include "base/memory.h"

#define NOT_LISTED SIZE_MAX

enum diff_action {
    DIFF_REMOVE,
    DIFF_MOVE,
    DIFF_INSERT
};

/* Indexes are those of the list after the steps before, and `to` is also after the move. */
struct diff_step {
    enum diff_action action;
    size_t from, to, count;
};

typedef VECTOR(struct diff_step) diff_steps;

/* `origins` says of each new item where it was in the old list, or NOT_LISTED. Inserts come in the
 * order of the new list. */
void diff_make(size_t old_count, const size_t *origins, size_t new_count, diff_steps *out);
