/* MongoDB's rules for following a path through objects and arrays, and for what it finds there. */
#include "front/query/match.h"

/* `step` says how much of the condition's path has led to `spot`. */
typedef enum outcome spot_test(struct match *match, const struct condition *condition,
                               const struct spot *spot, size_t step);

static spot_test follow, follow_array;
static enum outcome test(struct match *match, const struct condition *condition,
                         const struct spot *root);

static enum outcome outcome_of(bool truth)
{
    return truth ? OUTCOME_YES : OUTCOME_NO;
}

static enum outcome test_parts(struct match *match, const struct condition *group,
                               const struct spot *root)
{
    bool needs_one = group->kind == ANY_OF || group->kind == NONE_OF;
    struct match_frame frame = {.part = group->parts};
    match_resume(match, &frame);
    while (frame.part) {
        enum outcome outcome = test(match, frame.part, root);
        if (outcome == OUTCOME_PAUSED)
            return match_pause(match, &frame);
        if (outcome == outcome_of(needs_one))
            return outcome_of(group->kind == ANY_OF);
        frame.part = frame.part->next;
        if (frame.part && match_is_spent(match))
            return match_pause(match, &frame);
    }
    return outcome_of(group->kind != ANY_OF);
}

static enum outcome test_elements(struct match *match, const struct condition *condition,
                                  const struct spot *array, size_t step, spot_test *test_element)
{
    struct match_frame frame = {0};
    if (!match_resume(match, &frame))
        frame.element = element_first(&match->subject, array);
    while (frame.element.spot.kind) {
        enum outcome outcome = test_element(match, condition, &frame.element.spot, step);
        if (outcome != OUTCOME_NO)
            return outcome == OUTCOME_YES ? outcome : match_pause(match, &frame);
        element_next(&match->subject, array, &frame.element);
        if (match_is_spent(match))
            return match_pause(match, &frame);
    }
    return OUTCOME_NO;
}

static bool is_container(const struct spot *spot)
{
    return spot->rank == RANK_OBJECT || spot->rank == RANK_ARRAY;
}

static enum outcome meets_parts(struct match *match, const struct condition *condition,
                                const struct spot *element, size_t step)
{
    (void)step;
    return condition->kind == HAS_ELEMENT || is_container(element)
               ? test_parts(match, condition, element)
               : OUTCOME_NO;
}

/* Values of different ranks are neither equal, below nor above. */
static bool meets_operands(struct match *match, const struct condition *condition,
                           const struct spot *spot)
{
    if (!(condition->ranks & 1U << spot->rank))
        return false;
    spot_spell(&match->subject, spot, condition->longest_operand + 1, &match->spelling);
    struct bytes spelling = buffer_bytes(&match->spelling);
    if (condition->kind == IS_AMONG)
        return bsearch(&spelling, condition->operands, condition->count, sizeof spelling,
                       order_compare);
    int order = bytes_compare(spelling, condition->operands[0]);
    return condition->comparisons & (order < 0 ? IS_BELOW : order > 0 ? IS_ABOVE : IS_EQUAL);
}

static enum outcome holds(struct match *match, const struct condition *condition,
                          const struct spot *spot, size_t step)
{
    if (condition->kind == EXISTS)
        return outcome_of(spot->kind != SPOT_MISSING);
    if (condition->kind == IS_AMONG || condition->kind == COMPARES)
        return outcome_of(meets_operands(match, condition, spot));
    if (spot->rank != RANK_ARRAY)
        return OUTCOME_NO;
    if (condition->kind == HAS_SIZE)
        return outcome_of(spot_count_elements(&match->subject, spot) == condition->count);
    return test_elements(match, condition, spot, step, meets_parts);
}

/* The path ends at the array, which may meet a comparison whole or by one of its elements. */
static enum outcome holds_for_array(struct match *match, const struct condition *condition,
                                    const struct spot *array, size_t step)
{
    enum outcome outcome = condition->kind == IS_AMONG || condition->kind == COMPARES
                               ? test_elements(match, condition, array, step, holds)
                               : OUTCOME_NO;
    return outcome == OUTCOME_NO ? holds(match, condition, array, step) : outcome;
}

static enum outcome follow_if_object(struct match *match, const struct condition *condition,
                                     const struct spot *element, size_t step)
{
    return element->rank == RANK_OBJECT ? follow(match, condition, element, step) : OUTCOME_NO;
}

static enum outcome follow_index(struct match *match, const struct condition *condition,
                                 const struct spot *array, size_t step)
{
    struct spot element = spot_child(&match->subject, array, condition->path.steps[step++]);
    if (!element.kind)
        return OUTCOME_NO;
    if (step == condition->path.count)
        return holds(match, condition, &element, step);
    return (element.rank == RANK_ARRAY ? follow_array : follow_if_object)(match, condition,
                                                                          &element, step);
}

/* The next step may be an index into the array, and also a member of each object in it. */
static enum outcome follow_array(struct match *match, const struct condition *condition,
                                 const struct spot *array, size_t step)
{
    struct match_frame frame = {0};
    enum outcome outcome = OUTCOME_NO;
    match_resume(match, &frame);
    if (frame.progress == 0)
        outcome = follow_index(match, condition, array, step);
    if (outcome == OUTCOME_NO) {
        frame.progress = 1;
        outcome = test_elements(match, condition, array, step, follow_if_object);
    }
    return outcome == OUTCOME_PAUSED ? match_pause(match, &frame) : outcome;
}

static enum outcome follow(struct match *match, const struct condition *condition,
                           const struct spot *container, size_t step)
{
    struct field_path path = condition->path;
    struct spot spot = spot_child(&match->subject, container, path.steps[step++]);
    while (step < path.count && spot.rank == RANK_OBJECT)
        spot = spot_child(&match->subject, &spot, path.steps[step++]);
    if (spot.rank != RANK_ARRAY)
        return holds(match, condition, step == path.count ? &spot : &MISSING_SPOT, step);
    return (step == path.count ? holds_for_array : follow_array)(match, condition, &spot, step);
}

static enum outcome test(struct match *match, const struct condition *condition,
                         const struct spot *root)
{
    if (condition->kind <= NONE_OF)
        return test_parts(match, condition, root);
    return (condition->path.count ? follow : holds)(match, condition, root, 0);
}

enum outcome match_filter(struct match *match)
{
    return test(match, &match->query->filter, &ROOT_SPOT);
}
