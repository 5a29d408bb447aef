/* token: identities as JWTs. The cluster signs its own with HS256, and applications theirs with
 * a key that it trusts. */
#pragma once

#include "front/identity.h"

/* Adds nothing if a name is not valid Unicode. */
void token_issue(const char key[TOKEN_KEY_BYTES], const struct identity *identity,
                 struct buffer *out);

/* Checks the signature and the times, but not for revocation. Free the identity on failure too.
 * ERR_QUOTA_EXCEEDED says to ask again once signatures are no longer rationed. */
bool token_verify(const struct charter *charter, struct bytes token, uint64_t now_ms,
                  struct identity *out, struct error *error);

/* The same for a token that may have expired, or not be valid yet. */
bool token_read(const struct charter *charter, struct bytes token, uint64_t now_ms,
                struct identity *out, struct error *error);

/* The id of the tokens that have this `jti`. It lives in `id`. */
struct bytes token_id_of(struct bytes jti, char id[CREDENTIAL_ID_BYTES]);
