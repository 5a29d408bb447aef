#include "state/stored_text.h"

#include "base/pack.h"
#include "state/keys.h"

struct stored_chunk {
    uint64_t id, next_id;
    struct chunk *chunk;
};

struct loading {
    struct arena arena;
    VECTOR(struct stored_chunk) chunks; /* by id */
};

static bool collect(void *context, struct record record)
{
    struct loading *loading = context;
    struct fields fields = fields_unpack(&loading->arena, record.value);
    struct stored_chunk stored = {.id = record_key_last_number(record.key)};
    stored.next_id = fields_uint(&fields);
    stored.chunk = chunk_unpack(&loading->arena, fields_value(&fields));
    if (fields.failed || !stored.chunk)
        store_report_damage(record.key, "is malformed");
    VECTOR_PUSH(loading->chunks, stored);
    arena_clear(&loading->arena);
    return true;
}

static int compare_to_id(const void *id, const void *stored)
{
    uint64_t wanted = *(const uint64_t *)id, found = ((const struct stored_chunk *)stored)->id;
    return (wanted > found) - (wanted < found);
}

void stored_text_load(struct chunk_tree *tree, struct store *store, uint64_t document_number,
                      uint64_t first_chunk_id)
{
    if (!first_chunk_id)
        return;
    struct record_key key;
    struct loading loading = {0};
    arena_init(&loading.arena);
    store_scan(store, record_key_numbered(&key, RECORD_CHUNK, document_number), collect, &loading);

    struct chunk_node *node = NULL;
    size_t linked = 0;
    for (uint64_t id = first_chunk_id; id || linked < loading.chunks.count; linked++) {
        struct stored_chunk *stored = NULL;
        if (linked < loading.chunks.count)
            stored = bsearch(&id, loading.chunks.items, loading.chunks.count, sizeof *stored,
                             compare_to_id);
        if (!stored)
            store_report_damage(record_key_pair(&key, RECORD_CHUNK, document_number, id),
                                "is missing");
        node = chunk_tree_insert(tree, node, stored->chunk, id);
        id = stored->next_id;
    }
    chunk_tree_forget_changes(tree);
    VECTOR_FREE(loading.chunks);
    arena_free(&loading.arena);
}

static uint64_t id_of(const struct chunk_node *node)
{
    return node ? node->id : 0;
}

struct frozen_chunk {
    uint64_t id, next_id;
    struct chunk *chunk; /* held, so that an edit meanwhile goes to a copy */
};

struct frozen_text {
    struct deferred_steps steps;
    uint64_t document_number;
    __typeof__((struct chunk_tree){0}.removed_ids) removed_ids;
    VECTOR(struct frozen_chunk) chunks;
};

static void pack_text(struct deferred_steps *steps, struct store *store, struct batch *batch)
{
    struct frozen_text *text = CONTAINER_OF(steps, struct frozen_text, steps);
    struct record_key storage;
    (void)store;
    VECTOR_EACH (id, text->removed_ids)
        batch_delete(batch, record_key_pair(&storage, RECORD_CHUNK, text->document_number, *id));
    VECTOR_EACH (each, text->chunks) {
        struct bytes key = record_key_pair(&storage, RECORD_CHUNK, text->document_number, each->id);
        struct buffer *out = batch_begin_put(batch, key);
        pack_array(out, 2);
        pack_uint(out, each->next_id);
        chunk_pack(out, each->chunk);
        batch_end_put(batch, key);
    }
}

static void release_text(struct deferred_steps *steps)
{
    struct frozen_text *text = CONTAINER_OF(steps, struct frozen_text, steps);
    VECTOR_EACH (each, text->chunks)
        chunk_release(each->chunk);
    VECTOR_FREE(text->chunks);
    VECTOR_FREE(text->removed_ids);
}

uint64_t stored_text_freeze(struct chunk_tree *tree, uint64_t document_number, struct batch *batch)
{
    struct frozen_text *text = NEW(struct frozen_text);
    *text = (struct frozen_text){.steps = {.pack = pack_text, .release = release_text},
                                 .document_number = document_number,
                                 .removed_ids = tree->removed_ids};
    tree->removed_ids = (__typeof__(tree->removed_ids)){0};
    for (struct chunk_node *node = tree->changed; node; node = node->changed_next)
        VECTOR_PUSH(text->chunks, (struct frozen_chunk){node->id, id_of(chunk_tree_next(node)),
                                                        chunk_hold(node->chunk)});
    batch_defer(batch, &text->steps);
    chunk_tree_forget_changes(tree);
    return id_of(chunk_tree_first(tree));
}
