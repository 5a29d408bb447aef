#include "ot/rich_text.h"

#include "ot/attributes.h"

/* What handling one component counts for, beside its bytes. */
#define COMPONENT_WORK 64

bool rich_text_transform(struct arena *arena, struct delta *op, struct delta other,
                         enum tie_winner winner, size_t *work_left)
{
    struct delta_builder result = {.arena = arena, .keeps_order = winner == OP_WINS_AS_PLAIN_TEXT};
    struct delta_reader ours = delta_read(*op), theirs = delta_read(other);
    bool has_won = false; /* in plain text, only one insert goes before each of the other's */
    while (!ours.ended) {
        const char *joined = result.joined_text;
        size_t work = COMPONENT_WORK + ours.head.attributes.size;
        if (component_inserts(&theirs.head) &&
            (winner == OTHER_WINS || has_won || !component_inserts(&ours.head))) {
            delta_push_skip(&result, delta_take(&theirs, UINT32_MAX).length);
            has_won = false;
        } else if (component_inserts(&ours.head)) {
            delta_push(&result, delta_take(&ours, UINT32_MAX));
            has_won = winner == OP_WINS_AS_PLAIN_TEXT && component_inserts(&theirs.head);
        } else {
            uint32_t length = MIN(ours.head.length, theirs.head.length);
            struct component piece = delta_take(&ours, length), met = delta_take(&theirs, length);
            if (winner == OTHER_WINS && piece.attributes.size) {
                work += met.attributes.size;
                piece.attributes = attributes_yield(arena, piece.attributes, met.attributes);
            }
            if (met.kind != DELETE)
                delta_push(&result, piece);
        }
        work += result.joined_text == joined ? 0 : result.joined_capacity;
        if (work > *work_left)
            return false;
        *work_left -= work;
    }
    *op = delta_finish(&result);
    return true;
}

struct delta rich_text_compose(struct arena *arena, struct delta first, struct delta second)
{
    struct delta_builder result = {.arena = arena};
    struct delta_reader earlier = delta_read(first), later = delta_read(second);
    while (!earlier.ended || !later.ended) {
        if (component_inserts(&later.head)) {
            delta_push(&result, delta_take(&later, UINT32_MAX));
        } else if (earlier.head.kind == DELETE) {
            delta_push(&result, delta_take(&earlier, UINT32_MAX));
        } else {
            uint32_t length = MIN(earlier.head.length, later.head.length);
            struct component piece = delta_take(&earlier, length),
                             over = delta_take(&later, length);
            if (over.kind == RETAIN) {
                piece.attributes = attributes_compose(arena, piece.attributes, over.attributes,
                                                      piece.kind == RETAIN);
                delta_push(&result, piece);
            } else if (piece.kind == RETAIN) {
                delta_push(&result, over);
            }
        }
    }
    return delta_finish(&result);
}

static void invert_over_text(struct delta_builder *inverse, const struct component *component,
                             struct rope_cursor cursor)
{
    struct component piece;
    for (size_t left = component->length; left && rope_take(&cursor, left, &piece);
         left -= piece.length) {
        if (component->kind == RETAIN)
            piece = (struct component){
                RETAIN, piece.length, NO_BYTES,
                attributes_invert(inverse->arena, component->attributes, piece.attributes)};
        delta_push(inverse, piece);
    }
}

void rich_text_invert(struct delta_builder *inverse, struct delta op, const struct rope *base,
                      size_t position)
{
    for (size_t i = 0; i < op.count; i++) {
        const struct component *component = &op.items[i];
        if (component_inserts(component)) {
            delta_push_delete(inverse, component->length);
            continue;
        }
        if (component_skips(component))
            delta_push_skip(inverse, component->length);
        else
            invert_over_text(inverse, component, rope_seek(base, position));
        position += component->length;
    }
}

/* Text inserted at exactly `position` pushes it only if it is the start of a range. */
static size_t follow(struct delta op, size_t position, bool is_start)
{
    size_t moved = position;
    struct change change = {0};
    while (delta_next_change(op, false, &change) && change.position < position + is_start) {
        size_t end = change.position + change.old_length;
        if (position < end)
            return change.new_position + (is_start ? 0 : change.new_length);
        moved = change.new_position + change.new_length + (position - end);
    }
    return moved;
}

struct range rich_text_follow(struct delta op, struct range range)
{
    size_t start = follow(op, range.start, true), end = follow(op, range.end, false);
    return (struct range){start, range.end > range.start ? MAX(start, end) : start};
}
