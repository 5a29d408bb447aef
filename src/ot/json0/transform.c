#include "ot/json0/transform.h"

#include <math.h>

#include "ot/delta_codec.h"
#include "ot/json0/apply.h"
#include "ot/json0/merge.h"
#include "ot/json0/text0.h"
#include "ot/rich_text.h"

#define WORK_PER_EDIT 64
#define WORK_PER_KEY_BYTE 64 /* it may be read as a number several times */
#define WORK_PER_RECORDED_VALUE 1024

/* Our edit, at or beneath the container that theirs changes. */
struct meeting {
    struct transformer *transformer;
    struct json0_edit ours;
    const struct json0_edit *theirs;
    enum json0_side side;
    bool siblings;    /* ours changes that same container */
    struct step step; /* that our path takes there */
};

static bool above(struct step a, struct step b)
{
    return step_below(b, a);
}

static bool inserts(const struct json0_edit *edit, enum json0_action action)
{
    return edit->action == action && edit->operand.size;
}

static bool deletes(const struct json0_edit *edit, enum json0_action action)
{
    return edit->action == action && edit->removed.size;
}

static bool same_item(const struct meeting *meeting)
{
    return steps_identical(meeting->step, meeting->theirs->last);
}

static bool inserts_beside(const struct meeting *meeting)
{
    return meeting->siblings && inserts(&meeting->ours, LIST_EDIT) && !meeting->ours.removed.size;
}

static bool moves_beside(const struct meeting *meeting)
{
    return meeting->siblings && meeting->ours.action == LIST_MOVE;
}

/* Even where the two cancel, an index that was a string becomes a number. */
static void shift(struct meeting *meeting, bool down, bool up)
{
    if (!down && !up)
        return;
    double index = step_to_number(meeting->step) - down + up;
    if (index == trunc(index) && fabs(index) <= 0x1p53)
        meeting->step = step_of_number(index);
    else
        transformer_refuse(meeting->transformer,
                           "an index in a list must be a whole number from 0 up");
}

/* Each rule returns whether our edit survives. */

static bool after_list_replace(struct meeting *meeting)
{
    if (!same_item(meeting))
        return true;
    if (!meeting->siblings || !deletes(&meeting->ours, LIST_EDIT))
        return meeting->siblings;
    meeting->ours.removed = meeting->theirs->operand;
    return meeting->ours.operand.size && meeting->side == SIDE_LEFT;
}

static bool after_list_insert(struct meeting *meeting)
{
    struct step at = meeting->theirs->last;
    bool tied = inserts_beside(meeting) && same_item(meeting);
    shift(meeting, false, tied ? meeting->side == SIDE_RIGHT : step_at_most(at, meeting->step));
    if (moves_beside(meeting))
        meeting->ours.number += step_at_most(at, step_of_number(meeting->ours.number));
    return true;
}

static bool after_list_delete(struct meeting *meeting)
{
    struct step at = meeting->theirs->last, to = step_of_number(meeting->ours.number);
    if (same_item(meeting)) {
        bool was_delete = deletes(&meeting->ours, LIST_EDIT);
        if (was_delete)
            meeting->ours.removed = NO_BYTES;
        return meeting->siblings && !moves_beside(meeting) &&
               (!was_delete || meeting->ours.operand.size);
    }
    if (moves_beside(meeting))
        meeting->ours.number -=
            step_below(at, to) || (steps_identical(at, to) && step_below(meeting->step, to));
    shift(meeting, step_below(at, meeting->step), false);
    return true;
}

static void follow_element(struct meeting *meeting, struct step from, struct step to)
{
    struct step at = meeting->step;
    if (steps_identical(at, from))
        meeting->step = to;
    else
        shift(meeting, above(at, from),
              above(at, to) || (steps_identical(at, to) && above(from, to)));
}

/* How far our target moves, when they move another element of the list. */
static int target_shift(const struct meeting *meeting, struct step their_from, struct step their_to)
{
    struct step from = meeting->step, to = step_of_number(meeting->ours.number);
    bool forward = above(to, from), backward = above(from, to);
    bool they_go_forward = above(their_to, their_from),
         they_go_backward = above(their_from, their_to);
    int closed_gap = above(to, their_from) || (steps_identical(to, their_from) && forward);
    if (!steps_identical(to, their_to))
        return above(to, their_to) - closed_gap;
    if ((forward && they_go_forward) || (backward && they_go_backward))
        return (meeting->side == SIDE_RIGHT) - closed_gap;
    return (forward || (steps_identical(from, to) && they_go_backward)) - closed_gap;
}

