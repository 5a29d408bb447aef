/* catalog: the indexes by which documents are listed, so that a page costs only its entries.
 *
 * A keystroke only notes that its document's time has changed. The index follows at the next
 * listing or merge. */
#pragma once

#include "state/document.h"
#include "state/keys.h"

#define TITLE_MAX_BYTES 512
#define FOLDER_MAX_BYTES 200

/* A change of title or folder, or into or out of the trash, goes between these two. */
void catalog_leave(struct state *state, struct document *document);
void catalog_enter(struct state *state, struct document *document);

void catalog_note_edited(struct state *state, struct document *document);
void catalog_catch_up(struct state *state);

enum catalog_order {
    BY_TITLE,
    BY_CHANGE,
    IN_TRASH
};

struct catalog_query {
    struct bytes collection, folder, title_prefix;
    bool has_folder;
    enum catalog_order order;
    struct bytes after; /* the `next` of the page before */
    size_t limit;
};

/* Lives in the arena that it was asked for with. */
struct catalog_page {
    struct bytes *items;
    size_t count;
    struct bytes next; /* empty at the end */
};

/* The items are documents' keys. */
struct catalog_page catalog_list(struct state *state, struct arena *arena,
                                 const struct catalog_query *query);

/* The folders of the query's collection, or without one the collections. */
struct catalog_page catalog_list_names(struct state *state, struct arena *arena,
                                       const struct catalog_query *query);

/* Reads a page of any index whose values are documents' keys. */
struct catalog_page catalog_read_index(struct state *state, struct arena *arena,
                                       struct bytes prefix, struct bytes after, size_t limit);
