#include "state/decide.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/planted.h"
#include "state/locks.h"
#include "state/receipts.h"

#define MESSAGE_MAX_BYTES 400

static void decide_recall(struct decision *decision)
{
    decision_refuse(decision, error_from_name(decision->request.name), "%.*s",
                    BYTES_ARGS(decision->request.text));
}

enum trait {
    CHECKS_FENCE = 1, /* by itself, or means something else by it */
    ADDS_CONTENT = 2,
    MAY_CREATE = 4,
    NEEDS_TEXT = 8,
    MAY_BE_DRAFTED = 16,
    EDITS_TEXT = NEEDS_TEXT | MAY_BE_DRAFTED
};

static const struct {
    void (*decide)(struct decision *decision);
    enum right needed; /* on the request's document */
    unsigned traits;
} kinds[REQUEST_KINDS] = {
    [REQUEST_CREATE] = {decide_edit, RIGHT_MANAGE, CHECKS_FENCE | ADDS_CONTENT | MAY_BE_DRAFTED},
    [REQUEST_OP] = {decide_edit, RIGHT_EDIT, CHECKS_FENCE | ADDS_CONTENT | EDITS_TEXT},
    [REQUEST_DELETE] = {decide_edit, RIGHT_MANAGE, CHECKS_FENCE},
    [REQUEST_PUT_TEXT] = {decide_put, RIGHT_EDIT, ADDS_CONTENT | MAY_CREATE | EDITS_TEXT},
    [REQUEST_PUT_DATA] = {decide_put, RIGHT_EDIT, ADDS_CONTENT | MAY_CREATE | EDITS_TEXT},
    [REQUEST_INSERT_BEFORE] = {decide_rows, RIGHT_EDIT, ADDS_CONTENT | EDITS_TEXT},
    [REQUEST_INSERT_AFTER] = {decide_rows, RIGHT_EDIT, ADDS_CONTENT | EDITS_TEXT},
    [REQUEST_REPLACE_ROW] = {decide_rows, RIGHT_EDIT, ADDS_CONTENT | EDITS_TEXT},
    [REQUEST_DELETE_ROW] = {decide_rows, RIGHT_EDIT, EDITS_TEXT},
    [REQUEST_DESCRIBE] = {decide_description, RIGHT_EDIT, 0},
    [REQUEST_SET_MODE] = {decide_mode, RIGHT_EDIT, 0},
    [REQUEST_RESTORE] = {decide_restore, RIGHT_EDIT, ADDS_CONTENT | MAY_CREATE | EDITS_TEXT},
    [REQUEST_UNDELETE] = {decide_restore, RIGHT_MANAGE, ADDS_CONTENT | EDITS_TEXT},
    [REQUEST_NAME_VERSION] = {decide_version_name, RIGHT_EDIT, 0},
    [REQUEST_UNNAME_VERSION] = {decide_version_name, RIGHT_EDIT, 0},
    [REQUEST_PURGE] = {decide_purge, RIGHT_OWN, 0},
    [REQUEST_SET_MEMBER] = {decide_member, RIGHT_OWN, 0},
    [REQUEST_ADD_LINK] = {decide_add_link, RIGHT_OWN, 0},
    [REQUEST_REMOVE_LINK] = {decide_remove_link, RIGHT_OWN, 0},
    [REQUEST_LOCK] = {decide_lock, RIGHT_EDIT, NEEDS_TEXT},
    [REQUEST_UNLOCK] = {decide_unlock, RIGHT_NONE, CHECKS_FENCE},
    [REQUEST_BREAK_LOCK] = {decide_break_lock, RIGHT_OWN, CHECKS_FENCE},
    [REQUEST_OPEN_SESSION] = {decide_session, RIGHT_NONE, 0},
    [REQUEST_RESUME] = {decide_session, RIGHT_NONE, 0},
    [REQUEST_RENEW] = {decide_session, RIGHT_NONE, 0},
    [REQUEST_END] = {decide_session, RIGHT_NONE, 0},
    [REQUEST_EVICT_SESSION] = {decide_session, RIGHT_NONE, 0},
    [REQUEST_REVOKE_TOKEN] = {decide_revoke_token, RIGHT_NONE, 0},
    [REQUEST_REVOKE_USER] = {decide_revoke_user, RIGHT_NONE, 0},
    [REQUEST_RECALL] = {decide_recall, RIGHT_NONE, CHECKS_FENCE},
    [REQUEST_LOCK_NAME] = {decide_lock_name, RIGHT_NONE, 0},
    [REQUEST_UNLOCK_NAME] = {decide_unlock_name, RIGHT_NONE, CHECKS_FENCE},
    [REQUEST_COUNT] = {decide_count, RIGHT_NONE, 0},
    [REQUEST_LEASE_IDS] = {decide_id_lease, RIGHT_NONE, 0},
    [REQUEST_REDIS] = {decide_redis, RIGHT_NONE, 0},
    [REQUEST_ZNODES] = {decide_znodes, RIGHT_NONE, 0},
    [REQUEST_TRANSACTION] = {decide_transaction, RIGHT_NONE, MAY_BE_DRAFTED},
    [REQUEST_CONSUMER] = {decide_consumer, RIGHT_NONE, 0},
    [REQUEST_WEBHOOK] = {decide_webhook, RIGHT_NONE, 0},
    [REQUEST_DESTINATION] = {decide_destination, RIGHT_NONE, 0},
    [REQUEST_COORDINATE] = {decide_coordination, RIGHT_NONE, 0},
};

