/* footprint: what to lock so that an edit can wait, and how it then follows those locks.
 *
 * Others can move a locked run or value, but not change it. So a prepared edit needs no history to
 * be carried out later, and no amount of editing around it can make it fail. */
#pragma once

#include "state/edit.h"
#include "state/extent.h"

/* An edit that touches more places gets one lock around them all. */
#define FOOTPRINT_MAX_EXTENTS 256

struct footprint {
    struct extent *items; /* none overlaps another; runs of rows are in order */
    size_t count;
};

/* Of an op that fits `rope`, or of a delete. */
struct footprint footprint_of(struct arena *arena, const struct type *type, const struct rope *rope,
                              const struct edit *edit);

/* The op as it is once each extent of `before` has moved to its place in `after`. */
struct delta footprint_carry(struct arena *arena, struct delta op, struct footprint before,
                             struct footprint after);
