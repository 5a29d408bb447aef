/* url: where a node serves its clients, as members tell each other and them. */
#pragma once

#include "base/buffer.h"

/* With the terminator. */
#define URL_MAX_BYTES 256

/* http or https, a host, and perhaps a port and a path. No user, query or final slash. */
bool url_is_valid(struct bytes url);

bool url_is_https(const char *url);

/* Percent-encodes all but letters, digits and what is in `kept`. */
void url_add_encoded(struct buffer *out, struct bytes utf8, const char *kept);
