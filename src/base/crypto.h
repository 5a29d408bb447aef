/* crypto: unguessable bytes, hashes and their text forms. */
#pragma once

#include "base/buffer.h"

#define SHA256_BYTES 32

void random_fill(void *out, size_t size);
void sha256(struct bytes data, char digest[SHA256_BYTES]);
void base64_add(struct buffer *out, struct bytes data);

/* The alphabet of URLs, without padding. */
void base64url_add(struct buffer *out, struct bytes data);

/* Takes either alphabet, with or without padding. */
bool base64_decode(struct bytes text, struct buffer *out);

/* Appends `size` random bytes, at most 64, as base64url. */
void random_text_add(struct buffer *out, size_t size);
