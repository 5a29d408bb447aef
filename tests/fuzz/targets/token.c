/* Tokens: the input is a header, a newline and claims. It passes only when signed with a key that
 * is trusted for it, and then gives no more than its claims say. The input is also tried as what a
 * guest adds to a link, and as a key to trust. */
#include <openssl/hmac.h>

#include "base/crypto.h"
#include "front/key_request.h"
#include "front/link_token.h"
#include "front/token.h"
#include "fuzz/fuzz.h"
#include "fuzz/replica.h"
#include "fuzz/values.h"
#include "state/keys.h"

#define NOW_SECONDS 1000ULL
#define LINK LINK_PREFIX "known"
#define LINK_EXPIRES_MS 77

static const struct charter charter = {.cluster_version = CLUSTER_VERSION,
                                       .token_key = "current",
                                       .old_token_key = "retired",
                                       .old_key_expires_ms = NOW_SECONDS * 1000,
                                       .keys = {1,
                                                {{.name = "app",
                                                  .algorithm = "HS256",
                                                  .issuer = "shop",
                                                  .audience = "rowlock",
                                                  .material_size = TOKEN_KEY_BYTES,
                                                  .material = "the application's",
                                                  .sum = 1}}}};

/* Without a key, the signature is empty. */
static struct bytes sign(struct arena *arena, struct bytes header, struct bytes claims,
                         const char *key)
{
    struct buffer token = {0};
    char signature[SHA256_BYTES];
    base64url_add(&token, header);
    buffer_add_char(&token, '.');
    base64url_add(&token, claims);
    if (key)
        HMAC(EVP_sha256(), key, TOKEN_KEY_BYTES, (uint8_t *)token.data, token.size,
             (uint8_t *)signature, NULL);
    buffer_add_char(&token, '.');
    base64url_add(&token, (struct bytes){signature, key ? sizeof signature : 0});
    return buffer_move(&token, arena);
}

static double seconds_of(const value *claims, const char *name, double otherwise)
{
    const value *claim = value_get(claims, name);
    if (!claim)
        return otherwise;
    ASSERT(value_is_count(claim) || claim->type == MSGPACK_OBJECT_FLOAT64);
    return value_is_count(claim) ? (double)claim->via.u64 : claim->via.f64;
}

static void check_grant(const struct grant *grant, const value *claims)
{
    const char *role = grant->right == RIGHT_OWN    ? "owner"
                       : grant->right == RIGHT_VIEW ? "viewer"
                                                    : "editor";
    const value *roles = value_get(claims, "grants");
    if (grant->id.size)
        roles = value_get(value_get(claims, "documents"), grant->collection.data);
    ASSERT(member_is(roles, (grant->id.size ? grant->id : grant->collection).data, role));
}

static bool names_rowlock(const value *audience)
{
    for (size_t i = 0; value_is(audience, MSGPACK_OBJECT_ARRAY) && i < audience->via.array.size;
         i++)
        if (bytes_equal(value_bytes(&audience->via.array.ptr[i]), BYTES("rowlock")))
            return true;
    return bytes_equal(value_bytes(audience), BYTES("rowlock"));
}

static void check_identity(const struct identity *identity, const value *claims)
{
    bool is_applications = identity->credential.key_sum == charter.keys.items[0].sum;
    ASSERT(identity->user.size && member_is(claims, "sub", identity->user.data));
    ASSERT(identity->is_admin == (!is_applications && value_is_true(value_get(claims, "admin"))));
    ASSERT(!is_applications ||
           (member_is(claims, "iss", "shop") && names_rowlock(value_get(claims, "aud"))));
    ASSERT(seconds_of(claims, "nbf", 0) < NOW_SECONDS + 0.001);
    ASSERT(seconds_of(claims, "exp", NOW_SECONDS + 1) > NOW_SECONDS);
    ASSERT((double)identity->credential.issued_ms <= seconds_of(claims, "iat", 0) * 1000 + 1);
    struct bytes jti = value_bytes(value_get(claims, "jti"));
    char id[CREDENTIAL_ID_BYTES];
    ASSERT(!jti.size || bytes_equal(token_id_of(jti, id), credential_id(&identity->credential)));
    VECTOR_EACH (grant, identity->grants)
        check_grant(grant, claims);
}