bool request_adds_content(enum request_kind kind)
{
    return kinds[kind].traits & ADDS_CONTENT;
}

bool request_may_be_drafted(enum request_kind kind)
{
    return kinds[kind].traits & MAY_BE_DRAFTED;
}

bool request_needs_text(enum request_kind kind)
{
    return kinds[kind].traits & NEEDS_TEXT;
}

static bool check_credential(struct decision *decision)
{
    const struct request *request = &decision->request;
    const struct state *state = decision->state;
    struct error error;
    return (credential_is_current(&request->credential, &state->charter, decision->wall_clock_ms,
                                  &error) &&
            (request->checked_index >= state->rights_index ||
             credential_is_unrevoked(&request->credential, request->author.user, state, &error))) ||
           decision_fail(decision, &error);
}

static enum right right_needed(struct decision *decision)
{
    const struct request *request = &decision->request;
    if (request->described & DESCRIBES_OWNER)
        return RIGHT_OWN;
    bool may_create = kinds[request->kind].traits & MAY_CREATE;
    if (request->described & DESCRIBES_FOLDER ||
        (may_create && !document_find(decision->state, request->document_key)->type))
        return RIGHT_MANAGE;
    return kinds[request->kind].needed;
}

bool decision_check_right(struct decision *decision, enum right needed)
{
    const struct request *request = &decision->request;
    struct claimant claimant = {request->author.user, &request->credential, request->granted};
    struct error error;
    return right_check(decision->state, request->document_key, claimant, needed, &error) ||
           decision_fail(decision, &error);
}

bool decision_check_conditions(struct decision *decision)
{
    const struct request *request = &decision->request;
    if (request->fence && !(kinds[request->kind].traits & CHECKS_FENCE) &&
        !PLANTED(FENCE_UNCHECKED) && !decision_fenced_lock(decision))
        return false;
    if (!request->condition || request->kind == REQUEST_RECALL)
        return true;
    const struct document *document = document_find(decision->state, request->document_key);
    if (request->condition == IF_ABSENT)
        return !document->type ||
               REFUSE(decision, ERR_PRECONDITION_FAILED, "the document exists already");
    if (request->condition == IF_PRESENT)
        return document->type || REFUSE(decision, ERR_PRECONDITION_FAILED, NO_DOCUMENT_REFUSAL);
    return document->version == request->expected_version ||
           REFUSE(decision, ERR_PRECONDITION_FAILED, UNEXPECTED_VERSION_REFUSAL, document->version);
}

bool decision_require(struct decision *decision, enum right needed, struct bytes service)
{
    struct error error;
    return service_check(decision->request.granted, needed, service, &error) ||
           decision_fail(decision, &error);
}

static bool check_cluster_version(struct decision *decision)
{
    return !request_is_for_service(decision->request.kind) ||
           decision->state->charter.cluster_version >= SERVICES_VERSION ||
           REFUSE(decision, ERR_NOT_SUPPORTED, NOT_UPGRADED_REFUSAL);
}

void decision_carry_out(struct decision *decision)
{
    if (decision_check_right(decision, right_needed(decision)) &&
        decision_check_conditions(decision))
        kinds[decision->request.kind].decide(decision);
}

void decide(struct decision *decision)
{
    const struct request *request = &decision->request;
    decision->unfinished = false;
    if (!check_cluster_version(decision) || !check_credential(decision) ||
        (request->receipt.size && receipt_replay(decision)))
        return;
    if (request_is_about_cluster(request->kind))
        decide_cluster(decision);
    else
        decision_carry_out(decision);
    /* A 429 asks for the same request again later. */
    if (request->receipt.size && !decision->unfinished &&
        decision->result.code != ERR_QUOTA_EXCEEDED)
        receipt_issue(decision);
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
        decision_refuse(decision, ERR_DOC_DOES_NOT_EXIST, NO_DOCUMENT_REFUSAL);
    return document->type ? document : NULL;
}

struct document *decision_known_document(struct decision *decision)
{
    struct document *document = document_find(decision->state, decision->request.document_key);
    return document->version ? document : decision_existing_document(decision);
}

struct session *decision_session(struct decision *decision)
{
    if (decision->copied_session)
        return decision->copied_session;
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
