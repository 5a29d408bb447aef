/* document: one document in memory, and the cache of them.
 *
 * A document stays until its changes are merged and its locks are gone, so whatever is not in
 * memory is current in the store. Pointers to documents last until documents_evict, and to a
 * lock's name for as long as it has locks. */
#pragma once

#include "base/error.h"
#include "state/checkpoints.h"
#include "state/keys.h"
#include "state/state.h"
#include "state/version_names.h"

/* A resend that was refused, so that its delayed original is refused too. */
struct refusal {
    UT_hash_handle hh;
    struct bytes key;    /* the end of its record's key */
    struct bytes reason; /* a packed result */
    bool frozen;
};

/* What users say about a document. An empty title stands for its id. */
struct description {
    struct bytes title, folder, owner;
};

struct document {
    UT_hash_handle hh;
    struct bytes key;
    uint64_t number; /* stands for the key in other records; 0 until something is stored */
    enum document_type type;
    uint64_t version;
    uint64_t created_version;        /* of the latest create */
    uint64_t created_ms, changed_ms; /* by the wall clock of the leader of the time */

    struct bytes title, folder, owner, editor; /* owned */
    /* So that a listing loads no text. In the trash, as they were before. */
    uint64_t listed_type, size_bytes, row_count;
    uint64_t trashed_version; /* the last at which it existed, if it is deleted; or 0 */
    uint64_t listed_ms;       /* its `changed_ms` as the catalog has it */

    struct rope rope; /* has its chunks only if text_loaded */
    uint64_t first_chunk_id;
    struct text_load *load; /* while it is being loaded in turns */
    struct staging *staging;
    bool text_loaded;
    bool stored_text_obsolete;

    struct history history;
    struct checkpoints checkpoints;
    struct version_names names; /* through past_names */
    uint64_t oldest_version;    /* whose edit is kept */
    uint64_t cut_ms, latest_ms; /* the `latest_ms` of the edit before that one, and of the newest */
    bool has_obsolete_past;     /* in the store */

    bool has_refusals;
    struct refusal *unmerged_refusals;

    bool is_strict;
    VECTOR(struct lock *) locks;   /* by start */
    VECTOR(struct lock *) waiters; /* in the order that they came */
    bool is_listed_late;
    bool is_loosened;
    bool locks_changed;

    uint64_t changed_index;
    size_t cached_bytes;
    struct document *prev, *next; /* by last use */
};

static inline bool document_is_in_trash(const struct document *document)
{
    return document->trashed_version && document->trashed_version >= document->oldest_version;
}

struct bytes document_title(const struct document *document);

/* Named locks hang on such a document, which is never stored. */
static inline bool document_is_lock_name(const struct document *document)
{
    return bytes_start_with(document->key, TOPIC_OF_NAMED_LOCK);
}

#define NO_DOCUMENT_REFUSAL "the document does not exist"
#define NOT_IN_TRASH_REFUSAL "the document is not in the trash"
#define NO_ROWS_REFUSAL "a JSON document has neither text nor rows"

/* Never NULL: a document that was never written has version 0. */
struct document *document_find(struct state *state, struct bytes key);

/* The same for a walk over many, which should not push others out of the cache. */
struct document *document_visit(struct state *state, struct bytes key);

struct rope *document_text(struct state *state, struct document *document);

/* Whether document_text would be quick. If not, it is loaded in turns of documents_load. */
bool document_is_at_hand(struct state *state, struct document *document);

/* Does a short slice of that work. False if there was none. */
bool documents_load(struct state *state);

/* The edit that applied to `version`, borrowed until the next call for this document. NULL if it
 * is no longer kept. */
struct edit *document_edit(struct state *state, struct document *document, uint64_t version);

/* Applies the edit, and takes over the caller's reference. False if it does not fit. If its
 * `result` is given, that only changes places with the text. */
bool document_apply(struct state *state, struct document *document, struct edit *edit,
                    struct rope *result);

void document_describe(struct state *state, struct document *document,
                       const struct description *description);

/* Whoever changes a document calls this, so that it is merged. */
void document_mark_changed(struct state *state, struct document *document);

void document_add_refusal(struct state *state, struct document *document,
                          const struct authorship *author, struct bytes reason);

/* Returns the reason, which lasts for this decision, or nothing. */
struct bytes document_find_refusal(struct state *state, struct document *document,
                                   const struct authorship *author);

void document_freeze(struct state *state, struct document *document, struct batch *batch);
void document_note_merged(struct state *state, struct document *document);

/* Only for one that is merged, and has neither locks nor waiters. */
void document_free(struct state *state, struct document *document);
void documents_evict(struct state *state, size_t limit_bytes);
void documents_free(struct state *state);
