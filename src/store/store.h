/* store: sorted, checksummed records, written in atomic batches.
 *
 * The loop reads while a worker writes one batch at a time. A read sees a batch whole or not at
 * all. A damaged record stops the node, so that it is never served. */
#pragma once

#include "base/buffer.h"

/* LMDB's limit. No key is empty. */
#define STORE_KEY_MAX_BYTES 511

struct record {
    struct bytes key, value;
};

/* Return false to stop. The record lasts only for the call. */
typedef bool record_visitor(void *context, struct record record);

struct batch;
struct store;

/* Steps that are packed only when their batch is written, so that the loop need not. This starts
 * one allocation, which the batch frees. */
struct deferred_steps {
    /* On the writer's thread. The store is as it was when they were deferred. */
    void (*pack)(struct deferred_steps *self, struct store *store, struct batch *batch);
    /* Optional. On any thread, whether or not they have been packed. */
    void (*release)(struct deferred_steps *self);
    size_t place; /* among the other steps */
};

struct batch {
    struct buffer steps;
    size_t open_value; /* where the value being written starts */
    VECTOR(struct deferred_steps *) deferred;
};

/* The store as it was at one moment. One thread at a time may use it. */
struct store_view;

/* What a backend provides. It sees values with their seals. */
struct store {
    void (*scan)(struct store *store, struct bytes from, record_visitor *visit, void *context);
    /* Visits the last record whose key is at most `key`, if there is one. */
    void (*floor)(struct store *store, struct bytes key, record_visitor *visit, void *context);
    /* As store_write, for a batch in which nothing is deferred. */
    bool (*write)(struct store *store, const struct batch *batch);
    uint64_t (*size_bytes)(struct store *store);

    struct store_view *(*open_view)(struct store *store);
    /* False if the store had to give the view up, to grow or to be replaced. */
    bool (*scan_view)(struct store_view *view, struct bytes from, record_visitor *visit,
                      void *context);
    void (*close_view)(struct store_view *view);

    /* An empty store, which is then either dropped or takes this one's place, atomically.
     * For the latter, no batch may be under way. */
    struct store *(*open_successor)(struct store *store);
    void (*close_successor)(struct store *store, struct store *successor, bool takes_over);
};

/* Visits the records whose keys start with `prefix`, in order. */
void store_scan(struct store *store, struct bytes prefix, record_visitor *visit, void *context);
void store_scan_from(struct store *store, struct bytes prefix, struct bytes from,
                     record_visitor *visit, void *context);

/* Copies to `arena` the last record at or before `key` that shares its first `prefix_size` bytes.
 */
bool store_floor(struct store *store, struct bytes key, size_t prefix_size, struct arena *arena,
                 struct record *out);

static inline bool store_get(struct store *store, struct bytes key, struct arena *arena,
                             struct record *out)
{
    return store_floor(store, key, key.size, arena, out);
}

/* Finds the same record without reading it, so that nothing vouches for the answer. Returns its
 * size, or 0. Its key must be as long as `key`, and is copied to `found_key`. */
size_t store_peek_floor(struct store *store, struct bytes key, size_t prefix_size, char *found_key);

/* Visits that record in a view, if it is there. False if the view has been given up. */
bool store_visit_in_view(struct store *store, struct store_view *view, struct bytes key,
                         record_visitor *visit, void *context);

/* Returns once the batch is synced. False, with nothing changed, if the disk is full. */
bool store_write(struct store *store, struct batch *batch);

/* For tools, which cannot wait for room. */
void store_write_or_stop(struct store *store, struct batch *batch);

/* Takes the seal off the value. Returns NULL, or else what is wrong with the record. */
const char *record_unseal(struct record *record);

void record_describe_damage(struct buffer *out, struct bytes key, const char *problem);

_Noreturn void store_report_damage(struct bytes key, const char *problem);

/* Returns the buffer to pack the value into. batch_end_put closes it. */
struct buffer *batch_begin_put(struct batch *batch, struct bytes key);
void batch_end_put(struct batch *batch, struct bytes key);
void batch_delete(struct batch *batch, struct bytes key);
void batch_delete_prefix(struct batch *batch, struct bytes prefix);
void batch_delete_range(struct batch *batch, struct bytes from, struct bytes until);
void batch_defer(struct batch *batch, struct deferred_steps *steps);

/* Leaves it empty. */
void batch_free(struct batch *batch);

enum batch_action {
    BATCH_PUT,
    BATCH_APPEND, /* a put above all keys so far, which fills pages fully */
    BATCH_DELETE,
    BATCH_DELETE_PREFIX,
    BATCH_DELETE_RANGE /* up to the key that its value holds, unsealed */
};

struct batch_step {
    enum batch_action action;
    struct record record;
};

/* Whether a step that deletes takes `key`, which is not before its own. */
bool batch_step_deletes(const struct batch_step *step, struct bytes key);

/* Adds a step whose value, if it has one, is sealed already. */
void batch_add_step(struct batch *batch, struct batch_step step);

/* Reads the first step of `*steps` and moves past it. False if no whole step is left. */
bool batch_next_step(struct bytes *steps, struct batch_step *out);
