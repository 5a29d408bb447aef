#include "state/snapshot.h"

struct lock_view lock_view_make(const struct lock *lock)
{
    size_t length = rope_length(&lock->document->rope);
    const struct extent *extent = &lock->extent;
    return (struct lock_view){.fence = lock->fence,
                              .session_id = lock->session->id,
                              .ticket = lock->ticket,
                              .range = {extent->range.start, MIN(extent->range.end, length)},
                              .holds_last_row = extent->range.end > length,
                              .is_whole = extent->is_whole,
                              .is_path = extent_is_path(extent),
                              .is_held = !lock->deadline_ms,
                              .holder = bytes_clone(lock->session->user),
                              .path = extent->path.size ? bytes_clone(extent->path) : NO_BYTES};
}

void lock_view_free(struct lock_view *view)
{
    bytes_free(view->holder);
    bytes_free(view->path);
}

void snapshot_hold_chunks(struct snapshot *snapshot, const struct rope *rope)
{
    for (struct chunk_node *node = chunk_tree_first(&rope->tree); node;
         node = chunk_tree_next(node))
        VECTOR_PUSH(snapshot->chunks, chunk_hold(node->chunk));
}

void snapshot_take(struct snapshot *snapshot, struct state *state, struct bytes document_key,
                   bool with_text, bool with_locks)
{
    struct document *document = document_find(state, document_key);
    snapshot_free(snapshot);
    snapshot->version = document->version;
    snapshot->oldest_version = document->oldest_version;
    snapshot->type = document->type;
    snapshot->is_strict = document->is_strict;
    snapshot->last_row_id = document->rope.last_row_id;
    if (with_text || (with_locks && document->locks.count))
        document_text(state, document);

    if (with_text) {
        snapshot->title = bytes_clone(document_title(document));
        snapshot_hold_chunks(snapshot, &document->rope);
    }
    for (size_t i = 0; with_locks && i < document->locks.count; i++)
        VECTOR_PUSH(snapshot->locks, lock_view_make(document->locks.items[i]));
}

void snapshot_free(struct snapshot *snapshot)
{
    VECTOR_EACH (chunk, snapshot->chunks)
        chunk_release(*chunk);
    VECTOR_EACH (lock, snapshot->locks)
        lock_view_free(lock);
    VECTOR_FREE(snapshot->chunks);
    VECTOR_FREE(snapshot->locks);
    bytes_free(snapshot->title);
    snapshot->title = NO_BYTES;
}
