/* credential: the token or share link that a request or a session rests on, and its revocation. */
#pragma once

#include "base/error.h"
#include "base/value.h"

struct state;

#define CREDENTIAL_ID_BYTES 16

/* These numbers are stored. */
enum credential_kind {
    CREDENTIAL_NONE, /* the cluster's own requests, which are not checked */
    CREDENTIAL_TOKEN,
    CREDENTIAL_LINK
};

struct credential {
    enum credential_kind kind;
    char id[CREDENTIAL_ID_BYTES];   /* a hash of a link's secret, or of a token's `jti` or claims */
    uint64_t key_sum;               /* of the key that signed a token */
    uint64_t issued_ms, expires_ms; /* by the wall clock; the latter is UINT64_MAX for never */
};

static inline struct bytes credential_id(const struct credential *credential)
{
    return (struct bytes){credential->id, CREDENTIAL_ID_BYTES};
}

static inline bool credentials_equal(const struct credential *a, const struct credential *b)
{
    return a->kind == b->kind && bytes_equal(credential_id(a), credential_id(b)) &&
           a->key_sum == b->key_sum && a->issued_ms == b->issued_ms &&
           a->expires_ms == b->expires_ms;
}

/* Returns the id, which lives in `id`. */
struct bytes credential_id_of(struct bytes name, char id[CREDENTIAL_ID_BYTES]);

void credential_pack(struct buffer *out, const struct credential *credential);
struct credential credential_read(struct fields *fields);

struct charter;

/* False once it has expired, or the key that signed it has been retired. This reads no record. */
bool credential_is_current(const struct credential *credential, const struct charter *charter,
                           uint64_t now_ms, struct error *error);

#define UNKNOWN_LINK_REFUSAL "the link is unknown, or has been revoked"

bool credential_is_unrevoked(const struct credential *credential, struct bytes user,
                             const struct state *state, struct error *error);

/* The earliest time at which a token of this user can have been issued, and still count. */
uint64_t credential_earliest_issue_ms(const struct state *state, struct bytes user);
