/* extent: what a lock covers: a run of rows, a JSON path, or a whole document. */
#pragma once

#include "base/pack.h"
#include "ot/delta.h"

struct extent {
    /* Starts a row and ends one; with the last row, it ends at length + 1. Empty for a path. */
    struct range range;
    bool is_whole; /* so that nobody adds rows before or after it, and it outlasts its rows */
    struct bytes path;
};

static inline bool extent_is_path(const struct extent *extent)
{
    return !extent->range.end;
}

/* Both are of one document. */
bool extents_overlap(const struct extent *a, const struct extent *b);
bool extents_equal(const struct extent *a, const struct extent *b);

#define EXTENT_FIELDS 4
void extent_pack(struct buffer *out, const struct extent *extent);
struct extent extent_read(struct fields *fields);
