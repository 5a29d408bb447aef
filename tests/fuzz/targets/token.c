/* Tokens: the input is a header, a newline and claims. It passes only when signed with the
 * cluster's key, and then gives no more than its claims say. */
#include <openssl/hmac.h>

#include "base/crypto.h"
#include "front/token.h"
#include "fuzz/fuzz.h"
#include "fuzz/values.h"

#define NOW_SECONDS 1000ULL

static const struct charter charter = {.cluster_version = CLUSTER_VERSION,
                                       .token_key = "current",
                                       .old_token_key = "retired",
                                       .old_key_expires_ms = NOW_SECONDS * 1000};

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

static void check_identity(const struct identity *identity, const value *claims)
{
    ASSERT(identity->user.size && member_is(claims, "sub", identity->user.data));
    ASSERT(identity->is_admin == value_is_true(value_get(claims, "admin")));
    ASSERT(seconds_of(claims, "nbf", 0) < NOW_SECONDS + 0.001);
    ASSERT(seconds_of(claims, "exp", NOW_SECONDS + 1) > NOW_SECONDS);
    VECTOR_EACH (grant, identity->grants)
        ASSERT(member_is(value_get(claims, "grants"), grant->collection.data,
                         grant->right == RIGHT_EDIT ? "editor" : "viewer"));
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
        /* libjwt reads the claims as a C string. */
        value parsed = value_of_json(arena, bytes_split(&claims, '\0'));
        check_identity(&identity, &parsed);
        token_issue(charter.token_key, &identity, copy);
    }
    identity_free(&identity);
    return is_valid;
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    struct bytes claims = input, header = bytes_split(&claims, '\n');
    struct buffer copy = {0};
    ASSERT(!passes(arena, input, claims, &copy));
    ASSERT(!passes(arena, sign(arena, header, claims, NULL), claims, &copy));
    ASSERT(!passes(arena, sign(arena, header, claims, charter.old_token_key), claims, &copy));
    if (passes(arena, sign(arena, header, claims, charter.token_key), claims, &copy))
        ASSERT(passes(arena, buffer_move(&copy, arena), claims, &copy));
    buffer_free(&copy);
}
