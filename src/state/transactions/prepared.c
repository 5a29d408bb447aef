/* A prepared transaction holds its locks in a session of its own, which has no deadline. */
#include "state/transactions/steps.h"

#include "base/planted.h"
#include "state/counters.h"
#include "state/locks.h"
#include "state/transactions/footprint.h"
#include "state/transactions/reservations.h"

/* A commit of more is heavy. */
#define HEAVY_BODY_BYTES (64 * KIB)

/* In all its json0 ops. At the commit, which cannot be refused, every lock follows each of them. */
#define PATH_COMPONENTS_MAX 2000

static bool changes_content(const struct clause *clause)
{
    return clause->kind == CLAUSE_EDIT && clause->amount && clause->request.kind != REQUEST_CREATE;
}

static struct edit edit_of(const struct clause *clause)
{
    return (struct edit){.kind = (enum edit_kind)clause->request.kind,
                         .type = clause->request.type,
                         .delta = clause->request.delta};
}

static void reserve(struct decision *decision, const struct clauses *clauses, bool holds)
{
    VECTOR_EACH (clause, *clauses) {
        if (clause->kind == CLAUSE_COUNT)
            effect_reserve(decision->effects, RESERVED_COUNTER, clause->name, holds);
        if (clause->kind == CLAUSE_EDIT && clause->request.kind == REQUEST_CREATE)
            effect_reserve(decision->effects, RESERVED_DOCUMENT, clause->request.document_key,
                           holds);
    }
}

static bool frees(const struct clauses *clauses, const struct lock *lock)
{
    VECTOR_EACH (clause, *clauses)
        if (clause->kind == CLAUSE_UNLOCK && clause->request.fence == lock->fence)
            return true;
    return false;
}

static bool overlaps(struct footprint footprint, const struct lock *lock)
{
    VECTOR_EACH (extent, footprint)
        if (extents_overlap(extent, &lock->extent))
            return true;
    return false;
}

/* A lock in the way that the transaction would free anyway is taken over. */
static bool make_way(struct decision *decision, const struct clauses *clauses,
                     const struct document *document, struct footprint footprint,
                     struct effects *locking)
{
    VECTOR_EACH (each, document->locks) {
        const struct lock *lock = *each;
        if (!overlaps(footprint, lock))
            continue;
        if (frees(clauses, lock)) {
            effect_unlock(locking, lock->fence);
            continue;
        }
        conflict_add(&decision->result.conflict, lock->session, &lock->extent, &document->rope,
                     lock->extent.range);
        return lock->session == decision_session(decision)
                   ? REFUSE(decision, ERR_ROW_LOCKED,
                            "your own lock is in the way; add a step that unlocks it")
                   : decision_check_conflict(decision);
    }
    return true;
}

/* Leaves in the clause each lock's fence and first extent. */
static bool lock_edit(struct decision *decision, const struct clauses *clauses,
                      struct clause *clause, struct effects *locking, uint64_t *serial)
{
    struct state *state = decision->state;
    struct document *document = document_find(state, clause->request.document_key);
    struct edit edit = edit_of(clause);
    struct footprint footprint = footprint_of(&state->scratch, type_of(document->type),
                                              document_text(state, document), &edit);
    if (!make_way(decision, clauses, document, footprint, locking))
        return false;
    struct buffer locks = {0};
    pack_array(&locks, footprint.count * (1 + EXTENT_FIELDS));
    VECTOR_EACH (extent, footprint) {
        effect_lock(locking, ++*serial, document->key, state->meta.next_serial, extent, 0);
        pack_uint(&locks, *serial);
        extent_pack(&locks, extent);
    }
    clause->payload = buffer_move(&locks, &state->scratch);
    return true;
}

static bool check_components(struct decision *decision, const struct clause *clause, size_t *count)
{
    if (clause->request.kind == REQUEST_OP && !type_of(clause->request.type)->has_rows)
        *count += clause->request.delta.count;
    return *count <= PATH_COMPONENTS_MAX ||
           REFUSE(decision, ERR_LIMIT_EXCEEDED,
                  "the json0 ops of a prepared transaction can have %d components in all",
                  PATH_COMPONENTS_MAX);
}

static bool lock_edits(struct decision *decision, struct clauses *clauses, struct effects *locking)
{
    uint64_t serial = decision->state->meta.next_serial;
    char key[SESSION_KEY_BYTES] = "prepared"; /* which no secret hashes to */
    bytes_put_number(key + 8, 8, serial);
    effect_open_session(locking, serial, (struct bytes){key, sizeof key},
                        decision->request.author.user, 0);
    for (size_t i = 0, components = 0; i < clauses->count; i++) {
        struct clause *clause = &clauses->items[i];
        if (changes_content(clause) && !(check_components(decision, clause, &components) &&
                                         lock_edit(decision, clauses, clause, locking, &serial))) {
            steps_blame(decision, clauses, i);
            return false;
        }
    }
    return true;
}

static bool check_quota(struct decision *decision)
{
    struct decision without_session = *decision;
    without_session.request.session_key = NO_BYTES;
    bool holds = decision_check_quota(&without_session, true);
    decision->result = without_session.result;
    return holds;
}

