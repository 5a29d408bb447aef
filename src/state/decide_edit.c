/* Decides creates, ops, deletes and replacements of the whole content. */
#include "state/decide.h"

#include <inttypes.h>

#include "base/planted.h"
#include "base/text.h"
#include "ot/rich_text.h"
#include "state/locks.h"
#include "state/past.h"
#include "state/sheet.h"
#include "state/staging.h"
#include "state/transactions/reservations.h"

#define PACKED_NULL BYTES("\xc0")

static bool check_fit(struct decision *decision, struct document *document, struct edit *edit)
{
    bool creates = edit->kind == EDIT_CREATE;
    struct rope empty = {0}, *rope = creates ? &empty : document_text(decision->state, document);
    if (!decision_check_bulk(decision, delta_is_bulk(edit->delta, rope)))
        return false;
    const struct type *type = edit_algebra(edit);
    struct content_limits limits = decision->limits->content;
    limits.is_hurried = edit->kind == EDIT_OP && !type->has_rows && !decision->request.is_heavy;
    struct error error;
    if (type->check(&decision->state->scratch, rope, &edit->delta, &limits, &error))
        return true;
    /* The leader tries again, with a draft or having asked the others for time. */
    decision->request.is_heavy = decision->unfinished =
        limits.is_hurried && error.code == ERR_LIMIT_EXCEEDED;
    return !decision->unfinished && decision_fail(decision, &error);
}

bool decision_check_content(struct decision *decision, struct document *document, struct edit *edit)
{
    /* The part that locks refuse may have been what made room for the rest. */
    return check_fit(decision, document, edit) && decision_admit(decision, document, edit) &&
           (!edit->amendment.size || check_fit(decision, document, edit));
}

static bool check_edit(struct decision *decision, struct document *document, struct edit *edit)
{
    if (decision->request.fence && !PLANTED(FENCE_UNCHECKED) && !decision_fenced_lock(decision))
        return false;
    /* As in ShareDB, a client may delete what does not exist. */
    if (edit->kind == EDIT_DELETE)
        return (edit->author.source.size || edit->is_imported ||
                decision_existing_document(decision)) &&
               decision_admit(decision, document, edit);
    if (decision->disks_are_full)
        return REFUSE(decision, ERR_DISK_FULL, DISK_FULL_REFUSAL);
    if (edit->kind == EDIT_CREATE && document->type)
        return REFUSE(decision, ERR_DOC_ALREADY_CREATED, "the document exists already");
    if (edit->kind == EDIT_CREATE &&
        !decision_check_unreserved(decision, RESERVED_DOCUMENT, document->key))
        return false;
    if (edit->kind == EDIT_OP && !decision_existing_document(decision))
        return false;
    return decision->is_drafted ? decision_take_sheet(decision, edit)
                                : decision_check_content(decision, document, edit);
}

struct edit decision_new_edit(const struct decision *decision, const struct document *document,
                              enum edit_kind kind, struct delta delta)
{
    const struct request *request = &decision->request;
    enum document_type type = kind == EDIT_CREATE ? request->type : document->type;
    return (struct edit){.kind = kind,
                         .type = kind == EDIT_DELETE ? TYPE_NONE : type,
                         .version = document->version,
                         .time_ms = request->imported_ms,
                         .is_imported = request->imported_ms,
                         .author = request->author,
                         .delta = delta};
}

static bool is_staged(const struct decision *decision)
{
    return decision->is_drafted && decision->sheet->is_staged;
}

uint64_t decision_first_row_id(const struct decision *decision, const struct document *document)
{
    return is_staged(decision) ? document->staging->first_row_id
                               : decision->state->meta.next_row_id;
}

static void commit(struct decision *decision, const struct edit *edit)
{
    struct session *session = decision_session(decision);
    if (decision->rehearsed)
        *decision->rehearsed = *edit;
    else
        (is_staged(decision) ? effect_staged_edit : effect_edit)(
            decision->effects, decision->request.document_key, edit, session ? session->id : 0);
    decision->result.version = edit->version;
    decision->result.amended = edit->amendment.size > 0;
    decision->edit_count++;
}

/* Decides an edit that refers to the document's current version. */
static void commit_if_allowed(struct decision *decision, struct document *document,
                              enum edit_kind kind, struct delta delta)
{
    struct edit edit = decision_new_edit(decision, document, kind, delta);
    if (!check_edit(decision, document, &edit))
        return;
    if (kind == EDIT_CREATE && decision->request.kind != REQUEST_RESTORE &&
        decision->request.kind != REQUEST_UNDELETE)
        decision_begin_anew(decision, document);
    if (kind == EDIT_CREATE && !edit.author.source.size)
        decision->result.name = document_key_id(document->key);
    commit(decision, &edit);
}

