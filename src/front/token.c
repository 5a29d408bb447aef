#include "front/token.h"

#include <jwt.h>
#include <math.h>

#include "base/crypto.h"

#define CLAIMS_MAX_DEPTH 16
#define JTI_BYTES 12

static void write_claims(struct json *json, const struct identity *identity)
{
    const struct credential *credential = &identity->credential;
    struct buffer jti = {0};
    random_text_add(&jti, JTI_BYTES);
    json_open(json, '{');
    JSON_STRING(json, "sub", identity->user);
    JSON_STRING(json, "jti", buffer_bytes(&jti));
    if (identity->is_admin)
        JSON_BOOL(json, "admin", true);
    if (credential->expires_ms != UINT64_MAX)
        JSON_UINT(json, "exp", (credential->expires_ms + 999) / 1000);
    if (credential->issued_ms) {
        /* With its fraction, so that a token can follow a revocation at once. */
        value seconds = value_of_number((double)credential->issued_ms / 1000);
        JSON_KEY(json, "iat");
        json_value(json, &seconds);
    }
    identity_write_grants(json, identity);
    json_close(json, '}');
    buffer_free(&jti);
}

void token_issue(const char key[TOKEN_KEY_BYTES], const struct identity *identity,
                 struct buffer *out)
{
    struct buffer claims = {0};
    write_claims(&(struct json){.out = &claims}, identity);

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
        *time_ms = (uint64_t)MIN(round(seconds * 1000), (double)MAX_SAFE_INTEGER);
    return !claim || seconds >= 0;
}

struct bytes token_id_of(struct bytes jti, char id[CREDENTIAL_ID_BYTES])
{
    struct buffer name = {0};
    buffer_add_char(&name, ' '); /* with which no token starts */
    buffer_add(&name, jti);
    struct bytes hashed = credential_id_of(buffer_bytes(&name), id);
    buffer_free(&name);
    return hashed;
}

/* Not by its signature, which can be written in several ways. */
static void name_token(struct credential *credential, struct bytes token, const value *claims)
{
    struct bytes jti = value_bytes(value_get(claims, "jti")), signature = token;
    bytes_split(&signature, '.');
    bytes_split(&signature, '.');
    if (jti.size)
        token_id_of(jti, credential->id);
    else
        credential_id_of((struct bytes){token.data, token.size - signature.size}, credential->id);
}

static bool read_claims(struct bytes text, struct bytes token, struct identity *out,
                        uint64_t *starts_ms, struct error *error)
{
    struct arena arena;
    value claims;
    arena_init(&arena);
    bool is_valid = json_parse(&arena, text, CLAIMS_MAX_DEPTH, &claims, error) &&
                    identity_from_claims(&claims, out, error) &&
                    ((read_time(&claims, "exp", &out->credential.expires_ms) &&
                      read_time(&claims, "iat", &out->credential.issued_ms) &&
                      read_time(&claims, "nbf", starts_ms)) ||
                     FAIL(error, ERR_UNAUTHORIZED, "the token's times must be numbers"));
    if (is_valid)
        name_token(&out->credential, token, &claims);
    arena_free(&arena);
    error->code = ERR_UNAUTHORIZED;
    return is_valid;
}

static bool read_signed(const struct charter *charter, struct bytes token, uint64_t now_ms,
                        struct identity *out, uint64_t *starts_ms, struct error *error)
{
    *out = (struct identity){0};
    const char *key = charter->token_key;
    char *text = signed_claims(key, token);
    if (!text && now_ms < charter->old_key_expires_ms)
        text = signed_claims(key = charter->old_token_key, token);
    if (!text)
        return FAIL(error, ERR_UNAUTHORIZED,
                    "the token is not one of this cluster's, or its key has been rotated");
    bool is_valid = read_claims(bytes_of(text), token, out, starts_ms, error);
    out->credential.key_sum = charter_key_sum((struct bytes){key, TOKEN_KEY_BYTES});
    free(text);
    return is_valid;
}

bool token_read(const struct charter *charter, struct bytes token, uint64_t now_ms,
                struct identity *out, struct error *error)
{
    return read_signed(charter, token, now_ms, out, &(uint64_t){0}, error);
}

bool token_verify(const struct charter *charter, struct bytes token, uint64_t now_ms,
                  struct identity *out, struct error *error)
{
    uint64_t starts_ms = 0;
    return read_signed(charter, token, now_ms, out, &starts_ms, error) &&
           (now_ms >= starts_ms || FAIL(error, ERR_UNAUTHORIZED, "the token is not valid yet")) &&
           credential_is_current(&out->credential, charter, now_ms, error);
}
