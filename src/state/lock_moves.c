/* How locks, and the extents that are waited for, move as a document changes. */
#include "state/locks.h"

#include "ot/json0/path.h"

typedef VECTOR(struct change) change_list;

/* What is worked out once for all locks. */
struct movement {
    const struct edit *edit;
    const struct session *author;
    change_list changes;                 /* of text */
    VECTOR(struct path_sketch) sketches; /* of each component of a json0 op */
};

static size_t old_end(const struct change *change)
{
    return change->position + change->old_length;
}

/* The last change that starts before `position`, or one that changes nothing. */
static const struct change *change_before(const change_list *changes, size_t position)
{
    static const struct change none;
    size_t low = 0, high = changes->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (changes->items[middle].position < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &changes->items[low - 1] : &none;
}

/* Where `position` goes, given the last change that can move it. From inside that change, it
 * goes to its end. */
static size_t shift(const struct change *change, size_t position)
{
    return change->new_position + change->new_length + position - MIN(position, old_end(change));
}

/* Others' changes never reach into the run, so it only moves. */
static struct range follow_others(const change_list *changes, struct range range)
{
    size_t start = shift(change_before(changes, range.start + 1), range.start);
    return (struct range){start, start + (range.end - range.start)};
}

/* Rows that the holder adds inside the run, or merges with it, join it. Empty if none is left. */
static struct range follow_holder(const change_list *changes, struct range range,
                                  const struct rope *rope)
{
    const struct change *at_end = change_before(changes, range.end);
    if (at_end->position <= range.start && old_end(at_end) >= range.end)
        return (struct range){0, 0};
    const struct change *at_start = change_before(changes, range.start);
    struct range moved = {shift(at_start, range.start), shift(at_end, range.end)};
    if (old_end(at_start) >= range.start)
        moved.start = rope_row_start(rope, rope_row_at(rope, moved.start));
    if (old_end(at_end) >= range.end)
        moved.end = rope_row_start(rope, rope_row_at(rope, moved.end - 1) + 1);
    return moved;
}

static bool is_touched(const change_list *changes, struct range range)
{
    return old_end(change_before(changes, range.end + 1)) >= range.start;
}

static void follow_rows(struct state *state, struct lock *lock, const change_list *changes,
                        const struct session *author)
{
    const struct rope *rope = &lock->document->rope;
    struct range old = lock->extent.range, new;
    if (!changes->count || old.end <= changes->items[0].position)
        return;
    if (lock->extent.is_whole)
        new = (struct range){0, rope_length(rope) + 1};
    else if (lock->session == author || lock->deadline_ms)
        new = follow_holder(changes, old, rope);
    else
        new = follow_others(changes, old);
    if (!new.end) {
        lock_release(state, lock, LOCK_ROWS_DELETED);
        return;
    }
    /* Runs that keep their length can still slide apart. A grant takes a fence, so older logs must
     * replay without this one. */
    if (is_touched(changes, old) && state->charter.cluster_version >= SERVICES_VERSION)
        locks_loosen(state, lock->document);
    lock->extent.range = new;
    lock_note_moved(state, lock,
                    !lock->extent.is_whole && new.end - new.start != old.end - old.start);
}

static void follow_path(struct state *state, struct lock *lock, const struct movement *movement)
{
    struct delta op = movement->edit->delta;
    size_t first =
        path_sketch_count_apart(lock->sketch, movement->sketches.items, movement->sketches.count);
    if (first == op.count)
        return;
    struct bytes path = lock->extent.path;
    for (size_t i = first; path.size && i < op.count; i++) {
        if (json0_path_follow(&state->scratch, &path, &op.items[i]) == JSON0_REMOVED) {
            lock_release(state, lock, LOCK_ROWS_DELETED);
            return;
        }
    }
    if (bytes_equal(path, lock->extent.path))
        return;
    path = bytes_clone(path);
    bytes_free(lock->extent.path);
    lock->extent.path = path;
    lock->sketch = path_sketch_make(path);
    lock_note_moved(state, lock, true);
}

static void follow(struct state *state, struct lock *lock, const struct movement *movement)
{
    if (movement->edit->kind == EDIT_DELETE)
        lock_release(state, lock, LOCK_ROWS_DELETED);
    else if (extent_is_path(&lock->extent))
        follow_path(state, lock, movement);
    else
        follow_rows(state, lock, &movement->changes, movement->author);
}

/* Locks before the first change stay, and those past the last all move alike. */
static void follow_held(struct state *state, struct document *document,
                        const struct movement *movement)
{
    const change_list *changes = &movement->changes;
    struct lock **locks = document->locks.items;
    const struct change *last = change_before(changes, SIZE_MAX);
    struct range changed = {0};
    if (changes->count)
        changed = (struct range){changes->items[0].position, old_end(last) + 1};
    struct lock_span near = locks_near(document, changed);
    size_t first = (size_t)(near.items - locks);
    size_t past_count = document->locks.count - first - near.count;
    for (size_t i = near.count; i-- > 0;)
        follow(state, near.items[i], movement);
    if (!changes->count)
        return;

    size_t count = document->locks.count, reach = first ? locks[first - 1]->reach : 0;
    size_t growth = last->new_position + last->new_length - old_end(last); /* may wrap */
    for (size_t i = first; i < count; i++) {
        struct range *range = &locks[i]->extent.range;
        if (i >= count - past_count)
            *range = (struct range){range->start + growth, range->end + growth};
        locks[i]->reach = reach = MAX(reach, range->end);
    }
    document->locks_changed |= past_count > 0;
}

void locks_follow_edit(struct state *state, struct document *document, const struct edit *edit,
                       const struct session *author)
{
    if (!document->locks.count && !document->waiters.count)
        return;
    struct movement movement = {.edit = edit, .author = author};
    const struct lock *any =
        document->locks.count ? document->locks.items[0] : document->waiters.items[0];
    if (edit->kind != EDIT_DELETE && !extent_is_path(&any->extent)) {
        for (struct change change = {0}; delta_next_change(edit->delta, false, &change);)
            VECTOR_PUSH(movement.changes, change);
    } else if (edit->kind != EDIT_DELETE) {
        VECTOR_EACH (component, edit->delta)
            VECTOR_PUSH(movement.sketches, path_sketch_of_component(component));
    }
    /* From the back, so that no release has to move the others up. */
    for (size_t i = document->waiters.count; i-- > 0;)
        follow(state, document->waiters.items[i], &movement);
    if (document->locks.count)
        follow_held(state, document, &movement);
    VECTOR_FREE(movement.changes);
    VECTOR_FREE(movement.sketches);
}
