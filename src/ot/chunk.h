/* chunk: a bounded piece of a document, with the ids of the rows that end in it.
 *
 * A chunk changes only while it has one holder, so a snapshot is just a list of references, and
 * any thread that holds one may read it. */
#pragma once

#include <stdatomic.h>

#include "base/value.h"
#include "ot/delta.h"
#include "ot/nesting.h"

/* Bounds a chunk's weight, unless it is a single embed. Two then fit an LMDB page. */
#define CHUNK_MAX_WEIGHT 1536

struct measure {
    size_t size_bytes; /* text as UTF-8, embeds and attributes */
    size_t units;
    size_t newlines;
};

struct chunk {
    atomic_size_t references;
    struct measure measure;
    struct nesting nesting;
    uint32_t spare_bytes; /* after the last run's text */
    size_t weight;
    uint64_t *row_ids; /* one for each newline */
    size_t run_count;
    struct component runs[];
};

static inline void measure_add(struct measure *sum, const struct measure *more)
{
    sum->size_bytes += more->size_bytes;
    sum->units += more->units;
    sum->newlines += more->newlines;
}

struct measure component_measure(const struct component *insert);

/* What `insert` adds to a chunk's weight after `before`, which is NULL at the start. The first
 * run's attributes are free, or large ones would leave no room for text. */
size_t chunk_run_weight(const struct component *before, const struct component *insert);

/* Copies `inserts`, joining like neighbours. The caller fills in the row ids. */
struct chunk *chunk_new(struct delta inserts);
struct chunk *chunk_hold(struct chunk *chunk);
void chunk_release(struct chunk *chunk);

/* Gives up the caller's reference for one to an equal chunk that nobody else holds, and that has
 * room for `extra_bytes` more. */
struct chunk *chunk_unshare(struct chunk *chunk, size_t extra_bytes);

/* A change within one run of text, which adds and removes no newline and leaves some of the run. */
struct chunk_splice {
    size_t run, offset_bytes, removed_bytes;
    struct bytes inserted;
    struct measure growth; /* wraps when more is removed */
    bool has_markers;
};

/* The chunk must come from chunk_unshare, and not hold the inserted bytes. */
void chunk_splice(struct chunk *chunk, const struct chunk_splice *splice);

bool chunk_find_row(const struct chunk *chunk, uint64_t id, size_t *place);

/* Packs [runs, row ids], each id as its difference from the one before. */
void chunk_pack(struct buffer *out, const struct chunk *chunk);

/* NULL if malformed. */
struct chunk *chunk_unpack(struct arena *arena, const value *packed);
