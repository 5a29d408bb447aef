/* certificates: the cluster's own authority, and the identities that it gives to members.
 *
 * Keys and certificates are passed as PEM. Where a function needs both, one text holds both. */
#pragma once

#include <openssl/ssl.h>

#include "base/buffer.h"

#define MEMBER_CERTIFICATE_DAYS 365

/* Appends a new key and its self-signed certificate. */
void authority_create(struct buffer *out);

/* Appends a new key, its certificate as node `id`, and the authority's certificate. */
void identity_create(struct bytes authority, uint64_t id, struct buffer *out);

/* For both ends of a link between members. NULL if `identity` is malformed. */
SSL_CTX *identity_tls(struct bytes identity);

/* The node that a certificate names, or 0. */
uint64_t certificate_node_id(const X509 *certificate);
