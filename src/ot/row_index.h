/* row_index: finds the chunk that holds a row id, without reading all of them.
 *
 * Each chunk has a Bloom filter of its ids. So the index takes the same 73 bytes for each chunk
 * however edits have scattered the ids, is built in one pass, and is kept up without a search. */
#pragma once

#include "ot/chunk.h"

struct chunk_node;
struct chunk_tree;

struct row_index *row_index_build(const struct chunk_tree *tree);

/* These do nothing without an index. */
void row_index_add(struct row_index *index, struct chunk_node *node);
void row_index_remove(struct row_index *index, const struct chunk_node *node);
void row_index_refresh(struct row_index *index, const struct chunk_node *node);
void row_index_note_id(struct row_index *index, const struct chunk_node *node, uint64_t id);
size_t row_index_size_bytes(const struct row_index *index);
void row_index_free(struct row_index *index);

/* NULL if no chunk has that id. Otherwise `*place` is its number among the chunk's ids. */
struct chunk_node *row_index_find(const struct row_index *index, uint64_t id, size_t *place);