static bool move_after_move(struct meeting *meeting, struct step their_from, struct step their_to)
{
    if (steps_identical(their_from, their_to))
        return true;
    bool contested = same_item(meeting);
    if (!contested)
        meeting->ours.number += target_shift(meeting, their_from, their_to);
    else if (steps_identical(meeting->step, step_of_number(meeting->ours.number)))
        meeting->ours.number = their_to.number;
    follow_element(meeting, their_from, their_to);
    return !contested || meeting->side == SIDE_LEFT;
}

static bool after_list_move(struct meeting *meeting)
{
    struct step from = meeting->theirs->last, to = step_of_number(meeting->theirs->number);
    if (moves_beside(meeting))
        return move_after_move(meeting, from, to);
    if (inserts_beside(meeting))
        shift(meeting, above(meeting->step, from), above(meeting->step, to));
    else
        follow_element(meeting, from, to);
    return true;
}

static bool after_object_edit(struct meeting *meeting, json0_edits *out)
{
    const struct json0_edit *theirs = meeting->theirs;
    bool sets = inserts(&meeting->ours, OBJECT_EDIT), wins = meeting->side == SIDE_LEFT;
    if (!(theirs->operand.size ? same_item(meeting)
                               : steps_loosely_equal(meeting->step, theirs->last)))
        return true;
    if (theirs->removed.size) {
        meeting->ours.removed = theirs->operand;
        return sets && meeting->siblings && (wins || !theirs->operand.size);
    }
    if (sets && wins) {
        struct json0_edit clear = {.action = OBJECT_EDIT,
                                   .parent = meeting->ours.parent,
                                   .last = meeting->ours.last,
                                   .removed = theirs->operand};
        json0_append(meeting->transformer, out, &clear);
    }
    return !sets || wins;
}

static struct bytes transform_rich_text(struct meeting *meeting)
{
    struct transformer *transformer = meeting->transformer;
    struct delta ours, theirs;
    struct buffer packed = {0};
    if (!delta_unpack(transformer->arena, meeting->ours.operand, &ours) ||
        !delta_unpack(transformer->arena, meeting->theirs->operand, &theirs))
        transformer->failed = !json0_refuse_malformed(transformer->error);
    else if (transformer_spend(transformer, 4 * (WORK_PER_EDIT * (ours.count + theirs.count)) +
                                                meeting->theirs->operand.size) &&
             rich_text_transform(transformer->arena, &ours, theirs,
                                 meeting->side == SIDE_LEFT ? OTHER_WINS : OP_WINS,
                                 transformer->work_left))
        delta_pack(&packed, ours);
    else
        transformer->failed = !type_refuse_work(transformer->error);
    return transformer_keep(transformer, &packed);
}

static bool after_subtype(struct meeting *meeting)
{
    struct json0_edit *ours = &meeting->ours;
    if (ours->action != meeting->theirs->action)
        return true;
    ours->operand = ours->action == SUBTYPE_RICH_TEXT
                        ? transform_rich_text(meeting)
                        : text0_transform(meeting->transformer, ours->operand,
                                          meeting->theirs->operand, meeting->side);
    return ours->operand.size > 0;
}

static bool meet(struct meeting *meeting, json0_edits *out)
{
    const struct json0_edit *theirs = meeting->theirs;
    switch (theirs->action) {
    case LIST_EDIT:
        if (!theirs->removed.size)
            return after_list_insert(meeting);
        return theirs->operand.size ? after_list_replace(meeting) : after_list_delete(meeting);
    case LIST_MOVE:
        return after_list_move(meeting);
    case OBJECT_EDIT:
        return after_object_edit(meeting, out);
    default:
        return !edit_is_subtype(theirs) || after_subtype(meeting);
    }
}

/* Whether `inner` works at or beneath the container that `outer` changes. The root counts as the
 * one item of a container above all, which every path leaves by no step. */
static bool reaches(const struct json0_edit *outer, const struct json0_edit *inner)
{
    return edit_is_root(outer) ||
           (!edit_is_root(inner) && bytes_start_with(inner->parent, outer->parent));
}

static bool is_deeper(const struct json0_edit *outer, const struct json0_edit *inner)
{
    return edit_is_root(outer) ? !edit_is_root(inner) : inner->parent.size > outer->parent.size;
}

/* Reading a key as a number costs far more than comparing it. */
static void pay_for_comparing(struct transformer *transformer, struct step a, struct step b)
{
    if (a.kind != b.kind)
        transformer_spend(transformer, WORK_PER_KEY_BYTE * (a.key.size + b.key.size));
}

