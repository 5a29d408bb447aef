/* server_tls: TLS for clients, with the administrator's own certificate. */
#pragma once

#include <openssl/ssl.h>

#include "base/error.h"

/* Both files are PEM. The first holds the certificate and then its chain. NULL on failure. */
SSL_CTX *server_tls_load(const char *certificate_path, const char *key_path, struct error *error);
