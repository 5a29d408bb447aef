/* access: the checks of tokens and rights that every front end uses.
 *
 * They go by this node's state, which may be behind. So a front end catches up before it refuses,
 * checks a read again once it is done, and has the leader check a write again. */
#pragma once

#include "front/client.h"
#include "front/identity.h"

/* Takes a JWT or a share link. Free the identity on failure too. */
bool access_authenticate(struct front *front, struct bytes token, struct identity *out,
                         struct error *error);

/* False once it has expired, or its key has been retired. Quick enough to ask often. */
bool access_is_current(const struct front *front, const struct identity *identity,
                       struct error *error);

/* Also false once it has been revoked. */
bool access_still_holds(const struct front *front, const struct identity *identity,
                        struct error *error);

struct claimant access_claimant(const struct identity *identity, struct bytes document_key);

bool access_check(struct front *front, const struct identity *identity, enum right needed,
                  struct bytes document_key, struct error *error);

/* For listing and querying. */
bool access_check_collection(const struct identity *identity, struct bytes collection,
                             struct error *error);

/* Fills in who asks. `checked_index` is the applied index at which the identity last held. */
void access_stamp(struct front *front, const struct identity *identity, uint64_t checked_index,
                  struct request *request);

/* These two are for a service. `name` is that of a lock or a counter, or empty for all. */
bool access_check_service(const struct identity *identity, enum right needed, struct bytes service,
                          struct bytes name, struct error *error);

/* A request for a service keeps this when it is stamped. */
void access_grant_service(const struct identity *identity, struct bytes service, struct bytes name,
                          struct request *request);

/* Whether a refusal could be only for being behind. */
static inline bool access_may_be_outdated(const struct error *error)
{
    return error->code == ERR_FORBIDDEN || error->code == ERR_UNAUTHORIZED;
}

/* The look of a read that only catches up. */
void look_at_nothing(struct node_read *read, struct state *state);
