/* grain: where a diff may cut a text. No cut falls inside a character or a surrogate pair. */
#pragma once

#include "ot/diff/matching.h"

enum grain {
    BY_CHARACTER,
    BY_WORD,
    BY_ROW
};

/* Narrows `area` by what its two sides start with in common, or end with. */
struct area grain_trim_start(enum grain grain, struct bytes old, struct bytes new,
                             struct area area);
struct area grain_trim_end(enum grain grain, struct bytes old, struct bytes new, struct area area);

/* The first row of `range`, with its newline. */
struct range grain_first_row(struct bytes text, struct range range);

/* Replaces `tokens` with the first `limit` words or rows of `range`. True if that is all of it. */
bool grain_split(enum grain grain, struct bytes text, struct range range, size_t limit,
                 struct tokens *tokens);
