#include "net/certificates.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/crypto.h"

#define NODE_NAME_PREFIX "rowlock node "
#define DAY_SECONDS 86400L
#define AUTHORITY_SECONDS (DAY_SECONDS * 365 * 100)

/* So that a member whose clock is behind still accepts a new certificate. */
#define BACKDATE_DAYS 30

static void check(bool succeeded)
{
    if (!succeeded)
        fatal("cannot make a certificate: %s", ERR_error_string(ERR_get_error(), NULL));
}

static BIO *reading(struct bytes pem)
{
    return must_have(BIO_new_mem_buf(pem.size ? pem.data : "", (int)pem.size));
}

static EVP_PKEY *read_key(struct bytes pem)
{
    BIO *input = reading(pem);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, "");
    BIO_free(input);
    return key;
}

static X509 *read_certificate(struct bytes pem, int skipped)
{
    BIO *input = reading(pem);
    for (; skipped; skipped--)
        X509_free(PEM_read_bio_X509(input, NULL, NULL, NULL));
    X509 *certificate = PEM_read_bio_X509(input, NULL, NULL, NULL);
    BIO_free(input);
    return certificate;
}

/* Without an issuer, the new key is an authority that signs for itself. */
static void create(const char *name, long seconds, X509 *issuer, EVP_PKEY *issuer_key,
                   struct buffer *out)
{
    EVP_PKEY *key = must_have(EVP_EC_gen("P-256"));
    X509 *certificate = must_have(X509_new());
    X509_EXTENSION *constraints = must_have(X509V3_EXT_conf_nid(
        NULL, NULL, NID_basic_constraints, issuer ? "critical,CA:FALSE" : "critical,CA:TRUE"));
    BIO *pem = must_have(BIO_new(BIO_s_mem()));
    uint64_t serial;
    random_fill(&serial, sizeof serial);

    check(X509_set_version(certificate, X509_VERSION_3) &&
          ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial) &&
          X509_time_adj_ex(X509_getm_notBefore(certificate), -BACKDATE_DAYS, 0, NULL) &&
          X509_time_adj_ex(X509_getm_notAfter(certificate), 0, seconds, NULL) &&
          X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                     MBSTRING_ASC, (const uint8_t *)name, -1, -1, 0) &&
          X509_set_issuer_name(certificate, X509_get_subject_name(issuer ? issuer : certificate)) &&
          X509_set_pubkey(certificate, key) && X509_add_ext(certificate, constraints, -1) &&
          X509_sign(certificate, issuer ? issuer_key : key, EVP_sha256()));
    check(PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL) &&
          PEM_write_bio_X509(pem, certificate) && (!issuer || PEM_write_bio_X509(pem, issuer)));
    size_t size = BIO_ctrl_pending(pem);
    BIO_read(pem, buffer_extend(out, size), (int)size);

    BIO_free(pem);
    X509_EXTENSION_free(constraints);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

void authority_create(struct buffer *out)
{
    struct buffer name = {0};
    buffer_add(&name, BYTES("rowlock cluster "));
    random_text_add(&name, 9);
    create(buffer_string(&name), AUTHORITY_SECONDS, NULL, NULL, out);
    buffer_free(&name);
}

static bool pin_certificate(const X509 *certificate, char pin[AUTHORITY_PIN_BYTES])
{
    return certificate && X509_digest(certificate, EVP_sha256(), (uint8_t *)pin, NULL);
}

void authority_pin(struct bytes authority, char pin[AUTHORITY_PIN_BYTES])
{
    X509 *certificate = read_certificate(authority, 0);
    check(pin_certificate(certificate, pin));
    X509_free(certificate);
}

void identity_create(struct bytes authority, uint64_t id, uint64_t lifetime_ms, struct buffer *out)
{
    char name[64];
    snprintf(name, sizeof name, NODE_NAME_PREFIX "%" PRIu64, id);
    X509 *issuer = read_certificate(authority, 0);
    EVP_PKEY *issuer_key = read_key(authority);
    check(issuer && issuer_key);
    create(name, (long)(lifetime_ms / 1000), issuer, issuer_key, out);
    X509_free(issuer);
    EVP_PKEY_free(issuer_key);
}

static bool is_signed_by(X509 *certificate, const X509 *issuer)
{
    return certificate && issuer && X509_verify(certificate, X509_get0_pubkey(issuer)) > 0;
}

/* OpenSSL compares only the public half with the certificate. */
static bool halves_match(EVP_PKEY *key)
{
    EVP_PKEY_CTX *context = key ? EVP_PKEY_CTX_new(key, NULL) : NULL;
    bool match = context && EVP_PKEY_pairwise_check(context) > 0;
    EVP_PKEY_CTX_free(context);
    return match;
}

SSL_CTX *identity_tls(struct bytes identity)
{
    SSL_CTX *tls = must_have(SSL_CTX_new(TLS_method()));
    X509 *certificate = read_certificate(identity, 0), *authority = read_certificate(identity, 1);
    EVP_PKEY *key = read_key(identity);
    bool valid = is_signed_by(certificate, authority) && is_signed_by(authority, authority) &&
                 certificate_node_id(certificate) && halves_match(key) &&
                 SSL_CTX_use_certificate(tls, certificate) && SSL_CTX_use_PrivateKey(tls, key) &&
                 SSL_CTX_add1_chain_cert(tls, authority) &&
                 X509_STORE_add_cert(SSL_CTX_get_cert_store(tls), authority) &&
                 SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION) &&
                 SSL_CTX_set_num_tickets(tls, 0);
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
    X509_free(certificate);
    X509_free(authority);
    EVP_PKEY_free(key);
    if (valid)
        return tls;
    ERR_clear_error();
    SSL_CTX_free(tls);
    return NULL;
}

static int verify_with_pin(X509_STORE_CTX *verification, void *wanted)
{
    STACK_OF(X509) *chain = X509_STORE_CTX_get0_untrusted(verification);
    char pin[AUTHORITY_PIN_BYTES];
    for (int i = 0; i < sk_X509_num(chain); i++)
        if (pin_certificate(sk_X509_value(chain, i), pin) && memcmp(pin, wanted, sizeof pin) == 0)
            X509_STORE_add_cert(X509_STORE_CTX_get0_store(verification), sk_X509_value(chain, i));
    return X509_verify_cert(verification) > 0;
}

SSL_CTX *pinned_tls(const char pin[AUTHORITY_PIN_BYTES])
{
    SSL_CTX *tls = must_have(SSL_CTX_new(TLS_client_method()));
    check(SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION));
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_cert_verify_callback(tls, verify_with_pin, (void *)pin);
    return tls;
}

bool certificate_is_from(X509 *certificate, struct bytes authority)
{
    X509 *issuer = read_certificate(authority, 0);
    bool is_signed = is_signed_by(certificate, issuer);
    ERR_clear_error();
    X509_free(issuer);
    return is_signed;
}

int64_t certificate_seconds_left(const X509 *certificate)
{
    int days = 0, seconds = 0;
    ASN1_TIME_diff(&days, &seconds, NULL, X509_get0_notAfter(certificate));
    return days * DAY_SECONDS + seconds;
}

uint64_t certificate_node_id(const X509 *certificate)
{
    char name[64];
    uint64_t id;
    bool valid = certificate &&
                 X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name,
                                           sizeof name) > 0 &&
                 bytes_start_with(bytes_of(name), BYTES(NODE_NAME_PREFIX)) &&
                 bytes_to_number(bytes_of(name + strlen(NODE_NAME_PREFIX)), &id);
    return valid ? id : 0;
}