/* If it passes, also checks it against `claims`, and adds a token for the same rights to `copy`. */
static bool passes(struct arena *arena, struct bytes token, struct bytes claims,
                   struct buffer *copy)
{
    struct identity identity;
    struct error error = {0};
    bool is_valid = token_verify(&charter, token, NOW_SECONDS * 1000, &identity, &error);
    ASSERT(is_valid || error.code == ERR_UNAUTHORIZED);
    if (is_valid) {
        value parsed = value_of_json(arena, claims);
        check_identity(&identity, &parsed);
        if (copy)
            token_issue(charter.token_key, &identity, copy);
    }
    identity_free(&identity);
    return is_valid;
}

static void try_as_jwt(struct arena *arena, struct bytes input)
{
    struct bytes claims = input, header = bytes_split(&claims, '\n');
    struct buffer copy = {0};
    ASSERT(!passes(arena, input, claims, NULL));
    ASSERT(!passes(arena, sign(arena, header, claims, NULL), claims, NULL));
    ASSERT(!passes(arena, sign(arena, header, claims, charter.old_token_key), claims, NULL));
    passes(arena, sign(arena, header, claims, charter.keys.items[0].material), claims, NULL);
    if (passes(arena, sign(arena, header, claims, charter.token_key), claims, &copy) && copy.size) {
        /* The copy has a `jti` of its own. */
        struct identity identity;
        struct error error;
        ASSERT(token_verify(&charter, buffer_bytes(&copy), NOW_SECONDS * 1000, &identity, &error));
        value parsed = value_of_json(arena, claims);
        VECTOR_EACH (grant, identity.grants)
            check_grant(grant, &parsed);
        identity_free(&identity);
    }
    buffer_free(&copy);
}

static const struct state *state_with_link(void)
{
    static struct state *state;
    if (state)
        return state;
    state = replica_found();
    struct record_key key;
    struct buffer packed = {0};
    char id[CREDENTIAL_ID_BYTES];
    pack_array(&packed, 6);
    for (size_t i = 0; i < 3; i++)
        pack_string(&packed, BYTES("unused"));
    pack_uint(&packed, RIGHT_VIEW);
    pack_uint(&packed, 0);
    pack_uint(&packed, LINK_EXPIRES_MS);
    ledger_set(state->ledger,
               record_key_named(&key, RECORD_LINK, credential_id_of(BYTES(LINK), id)),
               buffer_bytes(&packed));
    buffer_free(&packed);
    return state;
}

static void try_after_link(struct bytes input)
{
    struct buffer token = {0};
    struct identity identity;
    struct error error;
    buffer_add(&token, BYTES(LINK));
    buffer_add(&token, input);
    if (link_token_verify(state_with_link(), buffer_bytes(&token), &identity, &error)) {
        ASSERT(!input.size || input.data[0] == '.');
        ASSERT(bytes_start_with(identity.user, input.size ? BYTES("guest:") : BYTES("link:")));
        ASSERT(name_check(identity.user, "the user", USER_MAX_BYTES, &error));
        ASSERT(!identity.is_admin && !identity.grants.count);
        ASSERT(identity.credential.expires_ms == LINK_EXPIRES_MS);
    } else {
        ASSERT(input.size && error.code == ERR_UNAUTHORIZED);
    }
    identity_free(&identity);
    buffer_free(&token);
}

static void try_as_key(struct bytes input)
{
    msgpack_object_kv member = {value_of_string(BYTES("public_key")), value_of_string(input)};
    value body = {MSGPACK_OBJECT_MAP, .via.map = {1, &member}};
    struct trusted_key key;
    struct error error;
    if (key_request_read(BYTES("new"), &body, &key, &error))
        ASSERT(key.algorithm[0] != 'H' &&
               bytes_start_with(trusted_key_material(&key), BYTES("-----BEGIN PUBLIC KEY-----\n")));
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    try_as_jwt(arena, input);
    try_after_link(input);
    try_as_key(input);
}
