/* restore: keeps the Redis port's counters from going back when a backup is restored. */
#pragma once

#include "state/state.h"

/* Adds `jump` to each string without expiry that holds an integer, stopping at 2^63 - 1, and
 * returns how many there are. With 0 it only counts. This sets the ledger itself, outside the log,
 * so it is only for a state that no node is running on. */
size_t redis_counters_jump(struct state *state, uint64_t jump);
