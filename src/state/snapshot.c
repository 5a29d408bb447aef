#include "state/snapshot.h"

struct lock_view lock_view_make(const struct lock *lock)
{
    size_t length = rope_length(&lock->document->rope);
    return (struct lock_view){.fence = lock->fence,
                              .session_id = lock->session->id,
                              .range = {lock->range.start, MIN(lock->range.end, length)},
                              .holds_last_row = lock->range.end > length,
                              .holder = bytes_clone(lock->session->user)};
}

void snapshot_take(struct snapshot *snapshot, struct state *state, struct bytes document_key,
                   bool with_text, bool with_locks)
{
    struct document *document = document_find(state, document_key);
    snapshot_free(snapshot);
    snapshot->version = document->version;
    snapshot->type = document->type;
    snapshot->last_row_id = document->rope.last_row_id;
    if (with_text || (with_locks && document->locks.count))
        document_text(state, document);

    struct chunk_node *node = with_text ? chunk_tree_first(&document->rope.tree) : NULL;
    for (; node; node = chunk_tree_next(node))
        VECTOR_PUSH(snapshot->chunks, chunk_hold(node->chunk));
    for (size_t i = 0; with_locks && i < document->locks.count; i++)
        VECTOR_PUSH(snapshot->locks, lock_view_make(document->locks.items[i]));
}

void snapshot_free(struct snapshot *snapshot)
{
    VECTOR_EACH (chunk, snapshot->chunks)
        chunk_release(*chunk);
    VECTOR_EACH (lock, snapshot->locks)
        bytes_free(lock->holder);
    VECTOR_FREE(snapshot->chunks);
    VECTOR_FREE(snapshot->locks);
}
