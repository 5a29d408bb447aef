/* table: uthash and utlist, set up so that clients cannot choose names that collide. */
#pragma once

#include "base/logging.h"
#include "base/seal.h"

/* Drawn at start. Tables iterate in insertion order, so it affects no result. */
extern uint64_t table_seed;

#define HASH_FUNCTION(key, size, hash) \
    ((hash) = (unsigned)checksum((struct bytes){(const char *)(key), (size)}, table_seed))
#define uthash_fatal(message) fatal("%s", message)

#include <uthash.h>
#include <utlist.h>

/* For items with a handle `hh` and a `struct bytes key` that they own. */
#define TABLE_FIND(table, wanted, out) HASH_FIND(hh, table, (wanted).data, (wanted).size, out)
#define TABLE_ADD(table, item) HASH_ADD_KEYPTR(hh, table, (item)->key.data, (item)->key.size, item)

/* HASH_DELETE, with an invariant spelled out that the static analyser cannot see by itself. */
#define TABLE_DELETE(handle, table, item)                               \
    do {                                                                \
        ASSERT((table) && ((table) == (item)) == !(item)->handle.prev); \
        HASH_DELETE(handle, table, item);                               \
    } while (0)
