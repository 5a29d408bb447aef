#include "front/key_request.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/crypto.h"
#include "base/text.h"
#include "state/keys.h"

#define RSA_MIN_BITS 2048
#define RSA_MAX_BITS 8192
#define SECRET_MAX_BYTES 1024
#define SECRET_MIN_DISTINCT_BYTES 8

#define REFUSE(error, ...) FAIL(error, ERR_MESSAGE_BADLY_FORMED, __VA_ARGS__)

/* The first that suits a key is its default. */
static const struct algorithm {
    const char *name;
    const char *kind; /* "secret", or what OpenSSL calls the key's type or curve */
    size_t secret_bytes;
} algorithms[] = {
    {"HS256", "secret", 32},    {"HS384", "secret", 48},   {"HS512", "secret", 64},
    {"RS256", "RSA", 0},        {"RS384", "RSA", 0},       {"RS512", "RSA", 0},
    {"ES256", "prime256v1", 0}, {"ES384", "secp384r1", 0}, {"ES512", "secp521r1", 0},
};

static const struct algorithm *choose_algorithm(struct bytes wanted, const char *kind,
                                                struct trusted_key *out, struct error *error)
{
    struct buffer suitable = {0};
    for (const struct algorithm *each = algorithms; each < algorithms + COUNT_OF(algorithms);
         each++) {
        if (strcmp(each->kind, kind) != 0)
            continue;
        if (!wanted.size || bytes_equal(wanted, bytes_of(each->name))) {
            snprintf(out->algorithm, sizeof out->algorithm, "%s", each->name);
            buffer_free(&suitable);
            return each;
        }
        buffer_printf(&suitable, "%s%s", suitable.size ? " or " : "", each->name);
    }
    if (suitable.size)
        error_set(error, ERR_MESSAGE_BADLY_FORMED, "with this key, the algorithm must be %s",
                  buffer_string(&suitable));
    else
        error_set(error, ERR_MESSAGE_BADLY_FORMED,
                  "the key must be RSA, or on the curve P-256, P-384 or P-521, not %s", kind);
    buffer_free(&suitable);
    return NULL;
}

/* What follows `marker`; without `data` if it is not there. */
static struct bytes after(struct bytes text, const char *marker)
{
    const char *found = text.size ? memmem(text.data, text.size, marker, strlen(marker)) : NULL;
    return found ? bytes_from(text, (size_t)(found - text.data) + strlen(marker)) : NO_BYTES;
}

bool key_check_not_private(struct bytes text, struct error *error)
{
    bool is_private = after(text, "PRIVATE KEY").data ||
                      (after(text, "\"kty\"").data && after(text, "\"d\"").data);
    return !is_private ||
           REFUSE(error, "that is a private key, which should stay with the application. Give its "
                         "public key, as 'openssl pkey -in FILE -pubout' prints it");
}

static bool take_secret(struct bytes secret, struct bytes wanted, struct trusted_key *out,
                        struct error *error)
{
    if (!key_check_not_private(secret, error))
        return false;
    if (after(secret, "-----BEGIN").data)
        return REFUSE(error, "that is a public key, which anyone could use as a secret");
    const struct algorithm *algorithm = choose_algorithm(wanted, "secret", out, error);
    if (!algorithm)
        return false;
    if (secret.size < algorithm->secret_bytes || secret.size > SECRET_MAX_BYTES)
        return REFUSE(error, "a secret for %s must have %zu to %d bytes, and this has %zu",
                      algorithm->name, algorithm->secret_bytes, SECRET_MAX_BYTES, secret.size);
    bool is_seen[256] = {0};
    size_t distinct = 0;
    for (size_t i = 0; i < secret.size; i++) {
        distinct += !is_seen[(uint8_t)secret.data[i]];
        is_seen[(uint8_t)secret.data[i]] = true;
    }
    memcpy(out->material, secret.data, out->material_size = secret.size);
    return distinct >= SECRET_MIN_DISTINCT_BYTES ||
           REFUSE(error, "that secret is easy to guess; 'openssl rand -hex 32' makes a good one");
}

/* OpenSSL's own reader refuses PEM that has been indented, or has lost its line ends, or has them
 * as \n from a variable. */
static bool decode_pem(struct bytes text, struct buffer *der)
{
    struct bytes body = after(after(text, "-----BEGIN"), "-----");
    struct buffer base64 = {0};
    for (size_t i = 0; i < body.size && body.data[i] != '-'; i++) {
        if (body.data[i] == '\\')
            i++;
        else if (!isspace((uint8_t)body.data[i]))
            buffer_add_char(&base64, body.data[i]);
    }
    bool is_valid = base64_decode(buffer_bytes(&base64), der);
    buffer_free(&base64);
    return is_valid;
}

/* A public key in either form, or a certificate's. */
static EVP_PKEY *parse_public_key(struct bytes text)
{
    struct buffer der = {0};
    EVP_PKEY *key = NULL;
    if (decode_pem(text, &der)) {
        const uint8_t *data = (uint8_t *)der.data;
        X509 *certificate = d2i_X509(NULL, &(const uint8_t *){data}, (long)der.size);
        key = certificate ? X509_get_pubkey(certificate)
                          : d2i_PUBKEY(NULL, &(const uint8_t *){data}, (long)der.size);
        if (!key)
            key = d2i_PublicKey(EVP_PKEY_RSA, NULL, &data, (long)der.size);
        X509_free(certificate);
    }
    buffer_free(&der);
    return key;
}

