/* Judges an edit by the document's locks and its mode. */
#include "state/decide.h"

#include "base/planted.h"
#include "ot/json0/path.h"
#include "state/lock_filter.h"

/* Each lock follows each component of a json0 op, on every node. */
#define MAX_PATH_STEPS 2000000

static size_t delta_size_bytes(struct delta delta)
{
    size_t size = 0;
    for (size_t i = 0; i < delta.count; i++)
        size += delta.items[i].content.size + delta.items[i].attributes.size + 8;
    return size;
}

static bool admit_to_rows(struct decision *decision, struct document *document, struct edit *edit,
                          const struct session *session)
{
    struct arena *arena = &decision->state->scratch;
    struct amendment amendment;
    edit->delta = lock_filter(arena, document, session, edit->delta, &amendment);
    if (!conflict_code(&amendment.conflict))
        return true;
    /* A fixup restores deleted text, so a tiny op could otherwise log a whole document. */
    if (decision->request.fence || !edit->author.source.size || decision->request.imported_ms ||
        delta_size_bytes(amendment.fixup) > decision->limits->message_bytes) {
        decision->result.conflict = amendment.conflict;
        return decision_check_conflict(decision);
    }
    struct buffer packed = {0};
    amendment_pack(&packed, &amendment);
    edit->amendment = buffer_move(&packed, arena);
    return true;
}

/* Notes which components lie inside the author's lock, for as long as it lasts. */
static void note_covered(struct arena *arena, struct bytes path, struct delta op, bool *covered)
{
    for (size_t i = 0; i < op.count; i++) {
        covered[i] |= json0_path_covers(path, &op.items[i]);
        if (path.size && json0_path_follow(arena, &path, &op.items[i]) == JSON0_REMOVED)
            return;
    }
}

static bool leaves_alone(struct arena *arena, struct bytes path, struct delta op)
{
    for (size_t i = 0; i < op.count; i++)
        if (!path.size || json0_path_follow(arena, &path, &op.items[i]) != JSON0_UNTOUCHED)
            return false;
    return true;
}

static bool check_path_steps(struct decision *decision, const struct document *document,
                             struct delta op)
{
    return (document->locks.count + document->waiters.count) * op.count <= MAX_PATH_STEPS ||
           REFUSE(decision, ERR_LIMIT_EXCEEDED,
                  "the op's components times the document's locks are more than %d",
                  MAX_PATH_STEPS);
}

static bool admit_to_paths(struct decision *decision, struct document *document, struct delta op,
                           const struct session *session)
{
    struct arena *arena = &decision->state->scratch;
    if (!check_path_steps(decision, document, op))
        return false;
    bool *covered = memset(arena_allocate(arena, op.count + 1), 0, op.count);
    struct path_sketch *sketches = arena_allocate(arena, op.count * sizeof *sketches);
    for (size_t i = 0; i < op.count && document->locks.count; i++)
        sketches[i] = path_sketch_of_component(&op.items[i]);
    VECTOR_EACH (each, document->locks) {
        const struct lock *lock = *each;
        if (path_sketch_count_apart(lock->sketch, sketches, op.count) == op.count)
            continue;
        if (lock->session == session && document->is_strict)
            note_covered(arena, lock->extent.path, op, covered);
        if (lock->session != session && !leaves_alone(arena, lock->extent.path, op)) {
            conflict_add(&decision->result.conflict, lock->session, &lock->extent, NULL,
                         lock->extent.range);
            return decision_check_conflict(decision);
        }
    }
    return !document->is_strict || !memchr(covered, false, op.count) ||
           REFUSE(decision, ERR_LOCK_REQUIRED, STRICT_REFUSAL);
}

bool decision_admit_replacement(struct decision *decision, struct document *document)
{
    const struct session *session = decision_session(decision);
    VECTOR_EACH (lock, document->locks)
        if ((*lock)->session != session)
            conflict_add(&decision->result.conflict, (*lock)->session, &(*lock)->extent,
                         document_text(decision->state, document), (*lock)->extent.range);
    return decision_check_conflict(decision);
}

static bool is_all_locked(struct state *state, struct document *document)
{
    size_t end = 0;
    VECTOR_EACH (lock, document->locks) {
        const struct extent *extent = &(*lock)->extent;
        if (extent->is_whole)
            return true;
        if (extent->range.start <= end)
            end = MAX(end, extent->range.end);
    }
    return end > rope_length(document_text(state, document));
}

bool decision_admit(struct decision *decision, struct document *document, struct edit *edit)
{
    if (decision->rehearsed)
        return edit->kind != EDIT_OP || type_of(edit->type)->has_rows ||
               check_path_steps(decision, document, edit->delta);
    if (edit->kind == EDIT_DELETE)
        return decision_admit_replacement(decision, document) &&
               (!document->is_strict || is_all_locked(decision->state, document) ||
                REFUSE(decision, ERR_LOCK_REQUIRED, STRICT_REFUSAL));
    if ((!document->locks.count && !document->is_strict) || PLANTED(LOCKS_UNCHECKED))
        return true;
    const struct session *session = decision_session(decision);
    return type_of(edit->type)->has_rows ? admit_to_rows(decision, document, edit, session)
                                         : admit_to_paths(decision, document, edit->delta, session);
}
