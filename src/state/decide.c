#include "state/decide.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "state/locks.h"

#define MESSAGE_MAX_BYTES 400

void decide(struct decision *decision)
{
    static void (*const deciders[REQUEST_INVITE])(struct decision *) = {
        [REQUEST_CREATE] = decide_edit,
        [REQUEST_OP] = decide_edit,
        [REQUEST_DELETE] = decide_edit,
        [REQUEST_PUT_TEXT] = decide_put_text,
        [REQUEST_LOCK] = decide_lock,
        [REQUEST_UNLOCK] = decide_unlock,
        [REQUEST_RESUME] = decide_session,
        [REQUEST_RENEW] = decide_session,
        [REQUEST_END] = decide_session,
        [REQUEST_SET_MODE] = decide_mode,
        [REQUEST_RESTORE] = decide_restore,
        [REQUEST_NAME_VERSION] = decide_version_name,
        [REQUEST_UNNAME_VERSION] = decide_version_name,
        [REQUEST_PURGE] = decide_purge,
    };
    enum request_kind kind = decision->request.kind;
    decision->unfinished = false;
    (kind < REQUEST_INVITE ? deciders[kind] : decide_cluster)(decision);
}

void decision_refuse(struct decision *decision, enum error_code code, const char *format, ...)
{
    char *message = arena_allocate(&decision->state->scratch, MESSAGE_MAX_BYTES);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, MESSAGE_MAX_BYTES, format, arguments);
    va_end(arguments);
    decision->result.code = code;
    decision->result.message = bytes_of(message);
}

bool decision_fail(struct decision *decision, const struct error *error)
{
    return REFUSE(decision, error->code, "%s", error->message);
}

bool decision_parse_op(struct decision *decision, enum document_type type)
{
    struct request *request = &decision->request;
    struct arena *arena = &decision->state->scratch;
    struct error error;
    value op;
    if (!request->sent_op.size)
        return true;
    if (!value_unpack_next(arena, &request->sent_op, &op))
        return REFUSE(decision, ERR_OT_OP_BADLY_FORMED, "the op is malformed");
    request->sent_op = NO_BYTES;
    return type_of(type)->parse_op(arena, &op, &request->delta, &error) ||
           decision_fail(decision, &error);
}

bool decision_check_conflict(struct decision *decision)
{
    const struct lock_conflict *conflict = &decision->result.conflict;
    if (conflict_code(conflict) == ERR_LOCK_REQUIRED)
        return REFUSE(decision, ERR_LOCK_REQUIRED, STRICT_REFUSAL);
    return !conflict_code(conflict) ||
           REFUSE(decision, ERR_ROW_LOCKED, "locked by %.*s", BYTES_ARGS(conflict->holder));
}

struct document *decision_existing_document(struct decision *decision)
{
    struct document *document = document_find(decision->state, decision->request.document_key);
    if (!document->type)
        decision_refuse(decision, ERR_DOC_DOES_NOT_EXIST, "the document does not exist");
    return document->type ? document : NULL;
}

struct session *decision_session(struct decision *decision)
{
    return session_prove(decision->state, decision->request.session_key,
                         decision->request.author.user);
}

struct lock *decision_fenced_lock(struct decision *decision)
{
    struct lock *lock = lock_find(decision->state, decision->request.fence);
    if (lock && lock->deadline_ms && decision->request.kind != REQUEST_UNLOCK)
        lock = NULL; /* a ticket */
    if (!lock)
        decision_refuse(decision, ERR_STALE_FENCE, "no lock is held under fence %" PRIu64,
                        decision->request.fence);
    return lock;
}
