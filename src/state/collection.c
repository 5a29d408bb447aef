/* Merges the store's keys, read a few at a time, with those that were unmerged at the start. */
#include "state/collection.h"

#include "state/document.h"
#include "state/keys.h"

#define KEYS_PER_READ 64

struct collection_walk {
    struct arena arena;
    struct bytes prefix;
    VECTOR(struct bytes) unmerged; /* a heap, so that sorting is spread over the walk */

    struct arena stored_arena;
    struct bytes stored[KEYS_PER_READ];
    size_t stored_count, next_stored;
    struct record_key last_read; /* of the store's records */
    bool has_read_all;
};

static void sift_down(struct collection_walk *walk, size_t at)
{
    struct bytes *heap = walk->unmerged.items;
    for (size_t child; (child = 2 * at + 1) < walk->unmerged.count; at = child) {
        child +=
            child + 1 < walk->unmerged.count && bytes_compare(heap[child + 1], heap[child]) < 0;
        if (bytes_compare(heap[at], heap[child]) <= 0)
            break;
        struct bytes parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static void add_unmerged(struct collection_walk *walk, const struct document *document)
{
    if (bytes_start_with(document->key, walk->prefix))
        VECTOR_PUSH(walk->unmerged, arena_clone(&walk->arena, document->key));
}

struct collection_walk *collection_walk_start(const struct state *state, struct bytes prefix)
{
    struct collection_walk *walk = NEW(struct collection_walk);
    arena_init(&walk->arena);
    arena_init(&walk->stored_arena);
    walk->prefix = arena_clone(&walk->arena, prefix);
    record_key_named(&walk->last_read, RECORD_DOCUMENT, prefix);
    VECTOR_EACH (document, state->changed_documents)
        add_unmerged(walk, *document);
    VECTOR_EACH (document, state->frozen_documents)
        add_unmerged(walk, *document);
    for (size_t i = walk->unmerged.count / 2; i-- > 0;)
        sift_down(walk, i);
    return walk;
}

static bool collect(void *context, struct record record)
{
    struct collection_walk *walk = context;
    if (!bytes_equal(record.key, (struct bytes){walk->last_read.data, walk->last_read.size}))
        walk->stored[walk->stored_count++] =
            arena_clone(&walk->stored_arena, bytes_from(record.key, 1));
    return walk->stored_count < KEYS_PER_READ;
}

static void read_stored(struct collection_walk *walk, struct store *store)
{
    arena_clear(&walk->stored_arena);
    walk->stored_count = walk->next_stored = 0;
    struct record_key prefix;
    store_scan_from(store, record_key_named(&prefix, RECORD_DOCUMENT, walk->prefix),
                    (struct bytes){walk->last_read.data, walk->last_read.size}, collect, walk);
    walk->has_read_all = walk->stored_count < KEYS_PER_READ;
    if (!walk->has_read_all)
        record_key_named(&walk->last_read, RECORD_DOCUMENT, walk->stored[KEYS_PER_READ - 1]);
}

bool collection_walk_next(struct collection_walk *walk, const struct state *state,
                          struct bytes *key)
{
    if (walk->next_stored == walk->stored_count && !walk->has_read_all)
        read_stored(walk, state->store);
    bool has_stored = walk->next_stored < walk->stored_count;
    if (has_stored && (!walk->unmerged.count ||
                       bytes_compare(walk->stored[walk->next_stored], *walk->unmerged.items) <= 0))
        *key = walk->stored[walk->next_stored++];
    else if (walk->unmerged.count)
        *key = *walk->unmerged.items;
    else
        return false;
    while (walk->unmerged.count && bytes_equal(*walk->unmerged.items, *key)) {
        *walk->unmerged.items = walk->unmerged.items[--walk->unmerged.count];
        sift_down(walk, 0);
    }
    return true;
}

void collection_walk_free(struct collection_walk *walk)
{
    arena_free(&walk->arena);
    arena_free(&walk->stored_arena);
    VECTOR_FREE(walk->unmerged);
    free(walk);
}
