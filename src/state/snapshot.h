/* snapshot: a document at one version, which later edits leave alone. It shares the chunks. */
#pragma once

#include "state/locks.h"

/* A lock as clients see it. */
struct lock_view {
    uint64_t fence;
    uint64_t session_id;
    struct range range; /* within the text */
    bool holds_last_row;
    struct bytes holder; /* owned */
};

/* The range means something only while the document's text is loaded. */
struct lock_view lock_view_make(const struct lock *lock);

struct snapshot {
    uint64_t version;
    uint64_t oldest_version; /* from which history goes on without a gap */
    enum document_type type;
    VECTOR(struct chunk *) chunks;
    uint64_t last_row_id;
    VECTOR(struct lock_view) locks; /* by start */
};

/* Replaces `snapshot`, which starts as all zeros. */
void snapshot_take(struct snapshot *snapshot, struct state *state, struct bytes document_key,
                   bool with_text, bool with_locks);
void snapshot_free(struct snapshot *snapshot);
