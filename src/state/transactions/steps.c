#include "state/transactions/steps.h"

#include <inttypes.h>

#include "state/counters.h"
#include "state/draft.h"
#include "state/feed/feed.h"
#include "state/locks.h"
#include "state/transactions/reservations.h"

/* Past either, the leader drafts the transaction, or else first asks the others for time. */
#define HEAVY_REQUEST_BYTES (64 * KIB)
#define HEAVY_DOCUMENTS_BYTES (8 * MIB)

/* Of json0 ops that each take up to a fifth of a second. */
#define HEAVY_EDITS_MAX 2

/* What the edits so far have cost in this turn. */
struct effort {
    size_t document_bytes, handled_bytes, heavy_edits;
    uint64_t work;
};

/* A clause is decided as a request of its own. It carries its rights, even in a call of the
 * cluster's own, which would otherwise have them all. */
static struct decision decision_of(const struct decision *whole, const struct clause *clause)
{
    struct decision part = *whole;
    part.request = clause->request;
    part.request.author = (struct authorship){.user = whole->request.author.user};
    part.request.session_key = whole->request.session_key;
    part.request.credential = whole->request.credential;
    if (!part.request.credential.kind)
        part.request.credential.kind = CREDENTIAL_TOKEN;
    return part;
}

static bool check_counter(struct decision *part, struct clause *clause)
{
    bool counts = clause->kind == CLAUSE_COUNT;
    if (!decision_require(part, counts ? RIGHT_EDIT : RIGHT_VIEW, SERVICE_IDS))
        return false;
    int64_t number = clause->found = counter_get(part->state, clause->name);
    if (!counts)
        return number == clause->amount ||
               REFUSE(part, ERR_PRECONDITION_FAILED, "the counter is at %" PRId64, number);
    return decision_check_unreserved(part, RESERVED_COUNTER, clause->name) &&
           decision_check_room_for_counter(part, clause->name) &&
           decision_check_sum(part, number, clause->amount);
}

static bool check_other(struct decision *part, struct clause *clause)
{
    const struct lock *lock;
    switch (clause->kind) {
    case CLAUSE_IF_DOCUMENT:
        return decision_check_right(part, RIGHT_VIEW) && decision_check_conditions(part);
    case CLAUSE_IF_FENCE:
        return decision_fenced_lock(part);
    case CLAUSE_UNLOCK:
        return (lock = decision_fenced_lock(part)) && decision_check_holder(part, lock);
    case CLAUSE_MESSAGE:
        return decision_require(part, RIGHT_EDIT, clause->name) &&
               (!part->disks_are_full || REFUSE(part, ERR_DISK_FULL, DISK_FULL_REFUSAL));
    default:
        return check_counter(part, clause);
    }
}

/* No step sees another's effects. */
static bool check_once(struct decision *part, const struct clauses *clauses, size_t place)
{
    const struct clause *clause = &clauses->items[place];
    if (!clause_is_step(clause) || clause->kind == CLAUSE_MESSAGE)
        return true;
    for (const struct clause *earlier = clauses->items; earlier < clause; earlier++)
        if (earlier->kind == clause->kind &&
            (clause->kind == CLAUSE_EDIT
                 ? bytes_equal(earlier->request.document_key, clause->request.document_key)
             : clause->kind == CLAUSE_COUNT ? bytes_equal(earlier->name, clause->name)
                                            : earlier->request.fence == clause->request.fence))
            return REFUSE(part, ERR_MESSAGE_BADLY_FORMED,
                          "an earlier step changes the same; make the two one step");
    return true;
}

static bool may_edit_now(struct decision *whole, struct decision *part, struct effort *effort)
{
    effort->heavy_edits += part->request.is_heavy || (part->sheet && part->sheet->is_heavy);
    if (effort->document_bytes > whole->limits->content.size_bytes)
        return REFUSE(part, ERR_LIMIT_EXCEEDED,
                      "the documents before this one are together larger than max-document-size");
    if (effort->heavy_edits > HEAVY_EDITS_MAX)
        return REFUSE(part, ERR_LIMIT_EXCEEDED, "the ops take too much work for one transaction");
    bool needs_time = !whole->draft && !whole->request.is_heavy &&
                      (whole->request.text.size > HEAVY_REQUEST_BYTES ||
                       effort->handled_bytes > HEAVY_DOCUMENTS_BYTES);
    whole->request.is_heavy |= needs_time;
    part->unfinished = needs_time || effort->work > WORK_PER_TURN;
    return !part->unfinished;
}

/* What rebasing has achieved stays in the clause, for a later turn. */
static bool decide_edit_step(struct decision *whole, struct decision *part, struct clause *clause,
                             struct effort *effort)
{
    if (!may_edit_now(whole, part, effort))
        return false;
    const struct document *document = document_find(part->state, part->request.document_key);
    bool is_handled_whole = !document->text_loaded || part->request.kind == REQUEST_PUT_TEXT;
    bool loads_much = !part->sheet && !document->text_loaded &&
                      request_needs_text(part->request.kind) && document->size_bytes >= bulk_bytes;
    if (decision_check_bulk(part, loads_much))
        decision_carry_out(part);
    bool is_evicted = part->sheet && part->sheet->copy && !document->text_loaded;
    size_t size_bytes =
        is_evicted ? document->size_bytes : rope_measure(&document->rope).size_bytes;
    effort->document_bytes += size_bytes;
    effort->handled_bytes += is_handled_whole ? size_bytes : 0;
    effort->work += part->request.work_done - clause->request.work_done;
    whole->request.is_heavy |= part->request.is_heavy;
    part->request.is_heavy &= !part->may_draft; /* it may only have been large */
    clause->request = part->request;
    clause->amount = (int64_t)part->edit_count;
    return !part->result.code && !part->unfinished;
}

