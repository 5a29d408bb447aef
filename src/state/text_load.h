/* text_load: reads a document's chunks from the store and links them, a slice at a time.
 *
 * Nothing may change the stored chunks meanwhile. */
#pragma once

#include "ot/chunk_tree.h"
#include "store/store.h"

struct text_load;

struct text_load *text_load_new(uint64_t document_number, uint64_t first_chunk_id);

/* True once the last slice is done. */
bool text_load_go_on(struct text_load *load, struct store *store);

/* Does what is left, frees the load, and returns the tree. */
struct chunk_tree text_load_finish(struct text_load *load, struct store *store);

void text_load_cancel(struct text_load *load);
