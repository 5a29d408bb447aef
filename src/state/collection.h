/* collection: walks the keys of a collection's documents, deleted ones included.
 *
 * A walk meets each document that existed at its start once, in the order of keys, and perhaps
 * later ones. It borrows nothing between calls, so the state may change or be replaced. */
#pragma once

#include "state/state.h"

struct collection_walk;

/* `prefix` is what the keys start with. */
struct collection_walk *collection_walk_start(const struct state *state, struct bytes prefix);

/* The key lasts until the next call. False at the end. */
bool collection_walk_next(struct collection_walk *walk, const struct state *state,
                          struct bytes *key);

void collection_walk_free(struct collection_walk *walk);