void steps_blame(struct decision *decision, const struct clauses *clauses, size_t place)
{
    bool is_step = clause_is_step(&clauses->items[place]);
    const char *what = is_step ? "step" : "condition";
    size_t number = 0;
    for (size_t i = 0; i < place; i++)
        number += clause_is_step(&clauses->items[i]) == is_step;
    struct buffer members = {0};
    pack_map(&members, 1);
    pack_string(&members, bytes_of(what));
    pack_uint(&members, number);
    decision->result.body = buffer_move(&members, &decision->state->scratch);
    decision_refuse(decision, decision->result.code, "%s %zu: %.*s", what, number,
                    BYTES_ARGS(decision->result.message));
}

/* `rehearsed` is NULL, or has room for an edit for each clause. */
static bool decide_clauses(struct decision *whole, struct clauses *clauses, struct edit *rehearsed)
{
    struct effort effort = {0};
    bool awaits_draft = false, may_be_refused_earlier = false;
    for (size_t i = 0; i < clauses->count; i++) {
        struct clause *clause = &clauses->items[i];
        struct decision part = decision_of(whole, clause);
        part.rehearsed = rehearsed ? &rehearsed[i] : NULL;
        part.may_draft &= !rehearsed;
        part.sheet = whole->draft ? &whole->draft->sheets.items[i] : NULL;
        if (check_once(&part, clauses, i) &&
            (clause->kind == CLAUSE_EDIT ? decide_edit_step(whole, &part, clause, &effort)
                                         : check_other(&part, clause)))
            continue;
        /* Sheets are worked out and staged together. Documents are loaded one by one, since each
         * counts towards the limit. */
        if (part.sheet && part.awaits_draft && !part.sheet->awaits_text) {
            awaits_draft = true;
            may_be_refused_earlier |= part.sheet->awaits_work;
            continue;
        }
        whole->awaits_draft = part.awaits_draft || may_be_refused_earlier;
        whole->unfinished = part.unfinished || may_be_refused_earlier;
        if (!whole->unfinished) {
            whole->result = (struct result){.code = part.result.code,
                                            .message = part.result.message,
                                            .conflict = part.result.conflict};
            steps_blame(whole, clauses, i);
        }
        return false;
    }
    whole->unfinished = whole->awaits_draft = awaits_draft;
    return !awaits_draft;
}

void steps_free_locks(struct decision *decision, const struct clauses *clauses)
{
    VECTOR_EACH (clause, *clauses)
        if (clause->kind == CLAUSE_UNLOCK && lock_find(decision->state, clause->request.fence))
            effect_unlock(decision->effects, clause->request.fence);
}

struct outcome step_finish(struct decision *decision, const struct clause *clause,
                           struct bytes user)
{
    struct outcome outcome = {.kind = clause->kind, .change = clause->amount};
    if (clause->kind == CLAUSE_EDIT) {
        outcome.name = clause->request.document_key;
        outcome.after =
            (int64_t)document_find(decision->state, outcome.name)->version + outcome.change;
    } else if (clause->kind == CLAUSE_COUNT) {
        outcome.name = clause->name;
        /* A restore may have made a reserved counter jump. */
        if (__builtin_add_overflow(clause->found, clause->amount, &outcome.after))
            outcome.after = clause->amount < 0 ? INT64_MIN : INT64_MAX;
        effect_counter(decision->effects, clause->name, outcome.after);
    } else if (clause->kind == CLAUSE_MESSAGE) {
        effect_message(decision->effects, user, clause->name, clause->topic, clause->payload);
    }
    return outcome;
}

/* The edits' effects are gathered apart, so that a refusal leaves none. */
static bool decide_apart(struct decision *decision, struct clauses *clauses, struct edit *rehearsed,
                         struct effects *edits)
{
    struct effects *effects = decision->effects;
    decision->effects = edits;
    bool holds = decide_clauses(decision, clauses, rehearsed);
    decision->effects = effects;
    return holds;
}

bool steps_run(struct decision *decision, struct clauses *clauses, struct bytes *outcomes)
{
    struct effects edits = {0};
    struct buffer packed = {0};
    bool holds = decide_apart(decision, clauses, NULL, &edits);
    if (holds) {
        steps_free_locks(decision, clauses);
        buffer_add(&decision->effects->packed, buffer_bytes(&edits.packed));
        decision->effects->count += edits.count;
        VECTOR_EACH (clause, *clauses)
            if (clause_is_step(clause))
                outcome_pack(&packed, step_finish(decision, clause, decision->request.author.user));
    }
    *outcomes = buffer_move(&packed, &decision->state->scratch);
    buffer_free(&edits.packed);
    return holds;
}

bool steps_rehearse(struct decision *decision, struct clauses *clauses)
{
    struct effects dropped = {0};
    struct edit *edits =
        arena_allocate(&decision->state->scratch, (clauses->count + 1) * sizeof *edits);
    bool holds = decide_apart(decision, clauses, edits, &dropped);
    buffer_free(&dropped.packed);
    for (size_t i = 0; holds && i < clauses->count; i++) {
        struct clause *clause = &clauses->items[i];
        if (clause->kind != CLAUSE_EDIT)
            continue;
        struct edit edit = clause->amount ? edits[i] : (struct edit){.kind = EDIT_OP};
        clause->request = (struct request){.kind = (enum request_kind)edit.kind,
                                           .type = edit.type,
                                           .document_key = clause->request.document_key,
                                           .delta = edit.delta,
                                           .is_heavy = clause->request.is_heavy};
    }
    return holds;
}
