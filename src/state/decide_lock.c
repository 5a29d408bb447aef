/* Decides requests about locks and modes. */
#include "state/decide.h"

#include <inttypes.h>

#include "ot/json0/path.h"
#include "state/named_locks.h"

/* The whole rows under `range`. An empty range means the row that it lies in. */
static struct range rows_under(const struct rope *rope, struct range range)
{
    size_t last = range.end - (range.end > range.start);
    return (struct range){rope_row_start(rope, rope_row_at(rope, range.start)),
                          rope_row_start(rope, rope_row_at(rope, last) + 1)};
}

static bool find_rows(struct decision *decision, struct rope *rope, struct range *rows)
{
    const struct request *request = &decision->request;
    size_t length = rope_length(rope), first, last;
    if (request->lock.target == LOCK_WHOLE) {
        *rows = (struct range){0, length + 1};
    } else if (request->lock.target == LOCK_ROW_IDS) {
        if (!decision_find_row(decision, rope, request->lock.first_row_id, &first) ||
            !decision_find_row(decision, rope, request->lock.last_row_id, &last))
            return false;
        *rows = (struct range){rope_row_start(rope, MIN(first, last)),
                               rope_row_start(rope, MAX(first, last) + 1)};
    } else if (request->range.end > length) {
        return REFUSE(decision, ERR_MESSAGE_BADLY_FORMED,
                      "the range reaches past the end of the document, at %zu", length);
    } else {
        *rows = rows_under(rope, request->range);
    }
    return true;
}

static bool find_extent(struct decision *decision, struct document *document, struct extent *extent)
{
    const struct lock_request *wanted = &decision->request.lock;
    bool moves = wanted->target == LOCK_RANGE || wanted->target == LOCK_PATH;
    if ((moves && !decision_rebase(decision, document)) || !decision_existing_document(decision))
        return false;
    const struct type *type = type_of(document->type);
    if (wanted->target != LOCK_WHOLE && type->has_rows == (wanted->target == LOCK_PATH))
        return REFUSE(decision, ERR_WRONG_TYPE, "a document of type %s is locked by %s", type->name,
                      type->has_rows ? "rows" : "path");

    struct rope *rope = document_text(decision->state, document);
    if (type->has_rows) {
        *extent = (struct extent){.is_whole = wanted->target == LOCK_WHOLE};
        return find_rows(decision, rope, &extent->range);
    }
    *extent = (struct extent){.is_whole = !wanted->path.size, .path = wanted->path};
    return json0_path_resolve(&decision->state->scratch, rope, &extent->path) ||
           REFUSE(decision, ERR_NOT_FOUND, "the document has no value at that path");
}

/* So that asking again after a lost answer is safe, and keeps the place in the queue. */
static const struct lock *find_same(struct lock *const *locks, size_t count,
                                    const struct session *session, const struct extent *extent)
{
    struct path_sketch sketch = path_sketch_make(extent->path);
    for (size_t i = 0; i < count; i++)
        if (!path_sketches_part(locks[i]->sketch, sketch) && locks[i]->session == session &&
            extents_equal(&locks[i]->extent, extent))
            return locks[i];
    return NULL;
}

static void refuse_lock(struct decision *decision, const struct document *document,
                        const struct lock *obstacle, const struct extent *extent)
{
    struct lock_conflict *conflict = &decision->result.conflict;
    const struct session *session = decision_session(decision);
    if (obstacle->deadline_ms) {
        conflict_add(conflict, obstacle->session, &obstacle->extent, &document->rope,
                     extent->range);
        decision_refuse(decision, ERR_ROW_LOCKED, "%.*s is waiting for it already",
                        BYTES_ARGS(conflict->holder));
        return;
    }
    struct lock_span near = locks_near(document, extent->range);
    VECTOR_EACH (lock, near)
        if ((*lock)->session != session && extents_overlap(&(*lock)->extent, extent))
            conflict_add(conflict, (*lock)->session, &(*lock)->extent, &document->rope,
                         extent->range);
    decision_check_conflict(decision);
}

/* Grants the lock or queues for it. */
static void add_lock(struct decision *decision, uint64_t serial, const struct extent *extent,
                     bool waits)
{
    const struct request *request = &decision->request;
    effect_lock(decision->effects, serial, request->document_key, decision->result.session_id,
                extent, waits ? decision->clock_ms + request->lock.wait_ms : 0);
}

void decide_lock(struct decision *decision)
{
    struct result *result = &decision->result;
    struct document *document = document_find(decision->state, decision->request.document_key);
    struct extent extent;
    const struct session *session = decision_session(decision);
    if (!session && decision->request.needs_session) {
        decision_refuse(decision, ERR_SESSION_EXPIRED, NO_SESSION_REFUSAL);
        return;
    }
    if (!find_extent(decision, document, &extent))
        return;

    struct lock_span near = locks_near(document, extent.range);
    const struct lock *same = find_same(near.items, near.count, session, &extent);
    const struct lock *obstacle =
        same ? NULL : lock_find_obstacle(document, session, &extent, document->waiters.count);
    if (obstacle && !decision->request.lock.wait_ms) {
        refuse_lock(decision, document, obstacle, &extent);
        return;
    }
    if (obstacle)
        same = find_same(document->waiters.items, document->waiters.count, session, &extent);
    if (obstacle && !same && document->waiters.count == WAITERS_PER_DOCUMENT_MAX) {
        decision_refuse(decision, ERR_LIMIT_EXCEEDED, "%d requests wait for this document already",
                        WAITERS_PER_DOCUMENT_MAX);
        return;
    }

    if (!decision_check_quota(decision, !same))
        return;
    uint64_t serial = decision_open_session(decision);
    if (!same)
        add_lock(decision, serial, &extent, obstacle);
    *(obstacle ? &result->number : &result->fence) = same ? same->fence : serial;
    result->version = document->version;
    result->is_path = extent_is_path(&extent);
    result->extent = extent;
    result->extent.range.end = MIN(extent.range.end, rope_length(&document->rope));
}

void decide_mode(struct decision *decision)
{
    struct document *document = decision_existing_document(decision);
    if (!document)
        return;
    decision->result.version = document->version;
    if (document->is_strict != decision->request.is_strict)
        effect_mode(decision->effects, document->key, decision->request.is_strict);
}

static struct lock *find_in_document(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct lock *lock = lock_find(decision->state, request->fence);
    if (lock && bytes_equal(lock->document->key, request->document_key))
        return lock;
    decision_refuse(decision, ERR_STALE_FENCE, "the document has no lock under fence %" PRIu64,
                    request->fence);
    return NULL;
}

bool decision_check_holder(struct decision *decision, const struct lock *lock)
{
    return lock->session == decision_session(decision) ||
           REFUSE(decision, ERR_FORBIDDEN, "only the session that holds a lock can free it");
}

void decision_release(struct decision *decision, const struct lock *lock)
{
    if (!decision_check_holder(decision, lock))
        return;
    if (lock_is_named(lock))
        decision_release_named(decision, lock);
    else
        effect_unlock(decision->effects, lock->fence);
}

void decide_unlock(struct decision *decision)
{
    struct lock *lock = decision->request.document_key.size ? find_in_document(decision)
                                                            : decision_fenced_lock(decision);
    if (lock)
        decision_release(decision, lock);
}

void decide_break_lock(struct decision *decision)
{
    const struct lock *lock = find_in_document(decision);
    if (lock && session_is_prepared(lock->session))
        decision_refuse(decision, ERR_LOCKED, PREPARED_REFUSAL);
    else if (lock)
        effect_break_lock(decision->effects, lock->fence);
}
