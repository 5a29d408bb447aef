/* matching: which tokens of two sequences stay, where one is edited into the other.
 *
 * A token that each side has once is matched first, which keeps a line rather than the blank ones
 * around it. Between those, the cheapest edit counts, and changing a token in place costs less than
 * deleting one and inserting another, so repeated lines do not slide. */
#pragma once

#include "ot/delta.h"

/* A part of the old sequence, and the part of the new one that goes with it. */
struct area {
    struct range old, new;
};

typedef VECTOR(struct area) area_list;

static inline size_t range_size(struct range range)
{
    return range.end - range.start;
}

static inline bool area_has_both_sides(struct area area)
{
    return range_size(area.old) && range_size(area.new);
}

static inline struct area area_before(struct area whole, struct area part)
{
    return (struct area){{whole.old.start, part.old.start}, {whole.new.start, part.new.start}};
}

static inline struct area area_after(struct area whole, struct area part)
{
    return (struct area){{part.old.end, whole.old.end}, {part.new.end, whole.new.end}};
}

struct tokens {
    VECTOR(uint64_t) hashes;
    VECTOR(size_t) starts; /* in the text, with one more for the end of the last */
};

static inline struct range tokens_span(const struct tokens *tokens, struct range range)
{
    return (struct range){tokens->starts.items[range.start], tokens->starts.items[range.end]};
}

struct matcher {
    struct tokens old, new; /* each fewer than 2^30 */
    /* Steps of a few nanoseconds. Each token earns some, and without any left, matches are missed.
     */
    size_t work_left;
    area_list matches;
    VECTOR(int32_t) waves;
};

/* Fills `matches`, in order, with stretches of tokens that have equal hashes. */
void matcher_run(struct matcher *matcher);
void matcher_free(struct matcher *matcher);

/* For the parts of this module. `matcher_add` takes a match that follows all that there are. */
void matcher_add(struct matcher *matcher, size_t old_start, size_t new_start, size_t count);

/* wavefront.c. Matches the start of `area`, as far as one round of search gets. Returns the rest.
 */
struct area matcher_follow_cheapest(struct matcher *matcher, struct area area);
