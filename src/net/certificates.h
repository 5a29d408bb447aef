/* certificates: the cluster's own authority, and the identities that it gives to members.
 *
 * Keys and certificates are passed as PEM. Where a function needs both, one text holds both. */
#pragma once

#include <openssl/ssl.h>

#include "base/buffer.h"

#define AUTHORITY_PIN_BYTES 32

/* Of a first certificate. A running member replaces it according to its own settings. */
#define FIRST_CERTIFICATE_MS (90ULL * 24 * 3600 * 1000)

/* Appends a new key and its self-signed certificate. */
void authority_create(struct buffer *out);

/* The hash of its certificate. */
void authority_pin(struct bytes authority, char pin[AUTHORITY_PIN_BYTES]);

/* Appends a new key, its certificate as node `id`, and the authority's certificate. */
void identity_create(struct bytes authority, uint64_t id, uint64_t lifetime_ms, struct buffer *out);

/* For both ends of a link between members. NULL if `identity` is damaged anywhere.
 * It lets a client show no certificate, but never a wrong one. */
SSL_CTX *identity_tls(struct bytes identity);

/* For a node that has no identity yet, and trusts only the authority with that pin. The pin must
 * outlast it. */
SSL_CTX *pinned_tls(const char pin[AUTHORITY_PIN_BYTES]);

/* The node that a certificate names, or 0. */
uint64_t certificate_node_id(const X509 *certificate);

bool certificate_is_from(X509 *certificate, struct bytes authority);

/* Negative once it has expired. */
int64_t certificate_seconds_left(const X509 *certificate);