/* The op stays as it was sent: by a later turn, the document may be another, of another type. */
static bool shape_sent(struct decision *decision, struct document *document, struct delta *out)
{
    struct request *request = &decision->request;
    struct bytes sent_op = request->sent_op;
    struct delta delta = request->delta;
    bool is_parsed = !document->type || decision_parse_op(decision, document->type);
    *out = request->delta;
    request->sent_op = sent_op;
    request->delta = delta;
    return is_parsed;
}

static bool shape_late(struct decision *decision, struct document *document, struct delta *out)
{
    return decision_rebase(decision, document) && shape_sent(decision, document, out);
}

static void commit_request(struct decision *decision, struct document *document, edit_shaper *shape)
{
    enum edit_kind kind = (enum edit_kind)decision->request.kind;
    struct delta delta = decision->request.delta;
    bool has_content = kind == (document->type ? EDIT_OP : EDIT_CREATE);
    if (!has_content || decision_shape(decision, document, shape, &delta))
        commit_if_allowed(decision, document, kind, delta);
}

static void decide_import(struct decision *decision, struct document *document)
{
    const struct request *request = &decision->request;
    if (request->imported_after_ms != document->changed_ms) {
        decision_refuse(decision, ERR_VERSION_MISMATCH,
                        "the document's last edit is not the one that this follows");
        return;
    }
    if (request->version == document->version) {
        commit_request(decision, document, shape_sent);
        return;
    }
    if (document->version || request->kind == REQUEST_OP || request->version >= MAX_SAFE_INTEGER) {
        decision_refuse(decision, ERR_VERSION_MISMATCH,
                        "the document is at version %" PRIu64 ", not %" PRIu64, document->version,
                        request->version);
        return;
    }
    struct edit edit =
        decision_new_edit(decision, document, (enum edit_kind)request->kind, request->delta);
    edit.version = request->version;
    if (!check_edit(decision, document, &edit))
        return;
    effect_skip_to_version(decision->effects, document->key, edit.version);
    commit(decision, &edit);
    effect_forget_history(decision->effects, document->key);
}

void decide_edit(struct decision *decision)
{
    struct request *request = &decision->request;
    struct document *document = document_find(decision->state, request->document_key);
    if (request->imported_ms) {
        decide_import(decision, document);
        return;
    }
    struct bytes refusal = document_find_refusal(decision->state, document, &request->author);
    if (refusal.size) {
        result_unpack(&decision->state->scratch, refusal, &decision->result);
        return;
    }
    if (decision_leaves_rebase_to_sheet(decision, document))
        commit_request(decision, document, shape_late);
    else if (decision_rebase(decision, document))
        commit_request(decision, document, shape_sent);

    if (decision->result.code && request->is_resend) {
        struct buffer reason = {0};
        result_pack(&reason, &decision->result);
        effect_refuse_resend(decision->effects, document->key, &request->author,
                             buffer_bytes(&reason));
        buffer_free(&reason);
    }
}

void decision_commit_change(struct decision *decision, struct document *document,
                            struct delta delta)
{
    decision->result.created |= !document->type;
    if (delta.count || !document->type)
        commit_if_allowed(decision, document, document->type ? EDIT_OP : EDIT_CREATE, delta);
    decision->result.version = document->version + decision->edit_count;
}

bool decision_parse_text(struct decision *decision, const struct type *type, struct bytes text,
                         struct delta *out)
{
    struct arena *arena = &decision->state->scratch;
    struct error error;
    value string = value_of_string(text);
    if (!type->has_rows)
        return REFUSE(decision, ERR_WRONG_TYPE, NO_ROWS_REFUSAL);
    if (type != &rich_text_type)
        return type->parse_content(arena, &string, out, &error) || decision_fail(decision, &error);
    struct delta_builder content = {.arena = arena};
    delta_push(&content,
               (struct component){INSERT_TEXT, (uint32_t)text_count(text).units, text, NO_BYTES});
    *out = delta_finish(&content);
    return true;
}

static bool parse_data(struct decision *decision, const struct type *type, struct delta *out)
{
    struct arena *arena = &decision->state->scratch;
    struct bytes packed = decision->request.sent_op;
    struct error error;
    value data;
    bool is_given = value_unpack_next(arena, &packed, &data);
    return type->parse_content(arena, is_given ? &data : NULL, out, &error) ||
           decision_fail(decision, &error);
}

/* Null is content only in JSON. Elsewhere it would empty the document, by a script's mistake. */
static bool has_data(const struct request *request, const struct type *type)
{
    return request->sent_op.size && !(type->has_rows && bytes_equal(request->sent_op, PACKED_NULL));
}