/* OpenSSL's check would hold the loop, as it tests whether the modulus is prime. */
static bool check_rsa(const EVP_PKEY *key, struct error *error)
{
    int bits = EVP_PKEY_get_bits(key);
    size_t exponent = 0;
    if (bits < RSA_MIN_BITS || bits > RSA_MAX_BITS)
        return REFUSE(error, "an RSA key must have %d to %d bits, and this has %d", RSA_MIN_BITS,
                      RSA_MAX_BITS, bits);
    EVP_PKEY_get_size_t_param(key, OSSL_PKEY_PARAM_RSA_E, &exponent);
    return (exponent >= RSA_F4 && exponent % 2) ||
           REFUSE(error, "an RSA key's exponent must be odd, at least 65537, and fit 64 bits");
}

static bool check_point(EVP_PKEY *key, struct error *error)
{
    EVP_PKEY_CTX *context = must_have(EVP_PKEY_CTX_new(key, NULL));
    bool is_valid = EVP_PKEY_public_check_quick(context) == 1;
    EVP_PKEY_CTX_free(context);
    return is_valid || REFUSE(error, "the key is no valid point of its curve");
}

static bool write_pem(EVP_PKEY *key, struct trusted_key *out, struct error *error)
{
    BIO *pem = must_have(BIO_new(BIO_s_mem()));
    bool fits = PEM_write_bio_PUBKEY(pem, key) && BIO_ctrl_pending(pem) <= sizeof out->material &&
                BIO_read_ex(pem, out->material, sizeof out->material, &out->material_size);
    BIO_free(pem);
    return fits || REFUSE(error, "the key is too large");
}

static bool take_public_key(struct bytes text, struct bytes wanted, struct trusted_key *out,
                            struct error *error)
{
    if (!key_check_not_private(text, error))
        return false;
    EVP_PKEY *key = parse_public_key(text);
    const char *type = key ? EVP_PKEY_get0_type_name(key) : NULL;
    char kind[64];
    if (type && !EVP_PKEY_get_group_name(key, kind, sizeof kind, NULL))
        snprintf(kind, sizeof kind, "%s", type);
    bool is_taken =
        (type || REFUSE(error, "the public key must be PEM, which starts with -----BEGIN PUBLIC "
                               "KEY-----, or a certificate")) &&
        choose_algorithm(wanted, kind, out, error) &&
        (EVP_PKEY_is_a(key, "RSA") ? check_rsa(key, error) : check_point(key, error)) &&
        write_pem(key, out, error);
    EVP_PKEY_free(key);
    ERR_clear_error();
    return is_taken;
}

static bool take_material(const value *body, struct trusted_key *out, struct error *error)
{
    const value *secret = value_get(body, "secret"), *encoded = value_get(body, "secret_base64"),
                *public_key = value_get(body, "public_key");
    struct bytes wanted = value_bytes(value_get(body, "algorithm"));
    if (!!secret + !!encoded + !!public_key != 1)
        return REFUSE(error, "give exactly one of secret, secret_base64 and public_key");
    if (public_key)
        return take_public_key(value_bytes(public_key), wanted, out, error);
    struct buffer plain = {0};
    if (secret)
        utf8_write(&(struct utf8_writer){0}, &plain, value_bytes(secret));
    bool is_taken = (secret || base64_decode(value_bytes(encoded), &plain) ||
                     REFUSE(error, "the secret is not base64")) &&
                    take_secret(buffer_bytes(&plain), wanted, out, error);
    buffer_free(&plain);
    return is_taken;
}

/* A misspelled audience must not make a key trusted for all. */
static bool check_members(const value *body, struct error *error)
{
    static const char *const texts[] = {"algorithm",  "secret", "secret_base64",
                                        "public_key", "issuer", "audience"};
    for (size_t i = 0; value_is(body, MSGPACK_OBJECT_MAP) && i < body->via.map.size; i++) {
        const msgpack_object_kv *member = &body->via.map.ptr[i];
        struct bytes name = value_bytes(&member->key);
        bool is_valid =
            bytes_equal(name, BYTES("admin")) && member->val.type == MSGPACK_OBJECT_BOOLEAN;
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            is_valid |= bytes_equal(name, bytes_of(texts[j])) && value_bytes(&member->val).size;
        if (!is_valid)
            return REFUSE(error,
                          "a key has only algorithm, secret, secret_base64, public_key, issuer "
                          "and audience, as text that is not empty, and admin, as a boolean");
    }
    return true;
}

static bool take_claim(const value *body, const char *name, char out[KEY_CLAIM_MAX_BYTES + 1],
                       struct error *error)
{
    struct bytes text = value_bytes(value_get(body, name));
    if (!label_check(text, name, KEY_CLAIM_MAX_BYTES, error))
        return false;
    bytes_place(&out, text);
    return true;
}

bool key_check_name(struct bytes name, struct error *error)
{
    bool is_valid = name.size && name.size <= KEY_NAME_MAX_BYTES && name.data[0] != '.';
    for (size_t i = 0; is_valid && i < name.size; i++) {
        char c = name.data[i];
        is_valid = isalnum((uint8_t)c) || c == '-' || c == '_' || c == '.';
    }
    return is_valid ||
           REFUSE(error,
                  "a key's name has 1 to %d letters, digits, '-', '_' and, after the first, '.'",
                  KEY_NAME_MAX_BYTES);
}

bool key_request_read(struct bytes name, const value *body, struct trusted_key *out,
                      struct error *error)
{
    *out = (struct trusted_key){.grants_admin = value_is_true(value_get(body, "admin"))};
    snprintf(out->name, sizeof out->name, "%.*s", BYTES_ARGS(name));
    return key_check_name(name, error) && check_members(body, error) &&
           take_claim(body, "issuer", out->issuer, error) &&
           take_claim(body, "audience", out->audience, error) && take_material(body, out, error);
}
