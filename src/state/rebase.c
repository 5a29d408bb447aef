/* Walks a request over the edits that it has not seen, which is also where a resend finds itself.
 * Work is counted as a type's transform counts it: 64 stands for some 25 ns. */
#include "state/decide.h"

#include <inttypes.h>

#include "base/planted.h"
#include "ot/json0/path.h"
#include "ot/rich_text.h"
#include "state/past.h"

#define WORK_PER_VERSION 256
#define WORK_PER_TRANSFORM (256 * MIB)
#define WORK_PER_REQUEST (4096 * MIB)

static bool is_resend_of(struct decision *decision, const struct edit *edit)
{
    /* A client may bring an op that the system it came from committed, but never acknowledged. */
    struct authorship author = decision->request.author;
    if (edit->is_imported)
        author.user = edit->author.user;
    if (!authorship_equal(&author, &edit->author) || PLANTED(NO_RESEND_DETECTION))
        return false;
    decision->result.version = edit->version;
    decision->result.amended = edit->amendment.size > 0;
    return true;
}

static bool transform(struct decision *decision, const struct edit *edit)
{
    struct request *request = &decision->request;
    size_t work_left = WORK_PER_TRANSFORM;
    struct error error;
    if (!decision_parse_op(decision, edit->type))
        return false;
    if (!type_of(edit->type)
             ->transform(&decision->state->scratch, &request->delta, edit->delta, &work_left,
                         &error))
        return decision_fail(decision, &error);
    request->work_done += WORK_PER_TRANSFORM - work_left;
    return true;
}

static bool follow(struct decision *decision, const struct edit *edit)
{
    struct request *request = &decision->request;
    struct bytes *path = &request->lock.path;
    if (type_of(edit->type)->has_rows) {
        request->range = rich_text_follow(edit->delta, request->range);
        return true;
    }
    for (size_t i = 0; path->size && i < edit->delta.count; i++)
        if (json0_path_follow(&decision->state->scratch, path, &edit->delta.items[i]) ==
            JSON0_REMOVED)
            return REFUSE(decision, ERR_NOT_FOUND, "the value at that path was deleted meanwhile");
    return true;
}

static bool step_over(struct decision *decision, const struct edit *edit)
{
    struct request *request = &decision->request;
    if (edit->kind == EDIT_DELETE && request->kind != REQUEST_DELETE)
        return REFUSE(decision, ERR_DOC_WAS_DELETED, "the document was deleted");
    if (edit->kind == EDIT_CREATE || request->kind == REQUEST_CREATE)
        return REFUSE(decision, ERR_DOC_ALREADY_CREATED, "the document was created meanwhile");

    if (request->kind == REQUEST_LOCK && !follow(decision, edit))
        return false;
    if (request->kind == REQUEST_OP && !transform(decision, edit))
        return false;
    request->version++;
    return true;
}

bool decision_rebase(struct decision *decision, struct document *document)
{
    struct request *request = &decision->request;
    bool has_version = request->version != CURRENT_VERSION;
    struct error error;
    if (has_version && !past_has_reached(document, request->version, &error))
        return decision_fail(decision, &error);
    if (has_version && request->version < document->oldest_version)
        return REFUSE(decision, ERR_SUBMIT_TRANSFORM_OPS_NOT_FOUND,
                      "version %" PRIu64
                      " is too old to merge; the document's history starts at %" PRIu64,
                      request->version, document->oldest_version);
    request->searched_versions = MAX(request->searched_versions, document->oldest_version);

    /* Without a version, a resend could be anywhere in history. A create may also be a delayed
     * original that its resend has overtaken. */
    if (!has_version && request->kind == REQUEST_CREATE && document->version &&
        document->created_version >= document->oldest_version &&
        is_resend_of(decision, document_edit(decision->state, document, document->created_version)))
        return false;
    if (!has_version && !request->is_resend)
        return true;

    uint64_t *version = has_version ? &request->version : &request->searched_versions;
    for (uint64_t work_before = request->work_done; *version < document->version;) {
        if (request->work_done > WORK_PER_REQUEST)
            return type_refuse_work(&error) || decision_fail(decision, &error);
        decision->unfinished = request->work_done - work_before > WORK_PER_TURN;
        if (decision->unfinished)
            return false;
        const struct edit *edit = document_edit(decision->state, document, *version);
        request->work_done += WORK_PER_VERSION + edit->size_bytes;
        if (is_resend_of(decision, edit) || (has_version && !step_over(decision, edit)))
            return false;
        request->searched_versions += !has_version;
    }
    return true;
}
