/* stored_text: a document's text in the store, as one record for each chunk.
 *
 * Each record names the next, so an edit rewrites only the chunks that it touched. text_load
 * reads them. */
#pragma once

#include "ot/chunk_tree.h"
#include "store/store.h"

/* Adds the tree's changes to `batch`, and returns the id of its first chunk. */
uint64_t stored_text_freeze(struct chunk_tree *tree, uint64_t document_number, struct batch *batch);
