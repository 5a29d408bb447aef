#include "ot/json0/merge.h"

#include <math.h>

#include "ot/json0/rich_value.h"
#include "ot/json0/text0.h"

#define WORK_PER_NANOSECOND 3

struct planner transformer_hire(const struct transformer *transformer)
{
    return (struct planner){.arena = transformer->arena,
                            .max_depth = VALUE_MAX_DEPTH,
                            .max_work = *transformer->work_left / WORK_PER_NANOSECOND,
                            .error = transformer->error};
}

void transformer_pay(struct transformer *transformer, const struct planner *planner, bool succeeded)
{
    transformer_spend(transformer, planner->work * WORK_PER_NANOSECOND);
    transformer->failed |= !succeeded;
}

/* The same steps may be divided differently between `parent` and `last`. */
static bool same_path(const struct json0_edit *last, const struct json0_edit *edit)
{
    if (last->last.kind || !edit->last.kind)
        return steps_identical(last->last, edit->last) && bytes_equal(last->parent, edit->parent);
    if (!bytes_start_with(last->parent, edit->parent))
        return false;
    struct bytes rest = bytes_from(last->parent, edit->parent.size);
    return steps_identical(step_take(&rest), edit->last) && !rest.size;
}

/* Whether `edit` deletes what `last` has just inserted. In a list the package asks for the same
 * value by ===, under which no two containers are equal. */
static bool takes_back(const struct json0_edit *last, const struct json0_edit *edit)
{
    if (!last->operand.size || !edit->removed.size)
        return false;
    return edit->action == OBJECT_EDIT ||
           (!edit->operand.size && tokens_are_scalar(edit->removed) &&
            bytes_equal(edit->removed, last->operand));
}

static bool merge_items(json0_edits *out, const struct json0_edit *edit)
{
    struct json0_edit *last = &VECTOR_LAST(*out);
    bool refills = edit->action == OBJECT_EDIT && !last->operand.size && !edit->removed.size;
    if (!refills && !takes_back(last, edit))
        return false;
    last->operand = edit->operand;
    last->packed = NO_BYTES;
    out->count -= !last->operand.size && !last->removed.size;
    return true;
}

/* Both have the same path and action. */
static bool merge(struct transformer *transformer, json0_edits *out, const struct json0_edit *edit)
{
    struct json0_edit *last = &VECTOR_LAST(*out);
    if (edit->action == LIST_EDIT || edit->action == OBJECT_EDIT)
        return merge_items(out, edit);
    if (edit->action == NUMBER_ADD) {
        last->number += edit->number;
        if (!isfinite(last->number))
            transformer_refuse(transformer, "the sum is too large for a number");
    } else if (edit->action == SUBTYPE_TEXT0) {
        last->operand = text0_compose(transformer, last->operand, edit->operand);
    } else {
        struct planner planner = transformer_hire(transformer);
        transformer_pay(transformer, &planner,
                        rich_value_compose(&planner, &last->operand, edit->operand));
    }
    last->packed = NO_BYTES;
    return true;
}

static bool is_absorbed(struct transformer *transformer, json0_edits *out,
                        const struct json0_edit *edit)
{
    const struct json0_edit *last = &VECTOR_LAST(*out);
    if (edit->action == LIST_MOVE)
        return steps_identical(edit->last, step_of_number(edit->number)) && same_path(last, edit);
    if (!edit_is_string(edit))
        return edit->action == last->action && same_path(last, edit) &&
               merge(transformer, out, edit);
    if (!edit_is_string(last) || !bytes_equal(last->parent, edit->parent))
        return false;
    text0_append(transformer, out, edit);
    return true;
}

void json0_append(struct transformer *transformer, json0_edits *out, const struct json0_edit *edit)
{
    size_t compared = edit->parent.size + edit->last.key.size +
                      (tokens_are_scalar(edit->removed) ? edit->removed.size : 0);
    if (transformer_spend(transformer, compared / 8) &&
        !(out->count && is_absorbed(transformer, out, edit)))
        VECTOR_PUSH(*out, *edit);
}
