/* origin: a web page's scheme, host and port, in the one form in which browsers send them. */
#pragma once

#include "base/buffer.h"

/* With the terminator. */
#define ORIGIN_MAX_BYTES 288

struct web_origin {
    char text[ORIGIN_MAX_BYTES];
};

/* Takes one as people type it: with capitals, a final slash or the default port. Returns NULL, or
 * else what is wrong with it. */
const char *origin_parse(struct bytes typed, struct web_origin *out);

/* That of a URL, which may have a path. */
bool origin_of_url(struct bytes url, struct web_origin *out);

/* Takes the next word of a list that commas or spaces separate. False at its end. */
bool origin_list_next(struct bytes *list, struct bytes *out);

/* Equal, or so but for naming loopback in different ways. */
bool origins_are_alike(struct bytes a, struct bytes b);
