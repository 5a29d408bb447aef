#include "net/server_tls.h"

#include <openssl/err.h>

#include "base/memory.h"

static const char *failure_reason(void)
{
    unsigned long code = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return reason ? reason : "unknown reason";
}

static bool read_files(SSL_CTX *tls, const char *certificate_path, const char *key_path,
                       struct error *error)
{
    if (!SSL_CTX_use_certificate_chain_file(tls, certificate_path))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "cannot read %s as a certificate in PEM: %s",
                    certificate_path, failure_reason());
    if (!SSL_CTX_use_PrivateKey_file(tls, key_path, SSL_FILETYPE_PEM) ||
        !SSL_CTX_check_private_key(tls))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "cannot use %s as the certificate's key, in PEM and without a passphrase: %s",
                    key_path, failure_reason());
    return true;
}

SSL_CTX *server_tls_load(const char *certificate_path, const char *key_path, struct error *error)
{
    SSL_CTX *tls = must_have(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(tls, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_default_passwd_cb_userdata(tls, ""); /* or OpenSSL would wait for a terminal */
    if (read_files(tls, certificate_path, key_path, error))
        return tls;
    SSL_CTX_free(tls);
    return NULL;
}