bool steps_prepare(struct decision *decision, struct clauses *clauses,
                   struct transaction *transaction)
{
    struct effects locking = {0};
    bool holds = check_quota(decision) && steps_rehearse(decision, clauses) &&
                 lock_edits(decision, clauses, &locking);
    if (holds) {
        struct buffer packed = {0};
        buffer_add(&decision->effects->packed, buffer_bytes(&locking.packed));
        decision->effects->count += locking.count;
        reserve(decision, clauses, true);
        clauses_pack(&packed, clauses);
        transaction->body = buffer_move(&packed, &decision->state->scratch);
        transaction->session_id = decision->state->meta.next_serial;
    }
    buffer_free(&locking.packed);
    return holds;
}

/* Moves the clause's op to where its locks are now. */
static bool carry(struct state *state, struct clause *clause)
{
    struct arena *arena = &state->scratch;
    struct fields fields = fields_unpack(arena, clause->payload);
    size_t count = fields.left / (1 + EXTENT_FIELDS);
    struct extent *extents = arena_allocate(arena, (2 * count + 1) * sizeof *extents);
    struct footprint before = {extents, count}, after = {extents + count, count};
    for (size_t i = 0; i < count; i++) {
        const struct lock *lock = lock_find(state, fields_uint(&fields));
        if (!lock)
            return false;
        before.items[i] = extent_read(&fields);
        after.items[i] = lock->extent;
    }
    clause->request.delta = footprint_carry(arena, clause->request.delta, before, after);
    return true;
}

/* An op that does not fit would stop every node. Limits were checked when it was prepared. */
static bool fits(struct decision *decision, struct clause *clause)
{
    struct state *state = decision->state;
    struct request *request = &clause->request;
    struct document *document = document_find(state, request->document_key);
    struct error error;
    if (request->kind != REQUEST_OP)
        return request->kind == REQUEST_DELETE || !document->type;
    /* An op that changes nothing holds nothing, so its document may be gone. */
    if (document->type != request->type && !fields_unpack(&state->scratch, clause->payload).left) {
        clause->amount = 0;
        return true;
    }
    return document->type == request->type && carry(state, clause) &&
           (type_of(document->type)
                ->check(&state->scratch, document_text(state, document), &request->delta,
                        &decision->limits->content, &error) ||
            error.code == ERR_LIMIT_EXCEEDED);
}

static void commit_edit(struct decision *decision, const struct transaction *transaction,
                        const struct clause *clause)
{
    const struct document *document = document_find(decision->state, clause->request.document_key);
    struct edit edit = edit_of(clause);
    edit.version = document->version;
    edit.author.user = transaction->user;
    if (edit.kind == EDIT_CREATE)
        decision_begin_anew(decision, document);
    effect_edit(decision->effects, document->key, &edit, transaction->session_id);
}

static void let_go(struct decision *decision, const struct transaction *transaction,
                   const struct clauses *clauses)
{
    reserve(decision, clauses, false);
    if (session_find(decision->state, transaction->session_id))
        effect_end_session(decision->effects, transaction->session_id);
}

static struct clauses clauses_of(struct decision *decision, const struct transaction *transaction)
{
    struct clauses clauses;
    if (!clauses_unpack(&decision->state->scratch, transaction->body, &clauses))
        store_report_damage(transaction->id, "is a malformed transaction");
    return clauses;
}

/* If so, the leader first asks the others for time. */
static bool needs_time(struct decision *decision, const struct transaction *transaction,
                       const struct clauses *clauses)
{
    bool is_heavy = transaction->body.size > HEAVY_BODY_BYTES;
    VECTOR_EACH (clause, *clauses)
        is_heavy |= clause->request.is_heavy;
    decision->unfinished = is_heavy && (!decision->request.is_heavy || decision->draft);
    decision->may_draft = false;
    decision->request.is_heavy |= is_heavy;
    return decision->unfinished;
}

bool steps_commit(struct decision *decision, const struct transaction *transaction,
                  struct bytes *outcomes)
{
    struct clauses clauses = clauses_of(decision, transaction);
    if (needs_time(decision, transaction, &clauses))
        return false;
    VECTOR_EACH (clause, clauses)
        if (clause->kind == CLAUSE_EDIT && clause->amount && !fits(decision, clause))
            return REFUSE(decision, ERR_INTERNAL, "a prepared edit no longer fits its document");
    struct buffer packed = {0};
    steps_free_locks(decision, &clauses);
    VECTOR_EACH (clause, clauses) {
        if (clause->kind == CLAUSE_EDIT && clause->amount &&
            !(PLANTED(HALF_COMMITTED) && packed.size))
            commit_edit(decision, transaction, clause);
        if (clause->kind == CLAUSE_COUNT)
            clause->found = counter_get(decision->state, clause->name);
        if (clause_is_step(clause))
            outcome_pack(&packed, step_finish(decision, clause, transaction->user));
    }
    let_go(decision, transaction, &clauses);
    *outcomes = buffer_move(&packed, &decision->state->scratch);
    return true;
}

void steps_abort(struct decision *decision, const struct transaction *transaction)
{
    struct clauses clauses = clauses_of(decision, transaction);
    let_go(decision, transaction, &clauses);
}
