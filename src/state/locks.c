#include "state/locks.h"

#include "base/pack.h"
#include "state/keys.h"

struct lock *lock_find(struct state *state, uint64_t fence)
{
    struct lock *lock;
    HASH_FIND(hh, state->locks, &fence, sizeof fence, lock);
    return lock;
}

static struct lock *add(struct state *state, uint64_t fence, struct document *document,
                        struct session *session, struct range range)
{
    ASSERT(session);
    struct lock *lock = NEW(struct lock);
    *lock = (struct lock){.fence = fence, .range = range, .document = document, .session = session};
    HASH_ADD(hh, state->locks, fence, sizeof fence, lock);
    DL_APPEND(session->locks, lock);

    VECTOR_PUSH(document->locks, lock);
    struct lock **place = &VECTOR_LAST(document->locks);
    for (; place > document->locks.items && place[-1]->range.start > range.start; place--)
        *place = place[-1];
    *place = lock;
    return lock;
}

static void mark_changed(struct state *state, struct document *document)
{
    document->locks_changed = true;
    document_mark_changed(state, document);
}

void lock_grant(struct state *state, uint64_t fence, struct document *document,
                struct session *session, struct range range)
{
    struct lock *lock = add(state, fence, document, session, range);
    mark_changed(state, document);
    document_text(state, document);
    STATE_TELL(state, lock_changed, lock, LOCK_HELD);
}

void lock_release(struct state *state, struct lock *lock, enum lock_event why)
{
    struct document *document = lock->document;
    STATE_TELL(state, lock_changed, lock, why);
    size_t place = 0;
    while (document->locks.items[place] != lock)
        place++;
    VECTOR_REMOVE(document->locks, place, 1);
    mark_changed(state, document);
    DL_DELETE(lock->session->locks, lock);
    TABLE_DELETE(hh, state->locks, lock);
    free(lock);
}

typedef VECTOR(struct change) change_list;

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

void locks_follow_edit(struct state *state, struct document *document, const struct edit *edit,
                       const struct session *author)
{
    /* From the back, so that no release has to move the others up. */
    for (size_t i = document->locks.count; edit->kind == EDIT_DELETE && i-- > 0;)
        lock_release(state, document->locks.items[i], LOCK_ROWS_DELETED);
    if (!document->locks.count)
        return;

    change_list changes = {0};
    for (struct change change = {0}; delta_next_change(edit->delta, false, &change);)
        VECTOR_PUSH(changes, change);
    for (size_t i = document->locks.count; changes.count && i-- > 0;) {
        struct lock *lock = document->locks.items[i];
        struct range old = lock->range;
        if (old.end <= changes.items[0].position)
            continue;
        document->locks_changed = true;
        if (lock->session != author) {
            lock->range = follow_others(&changes, old);
            continue;
        }
        lock->range = follow_holder(&changes, old, &document->rope);
        if (!lock->range.end)
            lock_release(state, lock, LOCK_ROWS_DELETED);
        else if (lock->range.end - lock->range.start != old.end - old.start)
            STATE_TELL(state, lock_changed, lock, LOCK_HELD);
    }
    VECTOR_FREE(changes);
}

void conflict_add(struct lock_conflict *conflict, const struct session *holder, struct range locked,
                  const struct rope *rope, struct range wanted)
{
    if (!conflict->holder.size)
        conflict->holder = holder->user;
    if (conflict->row_count == CONFLICT_MAX_ROWS)
        return;
    size_t start = MIN(MAX(wanted.start, locked.start), locked.end - 1);
    size_t end = MAX(MIN(wanted.end, locked.end), start + 1);
    size_t last_row = rope_row_at(rope, end - 1);
    for (size_t row = rope_row_at(rope, start);
         row <= last_row && conflict->row_count < CONFLICT_MAX_ROWS; row++) {
        uint64_t id = rope_row_id(rope, row);
        if (!conflict->row_count || conflict->row_ids[conflict->row_count - 1] != id)
            conflict->row_ids[conflict->row_count++] = id;
    }
}

/* A document's locks are one record: fence, session, start and end for each. */
static bool load_one(void *context, struct record record)
{
    struct state *state = context;
    struct document *document = document_find(state, bytes_from(record.key, 1));
    struct fields fields = fields_unpack(&state->scratch, record.value);
    while (fields.left) {
        uint64_t fence = fields_uint(&fields);
        struct session *session = session_find(state, fields_uint(&fields));
        size_t start = fields_uint(&fields), end = fields_uint(&fields);
        if (fields.failed || !session)
            store_report_damage(record.key, "is malformed");
        add(state, fence, document, session, (struct range){start, end});
    }
    arena_clear(&state->scratch);
    return true;
}

void locks_load(struct state *state)
{
    struct record_key prefix;
    store_scan(state->store, record_key_named(&prefix, RECORD_LOCKS, NO_BYTES), load_one, state);
}

void locks_freeze(struct document *document, struct batch *batch)
{
    if (!document->locks_changed)
        return;
    document->locks_changed = false;
    struct record_key storage;
    struct bytes key = record_key_named(&storage, RECORD_LOCKS, document->key);
    if (!document->locks.count) {
        batch_delete(batch, key);
        return;
    }
    struct buffer *out = batch_begin_put(batch, key);
    pack_array(out, 4 * document->locks.count);
    VECTOR_EACH (lock, document->locks) {
        pack_uint(out, (*lock)->fence);
        pack_uint(out, (*lock)->session->id);
        pack_uint(out, (*lock)->range.start);
        pack_uint(out, (*lock)->range.end);
    }
    batch_end_put(batch, key);
}

void locks_free(struct state *state)
{
    struct lock *lock = state->locks, *next;
    HASH_CLEAR(hh, state->locks);
    for (; lock; lock = next) {
        next = lock->hh.next;
        free(lock);
    }
}
