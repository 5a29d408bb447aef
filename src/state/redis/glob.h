/* glob: the patterns of KEYS, SCAN and PSUBSCRIBE.
 *
 * Matching follows every way through the pattern at once, a bit for each, so it takes one step for
 * each byte of the text whatever the pattern is. */
#pragma once

#include "base/bytes.h"

#define GLOB_REFUSAL "ERR a pattern can have 127 characters, not counting *"

/* Bit n stands for having matched n parts. */
typedef unsigned __int128 glob_places;

struct glob {
    glob_places passes[256]; /* where each byte matches the next part */
    glob_places stays;       /* where there is a star */
    glob_places end;
};

/* False if it is too long. */
bool glob_compile(struct bytes pattern, struct glob *out);
bool glob_matches(const struct glob *glob, struct bytes text);
