/* plan: turns an edit into the delta that carries it out on a rope of tokens. */
#pragma once

#include "ot/json0/edit.h"

struct planner {
    struct arena *arena;
    const struct rope *rope;
    unsigned max_depth;
    size_t work, max_work; /* roughly in nanoseconds, for planning and applying */
    struct error *error;

    /* The latest plan. It borrows from the edit and the arena. */
    struct component steps[4];
    size_t step_count;
};

/* Changes only the target of a move past the end. False if the edit does not apply, or passes
 * a limit. */
bool json0_plan(struct planner *planner, struct json0_edit *edit);

static inline struct delta json0_planned(const struct planner *planner)
{
    return (struct delta){planner->steps, planner->step_count};
}

/* Adds to the work, and fails if that is too much. */
bool json0_plan_spend(struct planner *planner, size_t work);
