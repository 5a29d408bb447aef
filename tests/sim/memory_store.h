/* memory_store: a store in a sorted array. A batch is atomic, and outlasts a simulated crash. */
#pragma once

#include "sim/storage_step.h"
#include "store/store.h"

struct store *memory_store_open(void);
void memory_store_close(struct store *store);

void memory_store_watch(struct store *store, struct storage_watcher *watcher);

/* While it is full, every batch is refused. */
void memory_store_set_full(struct store *store, bool is_full);

bool memory_stores_equal(struct store *a, struct store *b);
void memory_store_copy(struct store *to, struct store *from);

/* Flips a bit in the value of the first record at or after `key`. */
void memory_store_damage(struct store *store, struct bytes key);
