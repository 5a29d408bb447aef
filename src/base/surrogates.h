/* surrogates: between text.h's text and UTF-8 that may hold lone surrogates (WTF-8). */
#pragma once

#include "base/memory.h"

/* Joins each pair into one sequence of four bytes, in place, and returns the new size. */
size_t surrogates_merge(char *text, size_t size, bool *found_lone);

/* The reverse, on a copy in `arena` if anything changes. False if it is not WTF-8. */
bool surrogates_split(struct arena *arena, struct bytes *text);
