/* scratch_store: a real LMDB store in a temporary directory. */
#pragma once

#include <unistd.h>

#include "base/files.h"
#include "base/pack.h"
#include "store/lmdb_store.h"
#include "unit/property.h"

struct scratch_store {
    struct path directory;
    struct store *store;
};

/* With no headroom, so that every test which writes much also makes the map grow. */
static inline void scratch_store_open(struct scratch_store *scratch)
{
    scratch->store = lmdb_store_open(scratch->directory.text, 0);
}

static inline struct scratch_store scratch_store_create(void)
{
    const char *parent = getenv("TMPDIR");
    struct scratch_store scratch = {path_join(parent ? parent : "/tmp", "rowlock-unit-XXXXXX"),
                                    NULL};
    CHECK(mkdtemp(scratch.directory.text));
    scratch_store_open(&scratch);
    return scratch;
}

static inline void scratch_store_reopen(struct scratch_store *scratch)
{
    lmdb_store_close(scratch->store);
    scratch_store_open(scratch);
}

/* Fails if the store left any other file behind. */
static inline void scratch_store_remove(struct scratch_store *scratch)
{
    const char *directory = scratch->directory.text;
    lmdb_store_close(scratch->store);
    CHECK(!unlink(PATH(directory, STORE_FILE)));
    CHECK(!unlink(PATH(directory, STORE_FILE "-lock")));
    CHECK(!rmdir(directory));
}

static inline void batch_put(struct batch *batch, struct bytes key, struct bytes contents)
{
    buffer_add(batch_begin_put(batch, key), contents);
    batch_end_put(batch, key);
}

/* Also frees the batch. */
static inline void write_batch(struct store *store, struct batch *batch)
{
    CHECK(store_write(store, batch));
    batch_free(batch);
}

static inline void write_record(struct store *store, struct bytes key, struct bytes contents)
{
    struct batch batch = {0};
    batch_put(&batch, key, contents);
    write_batch(store, &batch);
}

/* A record_visitor that adds each record to a buffer, so that two scans can be compared. */
static inline bool list_record(void *listing, struct record record)
{
    pack_binary(listing, record.key);
    pack_binary(listing, record.value);
    return true;
}

static inline struct bytes list_records(struct arena *arena, struct store *store,
                                        struct bytes prefix)
{
    struct buffer listing = {0};
    store_scan(store, prefix, list_record, &listing);
    return buffer_move(&listing, arena);
}
