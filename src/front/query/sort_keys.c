/* What a document sorts by. Of an array, MongoDB takes the element that would come first, and
 * fields that lead through the same array take their values from the same element.
 *
 * `fields` has a bit for each sort field whose first `step` steps lead to the spot. */
#include "front/query/match.h"

static size_t next_field(unsigned fields, size_t from)
{
    return from + (size_t)__builtin_ctz((fields | 1U << QUERY_MAX_SORT_FIELDS) >> from);
}

/* The head of a loop, which sees changes to `fields` as it goes. */
#define EACH_FIELD(i, fields)                              \
    size_t i = 0;                                          \
    ((i) = next_field(fields, i)) < QUERY_MAX_SORT_FIELDS; \
    (i)++

static enum outcome pick(struct match *match, unsigned fields, const struct spot *spot,
                         size_t step);

void sort_keys_free(struct buffer *keys)
{
    for (size_t i = 0; keys && i < QUERY_MAX_SORT_FIELDS; i++)
        buffer_free(&keys[i]);
    free(keys);
}

static const struct path_step *step_of(const struct match *match, size_t field, size_t step)
{
    const struct field_path *path = &match->query->sort[field].path;
    return step < path->count ? &path->steps[step] : NULL;
}

/* The fields that go on as `field` does. */
static unsigned companions(const struct match *match, unsigned fields, size_t field, size_t step)
{
    unsigned found = 0;
    for (EACH_FIELD(i, fields))
        if (step_of(match, i, step) &&
            bytes_equal(step_of(match, i, step)->name, step_of(match, field, step)->name))
            found |= 1U << i;
    return found;
}

/* An array that an index names counts whole, unless it is empty. Returns the fields that go on. */
static unsigned pick_named_array(struct match *match, unsigned fields, const struct spot *array,
                                 size_t step)
{
    if (!spot_count_elements(&match->subject, array))
        return fields;
    for (EACH_FIELD(i, fields)) {
        if (step_of(match, i, step))
            continue;
        spot_spell(&match->subject, array, QUERY_SORTED_BYTES, &match->keys[i]);
        fields &= ~(1U << i);
    }
    return fields;
}

/* For the fields that go on into a child. Sets `*rest` to the others. */
static enum outcome pick_children(struct match *match, unsigned fields, const struct spot *spot,
                                  size_t step, unsigned *rest)
{
    struct match_frame frame = {.progress = fields};
    match_resume(match, &frame);
    for (EACH_FIELD(i, frame.progress)) {
        const struct path_step *next = step_of(match, i, step);
        struct spot child = next ? spot_child(&match->subject, spot, *next) : MISSING_SPOT;
        if (!child.kind)
            continue;
        unsigned group = companions(match, fields, i, step), inner = group;
        if (spot->rank == RANK_ARRAY && child.rank == RANK_ARRAY)
            inner = pick_named_array(match, group, &child, step + 1);
        if (pick(match, inner, &child, step + 1) == OUTCOME_PAUSED)
            return match_pause(match, &frame);
        frame.progress &= ~group;
    }
    *rest = frame.progress;
    return OUTCOME_YES;
}

/* For anything but an array, or for an array's element, which counts whole even if it is one. */
static enum outcome pick_whole(struct match *match, unsigned fields, const struct spot *spot,
                               size_t step)
{
    if (spot->rank == RANK_OBJECT &&
        pick_children(match, fields, spot, step, &fields) == OUTCOME_PAUSED)
        return OUTCOME_PAUSED;
    for (EACH_FIELD(i, fields))
        spot_spell(&match->subject, step_of(match, i, step) ? &MISSING_SPOT : spot,
                   QUERY_SORTED_BYTES, &match->keys[i]);
    return OUTCOME_YES;
}

static bool comes_before(const struct match *match, unsigned fields, const struct buffer *best)
{
    for (EACH_FIELD(i, fields)) {
        int order = bytes_compare(buffer_bytes(&match->keys[i]), buffer_bytes(&best[i]));
        if (order)
            return (order < 0) != match->query->sort[i].is_descending;
    }
    return false;
}

static void swap_keys(struct match *match, unsigned fields, struct buffer *others)
{
    for (EACH_FIELD(i, fields)) {
        struct buffer key = match->keys[i];
        match->keys[i] = others[i];
        others[i] = key;
    }
}

static enum outcome pick_element(struct match *match, unsigned fields, const struct spot *array,
                                 size_t step)
{
    struct match_frame frame = {0};
    if (!match_resume(match, &frame)) {
        frame.element = element_first(&match->subject, array);
        frame.best_keys = must_have(calloc(QUERY_MAX_SORT_FIELDS, sizeof *frame.best_keys));
    }
    while (frame.element.spot.kind) {
        if (pick_whole(match, fields, &frame.element.spot, step) == OUTCOME_PAUSED)
            return match_pause(match, &frame);
        if (!frame.element.index || comes_before(match, fields, frame.best_keys))
            swap_keys(match, fields, frame.best_keys);
        element_next(&match->subject, array, &frame.element);
        if (match_is_spent(match))
            return match_pause(match, &frame);
    }
    for (EACH_FIELD(i, frame.element.index ? 0 : fields))
        order_add_rank(&frame.best_keys[i], step_of(match, i, step) ? RANK_NULL : RANK_NO_ELEMENTS);
    swap_keys(match, fields, frame.best_keys);
    sort_keys_free(frame.best_keys);
    return OUTCOME_YES;
}

/* A field whose next step is one of the array's indexes takes just that element. */
static enum outcome pick(struct match *match, unsigned fields, const struct spot *spot, size_t step)
{
    if (spot->rank != RANK_ARRAY)
        return pick_whole(match, fields, spot, step);
    struct match_frame frame = {0};
    match_resume(match, &frame);
    if ((!frame.progress &&
         pick_children(match, fields, spot, step, &frame.progress) == OUTCOME_PAUSED) ||
        (frame.progress && pick_element(match, frame.progress, spot, step) == OUTCOME_PAUSED))
        return match_pause(match, &frame);
    return OUTCOME_YES;
}

enum outcome match_sort_keys(struct match *match)
{
    return pick(match, (1U << match->query->sort_count) - 1, &ROOT_SPOT, 0);
}
