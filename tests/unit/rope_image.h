/* rope_image: all of a rope that reaches the store, now or with the next batch. */
#pragma once

#include "base/pack.h"
#include "ot/rope.h"

static inline struct bytes rope_image(struct arena *arena, const struct rope *rope)
{
    struct buffer image = {0};
    const struct chunk_tree *tree = &rope->tree;
    pack_uint(&image, rope->last_row_id);
    pack_uint(&image, tree->last_id);
    for (const struct chunk_node *node = chunk_tree_first(tree); node;
         node = chunk_tree_next(node)) {
        pack_uint(&image, node->id);
        pack_bool(&image, node->changed);
        chunk_pack(&image, node->chunk);
    }
    for (const struct chunk_node *node = tree->changed; node; node = node->changed_next)
        pack_uint(&image, node->id);
    pack_array(&image, tree->removed_ids.count);
    VECTOR_EACH (id, tree->removed_ids)
        pack_uint(&image, *id);
    return buffer_move(&image, arena);
}
