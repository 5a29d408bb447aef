/* match: whether one document meets a query's filter, and what it sorts by.
 *
 * A match can pause at any array element. Each loop on the way out saves its frame, and takes it
 * back when the next run comes down the same way. The rope must not change meanwhile. */
#pragma once

#include "front/query/subject.h"

enum outcome {
    OUTCOME_NO,
    OUTCOME_YES,
    OUTCOME_PAUSED
};

struct match_frame {
    const struct condition *part;
    struct element element;
    unsigned progress;
    struct buffer *best_keys; /* owned, or NULL */
};

/* All zeros but for the first two fields at first. It must not move once it has run. */
struct match {
    const struct query *query;
    struct subject subject;

    size_t pause_at_ns;
    VECTOR(struct match_frame) paused; /* the outermost last */
    bool meets_filter;
    struct buffer spelling;
    struct buffer keys[QUERY_MAX_SORT_FIELDS];
};

/* Works for about `budget_ns`, and always gets somewhere. */
enum outcome match_run(struct match *match, size_t budget_ns);

/* After a yes: adds bytes that compare as the document stands in the result. */
void match_add_order(const struct match *match, struct buffer *out);

void match_free(struct match *match);

/* For filter.c and sort_keys.c. The latter's only outcomes are a yes and a pause. */
enum outcome match_filter(struct match *match);
enum outcome match_sort_keys(struct match *match);
void sort_keys_free(struct buffer *keys);

static inline bool match_resume(struct match *match, struct match_frame *frame)
{
    if (!match->paused.count)
        return false;
    *frame = match->paused.items[--match->paused.count];
    return true;
}

static inline enum outcome match_pause(struct match *match, const struct match_frame *frame)
{
    VECTOR_PUSH(match->paused, *frame);
    return OUTCOME_PAUSED;
}

/* Ask only after a step forward. */
static inline bool match_is_spent(const struct match *match)
{
    return match->subject.work_ns >= match->pause_at_ns;
}
