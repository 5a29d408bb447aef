#include "state/stored_text.h"

#include "base/pack.h"
#include "state/keys.h"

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
