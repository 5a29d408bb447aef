/* identity: who a client is, and what its token grants. docs/access.md lists the claims. */
#pragma once

#include "base/json.h"
#include "state/holders.h"
#include "state/sharing.h"

struct grant {
    struct bytes collection; /* "*" stands for all */
    struct bytes id;         /* empty for the whole collection */
    enum right right;
};

/* Owns its parts. */
struct identity {
    struct bytes user;
    bool is_admin;
    struct credential credential;
    VECTOR(struct grant) grants;
};

/* Reads `sub`, `grants`, `documents` and `admin`. Free the identity on failure too. */
bool identity_from_claims(const value *claims, struct identity *out, struct error *error);
void identity_write_grants(struct json *json, const struct identity *identity);
void identity_free(struct identity *identity);

/* What the token grants on a document, or with an empty `id` on all of a collection. */
enum right identity_granted(const struct identity *identity, struct bytes collection,
                            struct bytes id);

/* Whether `identity` is granted all that `other` is. */
bool identity_covers(const struct identity *identity, const struct identity *other);

static inline struct bytes identity_account(const struct identity *identity)
{
    return holder_name(identity->user, &identity->credential);
}
