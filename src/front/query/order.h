/* order: spells values so that their bytes compare as MongoDB compares the values.
 *
 * A spelling starts with its value's rank, and none is the start of another. */
#pragma once

#include "base/value.h"

enum rank {
    RANK_END,         /* of a string or container */
    RANK_NO_ELEMENTS, /* what an empty array sorts by */
    RANK_NULL,
    RANK_NUMBER,
    RANK_STRING,
    RANK_OBJECT,
    RANK_ARRAY,
    RANK_BOOLEAN
};

enum rank rank_of_value(const value *v);

static inline void order_add_rank(struct buffer *out, enum rank rank)
{
    buffer_add_char(out, (char)rank);
}

/* These give up once `out` has `enough` bytes. What they write past that means nothing. */
void order_add_value(struct buffer *out, const value *v, size_t enough);

/* From the first ORDER_UNITS_FOR(enough) units of a json0 value. The slack is for a member's name,
 * which a document has before the value's rank, and a spelling after it. */
void order_add_tokens(struct buffer *out, struct bytes tokens, size_t enough);
#define ORDER_UNITS_FOR(enough) (6 * (enough) + KIB)

/* For qsort and bsearch, on `struct bytes`. */
int order_compare(const void *a, const void *b);
