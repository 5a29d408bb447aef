/* Decides requests about locks and sessions. */
#include "state/decide.h"

#include "state/locks.h"

/* The whole rows under `range`. An empty range means the row that it lies in. */
static struct range rows_under(const struct rope *rope, struct range range)
{
    size_t last = range.end - (range.end > range.start);
    return (struct range){rope_row_start(rope, rope_row_at(rope, range.start)),
                          rope_row_start(rope, rope_row_at(rope, last) + 1)};
}

static bool check_range(struct decision *decision, struct document *document)
{
    if (!decision_rebase(decision, document))
        return false;
    if (!document->type)
        return REFUSE(decision, ERR_DOC_DOES_NOT_EXIST, "the document does not exist");
    size_t length = rope_length(document_text(decision->state, document));
    return decision->request.range.end <= length ||
           REFUSE(decision, ERR_MESSAGE_BADLY_FORMED,
                  "the range reaches past the end of the document, at %zu", length);
}

static void describe_session(struct result *result, const struct session *session)
{
    result->session_id = session->id;
    result->ttl_ms = session->ttl_ms;
}

void decide_lock(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct result *result = &decision->result;
    struct document *document = document_find(decision->state, request->document_key);
    if (!check_range(decision, document))
        return;

    struct session *session = decision_session(decision);
    struct range rows = rows_under(&document->rope, request->range);
    VECTOR_EACH (lock, document->locks) {
        struct range held = (*lock)->range;
        if (held.end <= rows.start || held.start >= rows.end)
            continue;
        if ((*lock)->session != session)
            conflict_add(&result->conflict, (*lock)->session, held, &document->rope, rows);
        else if (held.start == rows.start && held.end == rows.end)
            result->fence = (*lock)->fence; /* so that asking again after a lost answer is safe */
    }
    if (result->conflict.holder.size) {
        decision_refuse_locked(decision);
        return;
    }

    uint64_t serial = decision->state->meta.next_serial;
    result->version = document->version;
    result->range = (struct range){rows.start, MIN(rows.end, rope_length(&document->rope))};
    result->created = !session;
    if (session) {
        describe_session(result, session);
    } else {
        result->session_id = serial++;
        result->ttl_ms = request->ttl_ms;
        effect_clock(decision->effects, decision->clock_ms);
        effect_open_session(decision->effects, result->session_id, request->session_key,
                            request->author.user, request->ttl_ms);
    }
    if (!result->fence) {
        result->fence = serial;
        effect_lock(decision->effects, serial, document->key, result->session_id, rows);
    }
}

void decide_unlock(struct decision *decision)
{
    struct lock *lock = decision_fenced_lock(decision);
    if (lock && lock->session != decision_session(decision))
        decision_refuse(decision, ERR_FORBIDDEN, "only the session that holds a lock can free it");
    else if (lock)
        effect_unlock(decision->effects, lock->fence);
}

void decide_session(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct session *session = decision_session(decision);
    if (request->kind == REQUEST_END) {
        if (session)
            effect_end_session(decision->effects, session->id);
        return;
    }
    if (!session || (request->kind == REQUEST_RESUME && session->id != request->session_id)) {
        decision_refuse(decision, ERR_SESSION_EXPIRED, "there is no such session, or it has ended");
        return;
    }
    describe_session(&decision->result, session);
    if (request->kind == REQUEST_RENEW) {
        effect_clock(decision->effects, decision->clock_ms);
        effect_renew_session(decision->effects, session->id);
    }
}
