/* Decides creates, ops, deletes and replacements of the whole text. */
#include "state/decide.h"

#include "base/planted.h"
#include "ot/rich_text.h"
#include "state/lock_filter.h"

/* Content is checked as the inserts that it is, whatever its type. */
static bool check_fit(struct decision *decision, struct document *document, struct edit *edit)
{
    const struct type *type = edit->kind == EDIT_CREATE ? &rich_text_type : type_of(edit->type);
    struct error error;
    return type->check(&decision->state->scratch, document_text(decision->state, document),
                       &edit->delta, &decision->limits->content, &error) ||
           decision_fail(decision, &error);
}

static size_t delta_size_bytes(struct delta delta)
{
    size_t size = 0;
    for (size_t i = 0; i < delta.count; i++)
        size += delta.items[i].content.size + delta.items[i].attributes.size + 8;
    return size;
}

/* Commits what the locks allow, unless the op is all or nothing. */
static bool check_op(struct decision *decision, struct document *document, struct edit *edit,
                     const struct session *session)
{
    struct arena *arena = &decision->state->scratch;
    if (!check_fit(decision, document, edit))
        return false;

    if (PLANTED(LOCKS_UNCHECKED))
        return true;
    struct amendment amendment;
    edit->delta = lock_filter(arena, document, session, edit->delta, &amendment);
    if (!amendment.conflict.holder.size)
        return true;
    /* A fixup restores deleted text, so a tiny op could otherwise log a whole document. */
    if (decision->request.fence || !edit->author.source.size ||
        delta_size_bytes(amendment.fixup) > decision->limits->message_bytes) {
        decision->result.conflict = amendment.conflict;
        decision_refuse_locked(decision);
        return false;
    }
    struct buffer packed = {0};
    amendment_pack(&packed, &amendment);
    edit->amendment = buffer_move(&packed, arena);
    /* The refused part may have been what made room for the rest. */
    return check_fit(decision, document, edit);
}

static bool check_delete(struct decision *decision, struct document *document,
                         const struct session *session)
{
    VECTOR_EACH (lock, document->locks) {
        if ((*lock)->session != session)
            conflict_add(&decision->result.conflict, (*lock)->session, (*lock)->range,
                         document_text(decision->state, document), (*lock)->range);
    }
    if (decision->result.conflict.holder.size)
        decision_refuse_locked(decision);
    return !decision->result.code;
}

static bool check_edit(struct decision *decision, struct document *document, struct edit *edit,
                       const struct session *session)
{
    if (decision->request.fence && !PLANTED(FENCE_UNCHECKED) && !decision_fenced_lock(decision))
        return false;
    if (edit->kind == EDIT_DELETE)
        return check_delete(decision, document, session);
    if (decision->disks_are_full)
        return REFUSE(decision, ERR_DISK_FULL, DISK_FULL_REFUSAL);
    if (edit->kind == EDIT_CREATE && document->type)
        return REFUSE(decision, ERR_DOC_ALREADY_CREATED, "the document exists already");
    if (edit->kind == EDIT_OP && !document->type)
        return REFUSE(decision, ERR_DOC_DOES_NOT_EXIST, "the document does not exist");
    return check_op(decision, document, edit, session);
}

/* Decides an edit that refers to the document's current version. */
static void commit_if_allowed(struct decision *decision, struct document *document,
                              enum edit_kind kind, struct delta delta)
{
    struct session *session = decision_session(decision);
    struct edit edit = {.kind = kind,
                        .type = kind == EDIT_CREATE ? decision->request.type
                                : kind == EDIT_OP   ? document->type
                                                    : TYPE_NONE,
                        .version = document->version,
                        .author = decision->request.author,
                        .delta = delta};
    if (!check_edit(decision, document, &edit, session))
        return;
    effect_edit(decision->effects, document->key, &edit, session ? session->id : 0);
    decision->result.version = edit.version;
    decision->result.amended = edit.amendment.size > 0;
}

void decide_edit(struct decision *decision)
{
    struct request *request = &decision->request;
    struct document *document = document_find(decision->state, request->document_key);
    struct bytes refusal = document_find_refusal(decision->state, document, &request->author);
    if (refusal.size) {
        result_unpack(&decision->state->scratch, refusal, &decision->result);
        return;
    }
    if (decision_rebase(decision, document) &&
        (!document->type || decision_parse_op(decision, document->type)))
        commit_if_allowed(decision, document, (enum edit_kind)request->kind, request->delta);

    if (decision->result.code && request->is_resend) {
        struct buffer reason = {0};
        result_pack(&reason, &decision->result);
        effect_refuse_resend(decision->effects, document->key, &request->author,
                             buffer_bytes(&reason));
        buffer_free(&reason);
    }
}

void decide_put_text(struct decision *decision)
{
    struct document *document = document_find(decision->state, decision->request.document_key);
    struct delta op =
        rich_text_replace(&decision->state->scratch, document_text(decision->state, document),
                          decision->request.delta, false);
    decision->request.type = TYPE_RICH_TEXT;
    decision->result.created = !document->type;
    if (op.count || !document->type)
        commit_if_allowed(decision, document, document->type ? EDIT_OP : EDIT_CREATE, op);
    decision->result.version = document->version + decision->effects->count;
}
