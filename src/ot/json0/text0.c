#include "ot/json0/text0.h"

#include "base/text.h"

#define WORK_PER_EDIT 128
#define WORK_PER_SPAN 24

/* Offsets are doubles, so that even those far past the end round as they do in a client. */
struct span {
    double start, end, length;
    struct bytes text;
};

static struct span span_of(struct transformer *transformer, const struct json0_edit *edit)
{
    transformer_spend(transformer, WORK_PER_SPAN + edit->operand.size / 2);
    double length = (double)text_count(edit->operand).units;
    return (struct span){edit->last.number, edit->last.number + length, length, edit->operand};
}

/* The span's text that lies before the offset `at` of the string. */
static struct bytes text_before(struct span span, double at)
{
    double units = MAX(0, MIN(at - span.start, span.length));
    return text_prefix(span.text, (size_t)span.length, (size_t)units);
}

static struct bytes text_between(struct span span, double from, double to)
{
    return bytes_from(text_before(span, to), text_before(span, from).size);
}

static struct bytes text_after(struct span span, double at)
{
    return bytes_from(span.text, text_before(span, at).size);
}

static struct bytes join(struct transformer *transformer, struct bytes start, struct bytes middle,
                         struct bytes end)
{
    struct buffer joined = {0};
    buffer_add(&joined, start);
    buffer_add(&joined, middle);
    buffer_add(&joined, end);
    return transformer_keep(transformer, &joined);
}

static struct json0_edit changed(const struct json0_edit *edit, double offset, struct bytes text)
{
    if (offset == edit->last.number && text.data == edit->operand.data &&
        text.size == edit->operand.size)
        return *edit;
    return (struct json0_edit){.action = edit->action,
                               .parent = edit->parent,
                               .last = step_of_number(offset),
                               .operand = text};
}

/* Puts `inner`'s text into `outer`'s, if it starts within or at an end of that. */
static bool merge(struct transformer *transformer, struct json0_edit *last, struct span outer,
                  struct span inner)
{
    if (inner.start < outer.start || inner.start > outer.end)
        return false;
    *last = changed(last, outer.start,
                    join(transformer, text_before(outer, inner.start), inner.text,
                         text_after(outer, inner.start)));
    return true;
}

void text0_append(struct transformer *transformer, json0_edits *out, const struct json0_edit *edit)
{
    if (!edit->operand.size)
        return;
    if (out->count && VECTOR_LAST(*out).action == edit->action) {
        struct json0_edit *last = &VECTOR_LAST(*out);
        struct span earlier = span_of(transformer, last), later = span_of(transformer, edit);
        if (edit->action == STRING_INSERT ? merge(transformer, last, earlier, later)
                                          : merge(transformer, last, later, earlier))
            return;
    }
    VECTOR_PUSH(*out, *edit);
}

static double offset_after_delete(double offset, struct span deleted)
{
    return offset <= deleted.start ? offset
           : offset <= deleted.end ? deleted.start
                                   : offset - deleted.length;
}

static struct json0_edit delete_after_delete(struct transformer *transformer,
                                             const struct json0_edit *edit, struct span theirs)
{
    struct span ours = span_of(transformer, edit);
    if (ours.start >= theirs.end)
        return changed(edit, ours.start - theirs.length, ours.text);
    if (ours.end <= theirs.start)
        return *edit;
    double from = MAX(ours.start, theirs.start), to = MIN(ours.end, theirs.end);
    if (!bytes_equal(text_between(ours, from, to), text_between(theirs, from, to)))
        transformer_refuse(transformer, "two deletes disagree about the text that they share");
    struct bytes after = ours.end > theirs.end ? text_after(ours, theirs.end) : NO_BYTES;
    return changed(edit, offset_after_delete(ours.start, theirs),
                   join(transformer, text_before(ours, theirs.start), NO_BYTES, after));
}

size_t text0_transform_edit(struct transformer *transformer, struct json0_edit pieces[2],
                            const struct json0_edit *edit, const struct json0_edit *other,
                            enum json0_side side)
{
    struct span theirs = span_of(transformer, other);
    double offset = edit->last.number;
    if (edit->action == STRING_INSERT && other->action == STRING_INSERT) {
        bool pushed = theirs.start < offset || (theirs.start == offset && side == SIDE_RIGHT);
        pieces[0] = changed(edit, offset + (pushed ? theirs.length : 0), edit->operand);
    } else if (edit->action == STRING_INSERT) {
        pieces[0] = changed(edit, offset_after_delete(offset, theirs), edit->operand);
    } else if (other->action == STRING_DELETE) {
        pieces[0] = delete_after_delete(transformer, edit, theirs);
    } else if (offset >= theirs.start) {
        pieces[0] = changed(edit, offset + theirs.length, edit->operand);
    } else if (!theirs.text.size) {
        pieces[0] = *edit;
    } else {
        struct span ours = span_of(transformer, edit);
        pieces[0] = changed(edit, offset, text_before(ours, theirs.start));
        pieces[1] = changed(edit, offset + theirs.length, text_after(ours, theirs.start));
        if (pieces[1].operand.size)
            return 2;
    }
    return pieces[0].operand.size > 0;
}

static void transform_pair(struct transformer *transformer, json0_edits *out,
                           const struct json0_edit *edit, const struct json0_edit *other,
                           enum json0_side side)
{
    struct json0_edit pieces[2];
    size_t count = text0_transform_edit(transformer, pieces, edit, other, side);
    for (size_t i = 0; i < count; i++)
        text0_append(transformer, out, &pieces[i]);
}

static json0_edits unpack(struct transformer *transformer, struct bytes op)
{
    json0_edits edits = {0};
    struct json0_edit edit;
    while (transformer_spend(transformer, WORK_PER_EDIT) && json0_edit_take(&op, &edit))
        VECTOR_PUSH(edits, edit);
    return edits;
}

/* Frees the list. */
static struct bytes pack(struct transformer *transformer, json0_edits edits)
{
    struct buffer packed = {0};
    VECTOR_EACH (edit, edits)
        json0_edit_pack(&packed, edit);
    VECTOR_FREE(edits);
    return transformer_keep(transformer, &packed);
}

struct bytes text0_transform(struct transformer *transformer, struct bytes op, struct bytes other,
                             enum json0_side side)
{
    static const struct pair_rules rules = {transform_pair, text0_append};
    json0_edits ours = unpack(transformer, op), theirs = unpack(transformer, other);
    return pack(transformer, transformer_run(transformer, &rules, ours, theirs, side));
}

struct bytes text0_compose(struct transformer *transformer, struct bytes first, struct bytes second)
{
    json0_edits edits = unpack(transformer, first);
    struct json0_edit edit;
    while (transformer_spend(transformer, WORK_PER_EDIT) && json0_edit_take(&second, &edit))
        text0_append(transformer, &edits, &edit);
    return pack(transformer, edits);
}