/* An ld or od records the value that it deletes, so it takes in their edit of that value. */
static void update_recorded(struct transformer *transformer, struct json0_edit *ours,
                            const struct json0_edit *theirs)
{
    if (!ours->removed.size || !reaches(ours, theirs) || !is_deeper(ours, theirs))
        return;
    struct json0_edit within = *theirs;
    within.parent = bytes_from(theirs->parent, ours->parent.size);
    struct step step = edit_is_root(ours) ? ours->last : step_take(&within.parent);
    pay_for_comparing(transformer, step, ours->last);
    if (!steps_loosely_equal(step, ours->last) ||
        !transformer_spend(transformer, WORK_PER_RECORDED_VALUE))
        return;
    struct planner planner = transformer_hire(transformer);
    transformer_pay(transformer, &planner, json0_apply_to_tokens(&planner, &ours->removed, within));
    ours->packed = NO_BYTES;
}

static bool same_borrowing(struct bytes a, struct bytes b)
{
    return a.data == b.data && a.size == b.size;
}

/* Puts the meeting's step back into our path, where `beneath` follows it. */
static void reroute(struct meeting *meeting, struct bytes beneath)
{
    if (meeting->siblings) {
        meeting->ours.last = meeting->step;
        return;
    }
    struct buffer path = {0};
    buffer_add(&path, meeting->theirs->parent);
    step_pack(&path, meeting->step);
    buffer_add(&path, beneath);
    meeting->ours.parent = transformer_keep(meeting->transformer, &path);
}

static void transform_reached(struct meeting *meeting, json0_edits *out)
{
    struct json0_edit before = meeting->ours, *ours = &meeting->ours;
    struct bytes beneath = bytes_from(ours->parent, meeting->theirs->parent.size);
    struct step step = {0};
    meeting->siblings = !is_deeper(meeting->theirs, ours);
    if (!edit_is_root(meeting->theirs))
        step = meeting->siblings ? ours->last : step_take(&beneath);
    meeting->step = step;
    pay_for_comparing(meeting->transformer, step, meeting->theirs->last);
    if (meeting->transformer->failed || !meet(meeting, out))
        return;

    bool moved = !steps_identical(step, meeting->step);
    if (moved)
        reroute(meeting, beneath);
    if (moved || ours->number != before.number || !same_borrowing(ours->operand, before.operand) ||
        !same_borrowing(ours->removed, before.removed))
        ours->packed = NO_BYTES;
    json0_append(meeting->transformer, out, ours);
}

static void transform_pair(struct transformer *transformer, json0_edits *out,
                           const struct json0_edit *edit, const struct json0_edit *other,
                           enum json0_side side)
{
    struct meeting meeting = {
        .transformer = transformer, .ours = *edit, .theirs = other, .side = side};
    update_recorded(transformer, &meeting.ours, other);
    if (!reaches(other, edit)) {
        json0_append(transformer, out, &meeting.ours);
    } else if (edit_is_string(edit) && edit_is_string(other)) {
        struct json0_edit pieces[2];
        size_t count = text0_transform_edit(transformer, pieces, edit, other, side);
        for (size_t i = 0; i < count; i++)
            json0_append(transformer, out, &pieces[i]);
    } else {
        transform_reached(&meeting, out);
    }
}

static json0_edits unpack(struct transformer *transformer, struct delta op)
{
    json0_edits edits = {0};
    for (size_t i = 0; i < op.count && transformer_spend(transformer, WORK_PER_EDIT); i++) {
        struct json0_edit edit;
        if (json0_edit_of(&op.items[i], &edit))
            VECTOR_PUSH(edits, edit);
        else
            transformer->failed = !json0_refuse_malformed(transformer->error);
    }
    return edits;
}

static struct delta pack(struct transformer *transformer, json0_edits edits, struct delta old)
{
    bool same = edits.count == old.count;
    for (size_t i = 0; same && i < edits.count; i++)
        same = same_borrowing(edits.items[i].packed, old.items[i].content);
    if (same)
        return old;
    struct component *items = arena_allocate(transformer->arena, edits.count * sizeof *items);
    for (size_t i = 0; i < edits.count && !transformer->failed; i++) {
        items[i] = json0_edit_to_component(transformer->arena, &edits.items[i]);
        transformer_spend(transformer,
                          WORK_PER_EDIT +
                              (edits.items[i].packed.size ? 0 : 4 * items[i].content.size));
    }
    return (struct delta){items, edits.count};
}

bool json0_transform(struct arena *arena, struct delta *op, struct delta committed,
                     size_t *work_left, struct error *error)
{
    static const struct pair_rules rules = {transform_pair, json0_append};
    struct transformer transformer = {.arena = arena, .error = error};
    transformer.work_left = work_left;
    json0_edits ours = unpack(&transformer, *op), theirs = unpack(&transformer, committed);
    ours = transformer_run(&transformer, &rules, ours, theirs, SIDE_LEFT);
    struct delta result = transformer.failed ? *op : pack(&transformer, ours, *op);
    VECTOR_FREE(ours);
    if (!transformer.failed)
        *op = result;
    return !transformer.failed;
}
