/* history: a document's edits. The unmerged ones are in memory; the rest are in the store, in
 * packs of consecutive versions. No pack reaches across a checkpoint. */
#pragma once

#include "state/edit.h"
#include "store/store.h"

struct edit_run {
    VECTOR(struct edit *) edits; /* of consecutive versions */
    size_t size_bytes;
};

void edit_run_clear(struct edit_run *run);

struct history {
    struct edit_run unmerged;
    size_t frozen_count; /* how many of those the batch under way holds */
    struct edit_run last_read_pack;
};

/* Takes over the caller's reference. */
void history_add(struct history *history, struct edit *edit);

/* The edit must exist. It is borrowed until the next call on this history. */
struct edit *history_get(struct history *history, struct store *store, uint64_t document_number,
                         uint64_t version);

/* Return false to stop. The edit lasts only for the call. */
typedef bool edit_visitor(void *context, const struct edit *edit);

/* Visits the edit of `version`, which must exist, and those after it that lie with it. Faster than
 * history_get, as it keeps nothing. */
void history_walk(const struct history *history, struct store *store, uint64_t document_number,
                  uint64_t version, edit_visitor *visit, void *context);

/* The `latest_ms` of an edit that exists. */
uint64_t history_latest_ms(const struct history *history, struct store *store,
                           uint64_t document_number, uint64_t version);

/* Whether history_get would have to read a large pack, which then starts at `*pack_version`. */
bool history_is_far(const struct history *history, struct store *store, uint64_t document_number,
                    uint64_t version, uint64_t *pack_version);

/* On any thread. `out` stays empty if the view has been given up. */
void history_read_pack(struct store *store, struct store_view *view, uint64_t document_number,
                       uint64_t pack_version, uint64_t version, struct edit_run *out);

/* The next history_get finds these edits in memory. */
void history_adopt_pack(struct history *history, const struct edit_run *pack);

/* Adds the unmerged edits to `batch`, which borrows them. The previous one must be merged. */
void history_freeze(struct history *history, uint64_t document_number, struct batch *batch);
void history_note_merged(struct history *history);
void history_free(struct history *history);

/* Fills in the error for a version from before the start of history, and returns false. */
bool history_refuse_trimmed(uint64_t version, uint64_t oldest_version, struct error *error);

static inline size_t history_size_bytes(const struct history *history)
{
    return history->unmerged.size_bytes + history->last_read_pack.size_bytes;
}
