/* sorted_set: a member has one record to find its score by, and one in the order of scores. */
#pragma once

#include "state/redis/keyspace.h"

struct scored {
    struct bytes member;
    double score;
};

bool sorted_set_find(struct run *run, const struct key *key, struct bytes member, double *score);

/* The member must not be in it. */
void sorted_set_add(struct run *run, struct key *key, struct scored scored);
void sorted_set_remove(struct run *run, struct key *key, struct scored scored);

struct score_bound {
    double score;
    bool is_excluded;
};

/* Of the members between two scores, taken in either direction, a span. */
struct selection {
    struct score_bound low, high;
    bool is_reversed;
    struct span span;
    VECTOR(struct scored) found; /* the caller frees it */
};

/* All of a set. */
struct selection selection_of_all(void);

void sorted_set_select(struct run *run, const struct key *key, struct selection *selection);
