/* Decides who has rights: members, links and revocations. What rested on a right ends in the entry
 * that ends it. */
#include "state/decide.h"

#include "state/locks.h"

static void revoke_sessions(struct decision *decision, enum credential_kind kind, struct bytes id)
{
    for (struct session *session = decision->state->sessions_by_id; session;
         session = session->hh.next)
        if (session->credential.kind == kind &&
            bytes_equal(credential_id(&session->credential), id))
            effect_revoke_session(decision->effects, session->id);
}

static void break_locks_of(struct decision *decision, struct lock *const *locks, size_t count,
                           struct bytes user)
{
    for (size_t i = 0; i < count; i++)
        if (bytes_equal(locks[i]->session->user, user) && !session_is_prepared(locks[i]->session))
            effect_break_lock(decision->effects, locks[i]->fence);
}

static void remove_link(struct decision *decision, const struct document *document, struct bytes id)
{
    effect_link(decision->effects, document, &(struct share_link){.id = id});
    revoke_sessions(decision, CREDENTIAL_LINK, id);
    effect_rights_ended(decision->effects, id);
}

void decision_end_sharing(struct decision *decision, const struct document *document)
{
    struct sharing sharing = sharing_of(decision->state, &decision->state->scratch, document);
    VECTOR_EACH (member, sharing.members) {
        effect_membership(decision->effects, document,
                          (struct membership){member->user, RIGHT_NONE});
        effect_rights_ended(decision->effects, member->user);
    }
    VECTOR_EACH (link, sharing.links)
        remove_link(decision, document, link->id);
}

bool decision_set_member(struct decision *decision, const struct document *document,
                         struct membership wanted)
{
    struct state *state = decision->state;
    enum right old = membership_find(state, document, wanted.user);
    if (!old && !wanted.right)
        return REFUSE(decision, ERR_NOT_FOUND, "that user is not a member");
    if (!old &&
        sharing_of(state, &state->scratch, document).members.count == MEMBERS_PER_DOCUMENT_MAX)
        return REFUSE(decision, ERR_LIMIT_EXCEEDED, "a document can have %d members",
                      MEMBERS_PER_DOCUMENT_MAX);
    effect_membership(decision->effects, document, wanted);
    if (old >= RIGHT_EDIT && wanted.right < RIGHT_EDIT) {
        break_locks_of(decision, document->locks.items, document->locks.count, wanted.user);
        break_locks_of(decision, document->waiters.items, document->waiters.count, wanted.user);
    }
    if (!wanted.right)
        effect_rights_ended(decision->effects, wanted.user);
    return true;
}

void decide_member(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct document *document = decision_known_document(decision);
    if (document &&
        (!request->right || document_is_in_trash(document) || decision_existing_document(decision)))
        decision_set_member(decision, document, (struct membership){request->name, request->right});
}

/* Expired links make room for it. */
void decide_add_link(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct document *document = decision_existing_document(decision);
    if (!document)
        return;
    char id[CREDENTIAL_ID_BYTES];
    uint64_t now_ms = decision->wall_clock_ms;
    struct share_link added = {.id = credential_id_of(request->name, id),
                               .secret = request->name,
                               .creator = request->author.user,
                               .right = MIN(MAX(request->right, RIGHT_VIEW), RIGHT_EDIT),
                               .created_ms = now_ms,
                               .expires_ms =
                                   request->ttl_ms ? now_ms + request->ttl_ms : UINT64_MAX};
    struct share_link same;
    if (link_find(decision->state, added.id, &same)) {
        decision_refuse(decision, ERR_CHANGE_REFUSED, "that link exists already");
        return;
    }
    struct sharing sharing = sharing_of(decision->state, &decision->state->scratch, document);
    size_t live = 0;
    VECTOR_EACH (link, sharing.links) {
        if (link->expires_ms > now_ms)
            live++;
        else
            remove_link(decision, document, link->id);
    }
    if (live == LINKS_PER_DOCUMENT_MAX) {
        decision_refuse(decision, ERR_LIMIT_EXCEEDED, "a document can have %d links",
                        LINKS_PER_DOCUMENT_MAX);
        return;
    }
    effect_link(decision->effects, document, &added);
    decision->result.name = request->name;
}

void decide_remove_link(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct share_link link;
    if (link_find(decision->state, request->name, &link) &&
        bytes_equal(link.document_key, request->document_key))
        remove_link(decision, document_find(decision->state, request->document_key), request->name);
    else
        decision_refuse(decision, ERR_NOT_FOUND, "the document has no such link");
}

void decide_revoke_token(struct decision *decision)
{
    struct record_key key;
    struct buffer packed = {0};
    struct bytes id = decision->request.name;
    pack_array(&packed, 0);
    effect_record(decision->effects, record_key_named(&key, RECORD_REVOKED_TOKEN, id), &packed);
    revoke_sessions(decision, CREDENTIAL_TOKEN, id);
    effect_rights_ended(decision->effects, NO_BYTES);
}

void decide_revoke_user(struct decision *decision)
{
    struct bytes user = decision->request.name;
    /* The request's version is the time at its front end, whose clock may be ahead. Tokens issued
     * since an earlier revocation may be as late as its time. */
    uint64_t earlier_ms = credential_earliest_issue_ms(decision->state, user);
    uint64_t earliest_ms =
        1 + MAX(MAX(decision->wall_clock_ms, decision->request.version), earlier_ms);
    struct record_key key;
    struct buffer packed = {0};
    pack_array(&packed, 1);
    pack_uint(&packed, earliest_ms);
    effect_record(decision->effects, record_key_named(&key, RECORD_REVOKED_USER, user), &packed);
    for (struct session *session = decision->state->sessions_by_id; session;
         session = session->hh.next)
        if (session->credential.kind == CREDENTIAL_TOKEN &&
            session->credential.issued_ms < earliest_ms && bytes_equal(session->user, user))
            effect_revoke_session(decision->effects, session->id);
    effect_rights_ended(decision->effects, user);
}

void decide_lapsed_sessions(struct state *state, uint64_t wall_clock_ms, struct effects *effects)
{
    struct error error;
    for (struct session *session = state->sessions_by_id; session; session = session->hh.next)
        if (!credential_is_current(&session->credential, &state->charter, wall_clock_ms, &error))
            effect_revoke_session(effects, session->id);
}
