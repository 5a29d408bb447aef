#include "front/token.h"

#include <jwt.h>
#include <math.h>

#include "base/crypto.h"
#include "front/signatures.h"
#include "net/http.h"

#define CLAIMS_MAX_DEPTH 16
#define JTI_BYTES 12

/* Enough to replace a key without a gap. A forged token must not cost a check for each key. */
#define UNNAMED_KEYS_TRIED 2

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

/* What a token says, before anything has been checked. */
struct unchecked {
    struct bytes token;
    value header, claims;
};

static bool parse_part(struct arena *arena, struct bytes encoded, value *out)
{
    struct buffer text = {0};
    struct error error;
    bool is_decoded = base64_decode(encoded, &text);
    return json_parse(arena, buffer_move(&text, arena), CLAIMS_MAX_DEPTH, out, &error) &&
           is_decoded;
}

static bool parse(struct arena *arena, struct bytes token, struct unchecked *out,
                  struct error *error)
{
    out->token = token;
    if (!parse_part(arena, bytes_split(&token, '.'), &out->header) ||
        !parse_part(arena, bytes_split(&token, '.'), &out->claims) || !token.size)
        return FAIL(error, ERR_UNAUTHORIZED, "the token is not a signed JWT");
    /* libjwt 1.10 refuses another type as it does a wrong signature, and all nodes must agree. */
    const value *type = value_get(&out->header, "typ");
    return ((!type || http_word_is(value_bytes(type), "JWT")) &&
            !value_get(&out->header, "crit")) ||
           FAIL(error, ERR_UNAUTHORIZED,
                "the token's header must have no crit, and no typ but JWT");
}

static bool is_text(const value *claim, const char *text)
{
    return bytes_equal(value_bytes(claim), bytes_of(text));
}

/* A token that was made for another service must not work here, even if the key names none. */
static bool is_for(const value *claim, const char *audience)
{
    if (!audience[0])
        return !claim;
    for (size_t i = 0; value_is(claim, MSGPACK_OBJECT_ARRAY) && i < claim->via.array.size; i++)
        if (is_text(&claim->via.array.ptr[i], audience))
            return true;
    return is_text(claim, audience);
}

/* The first member of the token that rules this key out, or NULL. */
static const char *find_mismatch(const struct trusted_key *key, const struct unchecked *token)
{
    if (!is_text(value_get(&token->header, "alg"), key->algorithm))
        return "alg";
    if (key->issuer[0] && !is_text(value_get(&token->claims, "iss"), key->issuer))
        return "iss";
    return is_for(value_get(&token->claims, "aud"), key->audience) ? NULL : "aud";
}

struct candidates {
    struct signer items[SIGNERS_MAX];
    size_t count;
    const char *mismatch; /* of the last key that had the right algorithm, or was named */
    bool has_left_out;
};

static void add_own_key(struct candidates *candidates, const char key[TOKEN_KEY_BYTES])
{
    struct bytes material = {key, TOKEN_KEY_BYTES};
    candidates->items[candidates->count++] =
        (struct signer){BYTES("HS256"), material, charter_key_sum(material)};
}

static struct candidates choose_keys(const struct charter *charter, const struct unchecked *token,
                                     uint64_t now_ms)
{
    struct candidates candidates = {0};
    const struct trusted_key *named =
        charter_find_key(charter, value_bytes(value_get(&token->header, "kid")));
    if (!named && is_text(value_get(&token->header, "alg"), "HS256")) {
        add_own_key(&candidates, charter->token_key);
        if (now_ms < charter->old_key_expires_ms)
            add_own_key(&candidates, charter->old_token_key);
    }
    size_t most = candidates.count + UNNAMED_KEYS_TRIED;
    VECTOR_EACH (key, charter->keys) {
        if (named && key != named)
            continue;
        const char *mismatch = find_mismatch(key, token);
        if (mismatch && (named || strcmp(mismatch, "alg") != 0))
            candidates.mismatch = mismatch;
        candidates.has_left_out |= !mismatch && candidates.count == most;
        if (!mismatch && candidates.count < most)
            candidates.items[candidates.count++] =
                (struct signer){bytes_of(key->algorithm), trusted_key_material(key), key->sum};
    }
    return candidates;
}

static bool find_signer(const struct charter *charter, const struct unchecked *token,
                        uint64_t now_ms, uint64_t *sum, struct error *error)
{
    struct candidates candidates = choose_keys(charter, token, now_ms);
    *sum = 0;
    if (candidates.count &&
        !signatures_find_signer(token->token, candidates.items, candidates.count, sum, error))
        return false;
    if (*sum)
        return true;
    if (candidates.has_left_out)
        return FAIL(error, ERR_UNAUTHORIZED,
                    "more than %d keys could have signed the token; name one in its header's kid",
                    UNNAMED_KEYS_TRIED);
    if (candidates.mismatch)
        return FAIL(error, ERR_UNAUTHORIZED,
                    "the token's signature is wrong, or its %s is not that of the trusted key",
                    candidates.mismatch);
    return FAIL(error, ERR_UNAUTHORIZED,
                "the token is not one of this cluster's, or its key has been rotated or removed");
}

static bool may_grant_admin(const struct charter *charter, uint64_t key_sum)
{
    VECTOR_EACH (key, charter->keys)
        if (key->sum == key_sum)
            return key->grants_admin;
    return true;
}

static bool read_claims(const struct unchecked *token, struct identity *out, uint64_t *starts_ms,
                        struct error *error)
{
    const value *claims = &token->claims;
    bool is_valid = identity_from_claims(claims, out, error) &&
                    ((read_time(claims, "exp", &out->credential.expires_ms) &&
                      read_time(claims, "iat", &out->credential.issued_ms) &&
                      read_time(claims, "nbf", starts_ms)) ||
                     FAIL(error, ERR_UNAUTHORIZED, "the token's times must be numbers"));
    if (is_valid)
        name_token(&out->credential, token->token, claims);
    error->code = ERR_UNAUTHORIZED;
    return is_valid;
}

static bool read_signed(const struct charter *charter, struct bytes token, uint64_t now_ms,
                        struct identity *out, uint64_t *starts_ms, struct error *error)
{
    struct arena arena;
    struct unchecked unchecked;
    uint64_t key_sum = 0;
    *out = (struct identity){0};
    arena_init(&arena);
    bool is_valid = parse(&arena, token, &unchecked, error) &&
                    find_signer(charter, &unchecked, now_ms, &key_sum, error) &&
                    read_claims(&unchecked, out, starts_ms, error);
    out->credential.key_sum = key_sum;
    out->is_admin &= may_grant_admin(charter, key_sum);
    arena_free(&arena);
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
