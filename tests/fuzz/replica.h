/* replica: the state machine on a store in memory, with no log or network. */
#pragma once

#include "sim/memory_store.h"
#include "state/state.h"

/* In epoch 1. */
struct state *replica_found(void);

/* Also empties the cache. */
void replica_merge(struct state *state);

/* Merges, and returns the store. */
struct store *replica_close(struct state *state);