/* An op that turns the document into `content`, and keeps others' locked rows if it can. */
static struct delta diff_for_put(struct decision *decision, struct document *document,
                                 struct delta content)
{
    struct arena *arena = &decision->state->scratch;
    const struct rope *rope = document_text(decision->state, document);
    const struct type *type = type_of(document->type);
    if (!type->has_rows)
        return type->diff(arena, rope, content);
    const struct session *session = decision_session(decision);
    struct range *locked = arena_allocate(arena, document->locks.count * sizeof *locked);
    size_t count = 0;
    VECTOR_EACH (lock, document->locks)
        if ((*lock)->session != session)
            locked[count++] = (*lock)->extent.range;
    return rich_text_replace_around(arena, rope, content,
                                    decision->request.kind != REQUEST_PUT_TEXT, locked, count);
}

static bool check_diff_size(struct decision *decision, const struct document *document)
{
    return decision_check_bulk(decision, document->type && document->size_bytes >= bulk_bytes);
}

static bool shape_put(struct decision *decision, struct document *document, struct delta *out)
{
    const struct request *request = &decision->request;
    const struct type *type = type_of(request->type);
    if (!check_diff_size(decision, document) ||
        !(request->kind == REQUEST_PUT_TEXT
              ? decision_parse_text(decision, type, request->text, out)
              : parse_data(decision, type, out)))
        return false;
    if (document->type)
        *out = diff_for_put(decision, document, *out);
    return true;
}

void decide_put(struct decision *decision)
{
    struct request *request = &decision->request;
    struct document *document = document_find(decision->state, request->document_key);
    if (document->type && request->type && document->type != request->type) {
        decision_refuse(decision, ERR_WRONG_TYPE, "the document is of type %s",
                        type_of(document->type)->name);
        return;
    }
    if (!request->type)
        request->type = document->type ? document->type : TYPE_RICH_TEXT;
    const struct type *type = type_of(request->type);
    bool is_text = request->kind == REQUEST_PUT_TEXT;
    if (document->type && !is_text && !has_data(request, type)) {
        decision_refuse(decision, ERR_DOC_ALREADY_CREATED,
                        "the document exists already; to replace its content, give data or text");
        return;
    }
    struct delta delta;
    if (!decision_shape(decision, document, shape_put, &delta))
        return;
    decision_commit_change(decision, document, delta);
    if (document->type && !decision->result.code && !decision->unfinished)
        decision_describe(decision, document);
}

/* No op changes a document's type. */
static void restore_with_other_type(struct decision *decision, struct document *document)
{
    struct edit delete = decision_new_edit(decision, document, EDIT_DELETE, (struct delta){0});
    struct edit create =
        decision_new_edit(decision, document, EDIT_CREATE, decision->request.delta);
    create.version++;
    if (!check_edit(decision, document, &delete) || !check_fit(decision, document, &create))
        return;
    commit(decision, &delete);
    commit(decision, &create);
    decision->result.version++;
}

static bool shape_restore(struct decision *decision, struct document *document, struct delta *out)
{
    struct state *state = decision->state;
    *out = decision->request.delta;
    if (!check_diff_size(decision, document))
        return false;
    if (document->type)
        *out = type_of(document->type)->diff(&state->scratch, document_text(state, document), *out);
    return true;
}

void decide_restore(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct state *state = decision->state;
    struct document *document = document_find(state, request->document_key);
    struct error error;
    struct delta delta;
    /* A purge may have come since the content was read. */
    if (!past_keeps(state, document, request->version, &error))
        decision_fail(decision, &error);
    else if (request->kind == REQUEST_UNDELETE && request->version != document->trashed_version)
        decision_refuse(decision, ERR_NOT_FOUND, NOT_IN_TRASH_REFUSAL);
    else if (document->type && document->type != request->type)
        restore_with_other_type(decision, document);
    else if ((!document->type || decision_admit_replacement(decision, document)) &&
             decision_shape(decision, document, shape_restore, &delta))
        decision_commit_change(decision, document, delta);
}

void decide_purge(struct decision *decision)
{
    struct document *document = decision_known_document(decision);
    if (!document)
        return;
    VECTOR_EACH (lock, document->locks) {
        if (session_is_prepared((*lock)->session)) {
            decision_refuse(decision, ERR_LOCKED, PREPARED_REFUSAL);
            return;
        }
    }
    struct edit delete = decision_new_edit(decision, document, EDIT_DELETE, (struct delta){0});
    if (document->type)
        commit(decision, &delete);
    decision->result.version = document->version + decision->edit_count;
    effect_forget_history(decision->effects, document->key);
    effect_describe(decision->effects, document->key, &(struct description){0});
    decision_end_sharing(decision, document);
}
