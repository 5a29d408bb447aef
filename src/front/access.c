#include "front/access.h"

#include <jwt.h>

#include "base/seal.h"
#include "state/keys.h"

#define CLAIMS_MAX_DEPTH 16

static const char *const role_names[] = {[RIGHT_VIEW] = "viewer", [RIGHT_EDIT] = "editor"};

static bool add_grant(struct identity *identity, const msgpack_object_kv *grant,
                      struct error *error)
{
    struct bytes collection = value_bytes(&grant->key);
    if (!name_check(collection, "a grant's collection", COLLECTION_MAX_BYTES, error))
        return false;
    for (enum right right = RIGHT_VIEW; right < COUNT_OF(role_names); right++) {
        if (bytes_equal(value_bytes(&grant->val), bytes_of(role_names[right]))) {
            VECTOR_PUSH(identity->grants, (struct grant){bytes_clone(collection), right});
            return true;
        }
    }
    return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "a grant's role must be viewer or editor");
}

bool identity_from_claims(const value *claims, struct identity *out, struct error *error)
{
    const value *grants = value_get(claims, "grants");
    *out = (struct identity){.user = bytes_clone(value_bytes(value_get(claims, "sub"))),
                             .is_admin = value_is_true(value_get(claims, "admin")),
                             .expires_ms = UINT64_MAX};
    if (!name_check(out->user, "the user (sub)", USER_MAX_BYTES, error))
        return false;
    if (grants && grants->type != MSGPACK_OBJECT_MAP)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "grants must map collections to roles");
    for (size_t i = 0; grants && i < grants->via.map.size; i++)
        if (!add_grant(out, &grants->via.map.ptr[i], error))
            return false;
    return true;
}

void identity_free(struct identity *identity)
{
    VECTOR_EACH (grant, identity->grants)
        bytes_free(grant->collection);
    VECTOR_FREE(identity->grants);
    bytes_free(identity->user);
    *identity = (struct identity){0};
}

bool identity_may(const struct identity *identity, enum right right, struct bytes collection,
                  struct error *error)
{
    if (identity->is_admin)
        return true;
    VECTOR_EACH (grant, identity->grants)
        if (grant->right >= right && (bytes_equal(grant->collection, collection) ||
                                      bytes_equal(grant->collection, BYTES("*"))))
            return true;
    return FAIL(error, ERR_FORBIDDEN, "this needs the role %s on the collection %.*s",
                role_names[right], BYTES_ARGS(collection));
}

void token_issue(const char key[TOKEN_KEY_BYTES], const struct identity *identity,
                 struct buffer *out)
{
    struct buffer claims = {0};
    struct json json = {.out = &claims};
    json_open(&json, '{');
    JSON_STRING(&json, "sub", identity->user);
    if (identity->is_admin)
        JSON_BOOL(&json, "admin", true);
    if (identity->expires_ms != UINT64_MAX)
        JSON_UINT(&json, "exp", (identity->expires_ms + 999) / 1000);
    JSON_OPEN(&json, "grants", '{');
    VECTOR_EACH (grant, identity->grants) {
        json_key_bytes(&json, grant->collection);
        json_string(&json, bytes_of(role_names[grant->right]));
    }
    json_close(&json, '}');
    json_close(&json, '}');

    jwt_t *jwt = NULL;
    char *token = NULL;
    /* libjwt refuses claims that hold a lone surrogate; `out` then stays as it is. */
    if (!jwt_new(&jwt) && !jwt_add_grants_json(jwt, buffer_string(&claims)) &&
        !jwt_set_alg(jwt, JWT_ALG_HS256, (const uint8_t *)key, TOKEN_KEY_BYTES))
        token = jwt_encode_str(jwt);
    if (token)
        buffer_add(out, bytes_of(token));
    free(token);
    jwt_free(jwt);
    buffer_free(&claims);
}

/* libjwt checks neither the algorithm nor any time. */
static char *signed_claims(const char *key, struct bytes token)
{
    jwt_t *jwt = NULL;
    char *claims = NULL;
    struct bytes terminated = bytes_clone(token);
    if (strlen(terminated.data) == token.size &&
        !jwt_decode(&jwt, terminated.data, (const uint8_t *)key, TOKEN_KEY_BYTES) &&
        jwt_get_alg(jwt) == JWT_ALG_HS256)
        claims = jwt_get_grants_json(jwt, NULL);
    jwt_free(jwt);
    bytes_free(terminated);
    return claims;
}

static bool read_time(const value *claims, const char *name, uint64_t *time_ms)
{
    const value *claim = value_get(claims, name);
    double seconds = value_is_count(claim)                     ? (double)claim->via.u64
                     : value_is(claim, MSGPACK_OBJECT_FLOAT64) ? claim->via.f64
                                                               : -1;
    if (seconds >= 0)
        *time_ms = (uint64_t)MIN(seconds * 1000, (double)MAX_SAFE_INTEGER);
    return !claim || seconds >= 0;
}

static bool check_claims(const value *claims, uint64_t now_ms, struct identity *out,
                         struct error *error)
{
    uint64_t starts_ms = 0;
    if (!identity_from_claims(claims, out, error))
        return false;
    if (!read_time(claims, "exp", &out->expires_ms) || !read_time(claims, "nbf", &starts_ms))
        return FAIL(error, ERR_UNAUTHORIZED, "the token's times must be numbers");

    return now_ms >= starts_ms || FAIL(error, ERR_UNAUTHORIZED, "the token is not valid yet");
}

static uint64_t sum_of(const char *key)
{
    return checksum((struct bytes){key, TOKEN_KEY_BYTES}, 0);
}

bool identity_still_holds(const struct identity *identity, const struct charter *charter,
                          uint64_t now_ms, struct error *error)
{
    if (now_ms >= identity->expires_ms)
        return FAIL(error, ERR_UNAUTHORIZED, "the token has expired");
    return identity->key_sum == sum_of(charter->token_key) ||
           (identity->key_sum == sum_of(charter->old_token_key) &&
            now_ms < charter->old_key_expires_ms) ||
           FAIL(error, ERR_UNAUTHORIZED, "the key that signed the token has been rotated");
}

bool token_verify(const struct charter *charter, struct bytes token, uint64_t now_ms,
                  struct identity *out, struct error *error)
{
    *out = (struct identity){0};
    if (!token.size)
        return FAIL(error, ERR_UNAUTHORIZED, "a token is needed");
    if (!charter->cluster_version)
        return FAIL(error, ERR_NO_QUORUM, "this node is still joining");
    const char *key = charter->token_key;
    char *text = signed_claims(key, token);
    if (!text && now_ms < charter->old_key_expires_ms)
        text = signed_claims(key = charter->old_token_key, token);
    if (!text)
        return FAIL(error, ERR_UNAUTHORIZED,
                    "the token is not one of this cluster's, or its key has been rotated");

    struct arena arena;
    value claims;
    arena_init(&arena);
    bool valid = json_parse(&arena, bytes_of(text), CLAIMS_MAX_DEPTH, &claims, error) &&
                 check_claims(&claims, now_ms, out, error);
    arena_free(&arena);
    free(text);
    out->key_sum = sum_of(key);
    error->code = ERR_UNAUTHORIZED;
    return valid && identity_still_holds(out, charter, now_ms, error);
}
