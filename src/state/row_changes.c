#include "state/row_changes.h"

/* The rows from `first` up to but not including `last` overlap a stretch of text. So does `last`,
 * unless it starts where that ends. */
struct span {
    size_t first, last;
    bool ends_at_row;
};

static struct span span_of(const struct rope *rope, size_t position, size_t length)
{
    struct span span = {.first = rope_row_at(rope, position)};
    span.last = length ? rope_row_at(rope, position + length) : span.first;
    span.ends_at_row = rope_row_start(rope, span.last) == position + length;
    return span;
}

static bool has_room(struct row_changes *changes, size_t count, struct span span)
{
    changes->are_too_many |= count + span.last - span.first > ROW_CHANGES_MAX;
    return !changes->are_too_many;
}

static void add_old(struct row_changes *changes, uint64_t id)
{
    VECTOR_PUSH(changes->before, (struct row_change){id, ROW_DELETED});
}

void row_changes_begin(struct row_changes *changes, const struct rope *rope, struct delta op)
{
    for (struct change change = {0}; delta_next_change(op, true, &change);) {
        struct span span = span_of(rope, change.position, change.old_length);
        if (!has_room(changes, MAX(changes->before.count, changes->followers.count), span))
            return;
        for (size_t row = span.first; row < span.last + !span.ends_at_row; row++)
            add_old(changes, rope_row_id(rope, row));
        VECTOR_PUSH(changes->followers, span.ends_at_row ? rope_row_id(rope, span.last) : 0);
    }
}

static void add_new(struct row_changes *changes, const struct rope *rope, struct delta op)
{
    const uint64_t *follower = changes->followers.items;
    for (struct change change = {0}; delta_next_change(op, true, &change); follower++) {
        struct span span = span_of(rope, change.new_position, change.new_length);
        if (!has_room(changes, changes->list.count, span))
            return;
        bool spares_last = *follower && span.ends_at_row;
        if (*follower && !spares_last)
            add_old(changes, *follower);
        for (size_t row = span.first; row < span.last + !spares_last; row++) {
            uint64_t id = rope_row_id(rope, row);
            if (!changes->list.count || VECTOR_LAST(changes->list).id != id)
                VECTOR_PUSH(changes->list, (struct row_change){id, ROW_INSERTED});
        }
    }
}

static int compare_ids(const void *left, const void *right)
{
    const struct row_change *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static void match_old(struct row_changes *changes)
{
    struct row_change *old = changes->before.items;
    size_t count = 1;
    qsort(old, changes->before.count, sizeof *old, compare_ids);
    VECTOR_EACH (each, changes->before)
        if (each->id != old[count - 1].id)
            old[count++] = *each;
    VECTOR_EACH (each, changes->list) {
        struct row_change *same = bsearch(each, old, count, sizeof *old, compare_ids);
        if (same)
            same->kind = each->kind = ROW_CHANGED;
    }
    for (size_t i = 0; i < count; i++)
        if (old[i].kind == ROW_DELETED)
            VECTOR_PUSH(changes->list, old[i]);
}

void row_changes_finish(struct row_changes *changes, const struct rope *rope, struct delta op)
{
    if (!changes->are_too_many)
        add_new(changes, rope, op);
    if (!changes->are_too_many && changes->before.count)
        match_old(changes);
    VECTOR_FREE(changes->before);
    VECTOR_FREE(changes->followers);
}

void row_changes_free(struct row_changes *changes)
{
    VECTOR_FREE(changes->list);
    VECTOR_FREE(changes->before);
    VECTOR_FREE(changes->followers);
}
