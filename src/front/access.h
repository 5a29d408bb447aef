/* access: tokens, and the one check of rights that every front end uses.
 *
 * A token is a JWT, signed with HS256 under the cluster's key. Its claims are `sub` (the user),
 * `grants` (a role for each collection, or for "*"), `admin`, `exp` and `nbf`. */
#pragma once

#include "base/json.h"
#include "state/charter.h"

enum right {
    RIGHT_NONE,
    RIGHT_VIEW,
    RIGHT_EDIT
};

struct grant {
    struct bytes collection;
    enum right right;
};

/* Owns its parts. */
struct identity {
    struct bytes user;
    bool is_admin;
    uint64_t expires_ms; /* by the wall clock; UINT64_MAX for never */
    uint64_t key_sum;    /* of the key that signed its token */
    VECTOR(struct grant) grants;
};

/* Reads `sub`, `grants` and `admin`. Free the identity on failure too. */
bool identity_from_claims(const value *claims, struct identity *out, struct error *error);
void identity_free(struct identity *identity);

bool identity_may(const struct identity *identity, enum right right, struct bytes collection,
                  struct error *error);

void token_issue(const char key[TOKEN_KEY_BYTES], const struct identity *identity,
                 struct buffer *out);

/* Free the identity on failure too. */
bool token_verify(const struct charter *charter, struct bytes token, uint64_t now_ms,
                  struct identity *out, struct error *error);

/* False once its token has expired, or the key that signed it has been retired. */
bool identity_still_holds(const struct identity *identity, const struct charter *charter,
                          uint64_t now_ms, struct error *error);
