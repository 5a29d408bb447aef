/* path_sketch: a digest of a JSON path's first steps, by which most pairs of paths are told apart
 * without reading either. */
#pragma once

#include "ot/delta.h"

/* A byte for each step. */
struct path_sketch {
    uint64_t digests, present;
};

struct path_sketch path_sketch_make(struct bytes path);

/* Of the value that a json0 component edits. */
struct path_sketch path_sketch_of_component(const struct component *component);

/* True only if neither path contains the other. False says nothing. */
static inline bool path_sketches_part(struct path_sketch a, struct path_sketch b)
{
    return (a.digests ^ b.digests) & a.present & b.present;
}

/* How many of the first of `others` part from `sketch`. */
static inline size_t path_sketch_count_apart(struct path_sketch sketch,
                                             const struct path_sketch *others, size_t count)
{
    size_t apart = 0;
    while (apart < count && path_sketches_part(sketch, others[apart]))
        apart++;
    return apart;
}
