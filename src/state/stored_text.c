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

uint64_t stored_text_freeze(struct chunk_tree *tree, uint64_t document_number, struct batch *batch)
{
    struct record_key storage;
    VECTOR_EACH (id, tree->removed_ids)
        batch_delete(batch, record_key_pair(&storage, RECORD_CHUNK, document_number, *id));
    for (struct chunk_node *node = tree->changed; node; node = node->changed_next) {
        struct bytes key = record_key_pair(&storage, RECORD_CHUNK, document_number, node->id);
        struct buffer *out = batch_begin_put(batch, key);
        pack_array(out, 2);
        pack_uint(out, id_of(chunk_tree_next(node)));
        chunk_pack(out, node->chunk);
        batch_end_put(batch, key);
    }
    chunk_tree_forget_changes(tree);
    return id_of(chunk_tree_first(tree));
}
