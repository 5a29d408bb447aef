/* founding: starts an epoch in a store, while no node runs on it. */
#pragma once

#include "consensus/disk.h"
#include "state/state.h"

/* Fills an empty store. All founding members get the same. */
void cluster_found(struct store *store, uint64_t epoch, const struct charter *charter);

/* Applies all that the log holds beyond the state, committed or not, in memory only. Returns the
 * highest term that the disk knows of. */
uint64_t state_apply_log(struct state *state, struct disk *disk);

/* Makes the state that of a new cluster, without sessions or locks, and stores it in one step. The
 * term must be above any in the log, which then no longer continues the store. */
void cluster_refound(struct state *state, uint64_t epoch, uint64_t term,
                     const struct charter *charter);
