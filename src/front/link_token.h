/* link_token: a share link as a client presents it: rl_SECRET, to which a guest adds .SECRET.NAME.
 */
#pragma once

#include "front/identity.h"

#define LINK_PREFIX "rl_"

static inline bool link_token_is(struct bytes token)
{
    return bytes_start_with(token, BYTES(LINK_PREFIX));
}

/* Fills an empty buffer. */
void link_token_draw(struct buffer *out);

/* Free the identity on failure too. */
bool link_token_verify(const struct state *state, struct bytes token, struct identity *out,
                       struct error *error);
