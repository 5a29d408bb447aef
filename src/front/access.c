#include "front/access.h"

#include "front/link_token.h"
#include "front/token.h"
#include "state/named_locks.h"

bool access_is_current(const struct front *front, const struct identity *identity,
                       struct error *error)
{
    return credential_is_current(&identity->credential, front_charter(front),
                                 front_wall_clock_ms(front), error);
}

bool access_still_holds(const struct front *front, const struct identity *identity,
                        struct error *error)
{
    return access_is_current(front, identity, error) &&
           credential_is_unrevoked(&identity->credential, identity->user,
                                   node_state(front->options.node), error);
}

bool access_authenticate(struct front *front, struct bytes token, struct identity *out,
                         struct error *error)
{
    const struct state *state = node_state(front->options.node);
    *out = (struct identity){0};
    if (!token.size)
        return FAIL(error, ERR_UNAUTHORIZED, "a token is needed");
    if (!state->charter.cluster_version)
        return FAIL(error, ERR_NO_QUORUM, "this node is still joining");
    return (link_token_is(token)
                ? link_token_verify(state, token, out, error)
                : token_verify(&state->charter, token, front_wall_clock_ms(front), out, error)) &&
           access_still_holds(front, out, error);
}

struct claimant access_claimant(const struct identity *identity, struct bytes document_key)
{
    struct bytes id = document_key, collection = bytes_split(&id, '\0');
    return (struct claimant){identity->user, &identity->credential,
                             identity_granted(identity, collection, id)};
}

bool access_check(struct front *front, const struct identity *identity, enum right needed,
                  struct bytes document_key, struct error *error)
{
    return right_check(node_documents(front->options.node), document_key,
                       access_claimant(identity, document_key), needed, error);
}

bool access_check_collection(const struct identity *identity, struct bytes collection,
                             struct error *error)
{
    return identity_granted(identity, collection, NO_BYTES) ||
           FAIL(error, ERR_FORBIDDEN, "this needs the role viewer on the collection %.*s",
                BYTES_ARGS(collection));
}

static bool may_hold(struct front *front, const struct identity *identity, const struct lock *lock)
{
    struct bytes key = lock->document->key;
    struct error error;
    return lock_is_named(lock) ? access_check_service(identity, RIGHT_EDIT, SERVICE_LOCKS,
                                                      lock_name_in(key), &error)
                               : access_check(front, identity, RIGHT_EDIT, key, &error);
}

/* A token that could not have taken a session's locks must not keep them alive. */
static bool may_adopt_session(struct front *front, const struct identity *identity,
                              struct bytes session_key)
{
    const struct session *session =
        session_prove(node_documents(front->options.node), session_key, identity->user);
    if (!session || credentials_equal(&session->credential, &identity->credential))
        return true;
    for (const struct lock *lock = session->locks; lock; lock = lock->next)
        if (!may_hold(front, identity, lock))
            return false;
    return true;
}

void access_stamp(struct front *front, const struct identity *identity, uint64_t checked_index,
                  struct request *request)
{
    request->author.user = identity->user;
    request->credential = identity->credential;
    request->checked_index = checked_index;
    if (!request_is_for_service(request->kind))
        request->granted = access_claimant(identity, request->document_key).granted;
    request->adopts_session = (request->kind == REQUEST_RESUME || request->kind == REQUEST_RENEW) &&
                              may_adopt_session(front, identity, request->session_key);
}

bool access_check_service(const struct identity *identity, enum right needed, struct bytes service,
                          struct bytes name, struct error *error)
{
    return service_check(identity_granted(identity, service, name), needed, service, error);
}

void access_grant_service(const struct identity *identity, struct bytes service, struct bytes name,
                          struct request *request)
{
    request->granted = identity_granted(identity, service, name);
}

void look_at_nothing(struct node_read *read, struct state *state)
{
    (void)read;
    (void)state;
}
