/* retention: the leader's walk over all documents, which cuts history that is too old. */
#pragma once

#include "state/effects.h"

/* Looks at the next few documents, if that is due. Times are by the wall clock. */
void retention_sweep(struct state *state, uint64_t now_ms, uint64_t retention_ms,
                     struct effects *effects);
