/* snapshot: a document at one version, which later edits leave alone. It shares the chunks. */
#pragma once

#include "state/locks.h"

/* A lock as clients see it. */
struct lock_view {
    uint64_t fence;
    uint64_t session_id;
    uint64_t ticket;    /* if this is how a wait has ended */
    struct range range; /* within the text */
    bool holds_last_row, is_whole, is_path, is_held;
    struct bytes holder, path; /* owned */
};

/* The range means something only while the document's text is loaded. */
struct lock_view lock_view_make(const struct lock *lock);
void lock_view_free(struct lock_view *view);

struct snapshot {
    uint64_t version;
    uint64_t oldest_version; /* from which history goes on without a gap */
    enum document_type type;
    bool is_strict;
    struct bytes title; /* owned; only with the text */
    VECTOR(struct chunk *) chunks;
    uint64_t last_row_id;
    VECTOR(struct lock_view) locks; /* by start */
};

/* Replaces `snapshot`, which starts as all zeros. */
void snapshot_take(struct snapshot *snapshot, struct state *state, struct bytes document_key,
                   bool with_text, bool with_locks);
void snapshot_hold_chunks(struct snapshot *snapshot, const struct rope *rope);
void snapshot_free(struct snapshot *snapshot);
