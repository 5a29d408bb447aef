#include "state/locks.h"

#include "base/pack.h"
#include "state/named_locks.h"

struct lock *lock_find(struct state *state, uint64_t fence)
{
    struct lock *lock;
    HASH_FIND(hh, state->locks, &fence, sizeof fence, lock);
    return lock;
}

static size_t start_of(const struct lock *lock)
{
    return lock->extent.range.start;
}

static size_t reach_of(const struct lock *lock)
{
    return lock->reach;
}

/* Both measures rise along a document's locks. */
static size_t count_up_to(const struct document *document, size_t (*measure)(const struct lock *),
                          size_t position)
{
    size_t low = 0;
    for (size_t high = document->locks.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (measure(document->locks.items[middle]) <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct lock_span locks_near(const struct document *document, struct range range)
{
    if (!range.end || !document->locks.count)
        return (struct lock_span){document->locks.items, document->locks.count};
    size_t end = count_up_to(document, start_of, range.end - 1);
    size_t first = MIN(end, count_up_to(document, reach_of, range.start));
    return (struct lock_span){document->locks.items + first, end - first};
}

/* A lock has come or gone at `place`. */
static void mend_reaches(struct document *document, size_t place)
{
    struct lock **locks = document->locks.items;
    for (size_t i = place; i < document->locks.count; i++) {
        size_t reach = MAX(i ? locks[i - 1]->reach : 0, locks[i]->extent.range.end);
        if (i > place && reach == locks[i]->reach)
            return;
        locks[i]->reach = reach;
    }
}

static void enter(struct state *state, struct lock *lock)
{
    struct document *document = lock->document;
    HASH_ADD(hh, state->locks, fence, sizeof lock->fence, lock);
    if (lock->deadline_ms) {
        VECTOR_PUSH(document->waiters, lock);
        DL_APPEND2(state->waiters, lock, waiter_prev, waiter_next);
        state->earliest_deadline_ms = MIN(state->earliest_deadline_ms, lock->deadline_ms);
        return;
    }
    size_t place = count_up_to(document, start_of, start_of(lock));
    VECTOR_PUSH(document->locks, lock);
    struct lock **slot = &document->locks.items[place];
    memmove(slot + 1, slot, (document->locks.count - 1 - place) * sizeof(struct lock *));
    *slot = lock;
    mend_reaches(document, place);
}

/* Not by its start, since it can go while only some of the others have followed an edit. From both
 * ends, since sessions release from the front, and edits from the back. */
static size_t place_of(struct lock *const *list, size_t count, const struct lock *lock)
{
    size_t front = 0, back = count - 1;
    for (; list[front] != lock && list[back] != lock; back--)
        front++;
    return list[front] == lock ? front : back;
}

static void leave(struct state *state, struct lock *lock)
{
    struct document *document = lock->document;
    if (lock->deadline_ms) {
        size_t place = place_of(document->waiters.items, document->waiters.count, lock);
        VECTOR_REMOVE(document->waiters, place, 1);
        DL_DELETE2(state->waiters, lock, waiter_prev, waiter_next);
    } else {
        size_t place = place_of(document->locks.items, document->locks.count, lock);
        VECTOR_REMOVE(document->locks, place, 1);
        mend_reaches(document, place);
    }
    TABLE_DELETE(hh, state->locks, lock);
}

struct lock *lock_make(struct state *state, const struct lock *model)
{
    ASSERT(model->session);
    struct lock *lock = allocate(sizeof *lock);
    *lock = *model;
    lock->extent.path = model->extent.path.size ? bytes_clone(model->extent.path) : NO_BYTES;
    lock->sketch = path_sketch_make(lock->extent.path);
    lock->owner = model->owner.size ? bytes_clone(model->owner) : NO_BYTES;
    DL_APPEND(lock->session->locks, lock);
    holder_count_lock(lock->session, 1);
    enter(state, lock);
    return lock;
}

static void free_lock(struct lock *lock)
{
    bytes_free(lock->extent.path);
    bytes_free(lock->owner);
    free(lock);
}

static void mark_changed(struct state *state, const struct lock *lock, bool is_there)
{
    if (lock_is_named(lock)) {
        (is_there ? named_lock_store : named_lock_erase)(state, lock);
        return;
    }
    lock->document->locks_changed = true;
    document_mark_changed(state, lock->document);
}

void locks_loosen(struct state *state, struct document *document)
{
    if (document->waiters.count && !document->is_loosened) {
        document->is_loosened = true;
        VECTOR_PUSH(state->loosened, document);
    }
}

static void forget_if_free_name(struct state *state, struct document *document)
{
    if (document_is_lock_name(document) && !document->locks.count && !document->is_loosened)
        document_free(state, document);
}

static void announce_grant(struct state *state, struct lock *lock)
{
    mark_changed(state, lock, true);
    if (!extent_is_path(&lock->extent))
        document_text(state, lock->document);
    STATE_TELL(state, lock_changed, lock, LOCK_HELD);
}

void lock_announce(struct state *state, struct lock *lock)
{
    if (lock->deadline_ms) {
        mark_changed(state, lock, true);
        return;
    }
    announce_grant(state, lock);
    /* Its session's waiters no longer stand behind those that it blocks. */
    locks_loosen(state, lock->document);
}

void lock_add(struct state *state, uint64_t fence, struct document *document,
              struct session *session, struct extent extent, uint64_t deadline_ms)
{
    lock_announce(state, lock_make(state, &(struct lock){.fence = fence,
                                                         .deadline_ms = deadline_ms,
                                                         .extent = extent,
                                                         .document = document,
                                                         .session = session}));
}

void lock_release(struct state *state, struct lock *lock, enum lock_event why)
{
    lock->ticket = lock->deadline_ms ? lock->fence : 0;
    STATE_TELL(state, lock_changed, lock, why);
    leave(state, lock);
    mark_changed(state, lock, false);
    locks_loosen(state, lock->document);
    forget_if_free_name(state, lock->document);
    DL_DELETE(lock->session->locks, lock);
    holder_count_lock(lock->session, -1);
    free_lock(lock);
}

void lock_note_moved(struct state *state, struct lock *lock, bool tell)
{
    lock->document->locks_changed = true;
    if (tell)
        locks_loosen(state, lock->document);
    if (tell && !lock->deadline_ms)
        STATE_TELL(state, lock_changed, lock, LOCK_HELD);
}

static const struct lock *find_overlap(const struct document *document, const struct extent *wanted,
                                       const struct session *session, bool of_that_session)
{
    struct lock_span near = locks_near(document, wanted->range);
    struct path_sketch sketch = path_sketch_make(wanted->path);
    VECTOR_EACH (lock, near)
        if (!path_sketches_part((*lock)->sketch, sketch) &&
            ((*lock)->session == session) == of_that_session &&
            extents_overlap(&(*lock)->extent, wanted))
            return *lock;
    return NULL;
}

const struct lock *lock_find_obstacle(const struct document *document,
                                      const struct session *session, const struct extent *wanted,
                                      size_t waiter_count)
{
    const struct lock *held = find_overlap(document, wanted, session, false);
    for (size_t i = 0; !held && i < waiter_count; i++) {
        const struct lock *waiter = document->waiters.items[i];
        if (waiter->session != session && extents_overlap(&waiter->extent, wanted) &&
            !find_overlap(document, &waiter->extent, session, true))
            return waiter;
    }
    return held;
}

static void grant(struct state *state, struct lock *lock)
{
    leave(state, lock);
    mark_changed(state, lock, false);
    lock->ticket = lock->fence;
    lock->fence = state->meta.next_serial++;
    lock->deadline_ms = 0;
    enter(state, lock);
    announce_grant(state, lock);
    lock->ticket = 0;
}

static void grant_waiters_of_document(struct state *state, struct document *document)
{
    for (size_t i = 0; i < document->waiters.count;) {
        struct lock *lock = document->waiters.items[i];
        if (lock_find_obstacle(document, lock->session, &lock->extent, i))
            i++;
        else
            grant(state, lock);
    }
}

static void grant_waiters_of_name(struct state *state, struct document *document)
{
    for (struct lock *lock; (lock = named_lock_next_in_turn(document));)
        grant(state, lock);
    forget_if_free_name(state, document);
}

/* Names all have the number 0. */
static int compare_documents(const void *left, const void *right)
{
    const struct document *a = *(struct document *const *)left,
                          *b = *(struct document *const *)right;
    return a->number == b->number ? bytes_compare(a->key, b->key) : a->number < b->number ? -1 : 1;
}

void locks_grant_waiters(struct state *state)
{
    if (!state->loosened.count)
        return;
    /* The order of a session's locks differs after a restart, and that of fences must not. */
    qsort(state->loosened.items, state->loosened.count, sizeof(struct document *),
          compare_documents);
    VECTOR_EACH (document, state->loosened) {
        (*document)->is_loosened = false;
        if (document_is_lock_name(*document))
            grant_waiters_of_name(state, *document);
        else
            grant_waiters_of_document(state, *document);
    }
    state->loosened.count = 0;
}

void locks_expire_waiters(struct state *state)
{
    struct lock *lock, *next;
    DL_FOREACH_SAFE2 (state->waiters, lock, next, waiter_next) {
        if (lock->deadline_ms <= state->meta.clock_ms)
            lock_release(state, lock, LOCK_WAIT_EXPIRED);
        else
            state->earliest_deadline_ms = MIN(state->earliest_deadline_ms, lock->deadline_ms);
    }
}

void conflict_add(struct lock_conflict *conflict, const struct session *holder,
                  const struct extent *extent, const struct rope *rope, struct range wanted)
{
    struct range locked = extent->range;
    if (!conflict->holder.size && holder) {
        conflict->holder = holder->user;
        conflict->path = extent->path;
    }
    if (extent_is_path(extent) || conflict->row_count == CONFLICT_MAX_ROWS)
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

/* A document's locks are one record: fence, session, deadline and extent for each. */
static bool load_one(void *context, struct record record)
{
    struct state *state = context;
    struct document *document = document_find(state, bytes_from(record.key, 1));
    struct fields fields = fields_unpack(&state->scratch, record.value);
    while (fields.left) {
        struct lock lock = {.fence = fields_uint(&fields), .document = document};
        lock.session = session_find(state, fields_uint(&fields));
        lock.deadline_ms = fields_uint(&fields);
        lock.extent = extent_read(&fields);
        if (fields.failed || !lock.session)
            store_report_damage(record.key, "is malformed");
        lock_make(state, &lock);
    }
    arena_clear(&state->scratch);
    return true;
}

void locks_load(struct state *state)
{
    struct record_key prefix;
    store_scan(state->store, record_key_named(&prefix, RECORD_LOCKS, NO_BYTES), load_one, state);
    named_locks_load(state);
}

static void pack_lock(struct buffer *out, const struct lock *lock)
{
    pack_uint(out, lock->fence);
    pack_uint(out, lock->session->id);
    pack_uint(out, lock->deadline_ms);
    extent_pack(out, &lock->extent);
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
    pack_array(out, (3 + EXTENT_FIELDS) * (document->locks.count + document->waiters.count));
    VECTOR_EACH (lock, document->locks)
        pack_lock(out, *lock);
    VECTOR_EACH (lock, document->waiters)
        pack_lock(out, *lock);
    batch_end_put(batch, key);
}

void locks_free(struct state *state)
{
    struct lock *lock = state->locks, *next;
    HASH_CLEAR(hh, state->locks);
    for (; lock; lock = next) {
        next = lock->hh.next;
        free_lock(lock);
    }
    VECTOR_FREE(state->loosened);
}
