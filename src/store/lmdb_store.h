/* lmdb_store: the store in one LMDB file. Any failure of LMDB or of the disk stops the process. */
#pragma once

#include "store/store.h"

#define STORE_FILE "store.mdb"

/* Address space, not disk or memory. It is ample because growing ends all open views. */
#define LMDB_HEADROOM_BYTES (64 * KIB * MIB)

/* The map grows by itself, to twice what is in use plus `headroom_bytes`. */
struct store *lmdb_store_open(const char *directory, size_t headroom_bytes);

/* For tools. A node may be using the store meanwhile. */
struct store *lmdb_store_open_to_read(const char *directory);

void lmdb_store_close(struct store *store);
