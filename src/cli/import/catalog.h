/* catalog: a whole export, sorted by document and version. Failures here end the program.
 *
 * The edits lie in a temporary file. Memory holds 32 bytes for each, and each document's name. */
#pragma once

#include <stdio.h>

#include "base/table.h"
#include "cli/import/records.h"

/* Where an edit lies, and what tells whether it committed. */
struct edit_place {
    uint64_t version, offset;
    uint32_t size, document_number;
    uint32_t id, link;
};

struct edit_places {
    struct edit_place *items;
    size_t count;
};

struct exported_document {
    UT_hash_handle hh;
    struct bytes key; /* its collection, a zero byte and its id; not checked yet */
    uint32_t number;
    struct edit_place snapshot; /* of size 0 if there is none */
    struct edit_places ops;     /* once sorted */
};

struct catalog {
    struct exported_document *documents;
    VECTOR(struct edit_place) ops;
    uint64_t size_bytes;

    FILE *spool;
    struct buffer scratch;
};

void catalog_open(struct catalog *catalog);
void catalog_close(struct catalog *catalog);

/* Of two snapshots of one document, the later one counts. */
void catalog_add(struct catalog *catalog, struct bytes collection, const struct mongo_edit *edit);

/* Comes after the last addition. */
void catalog_sort(struct catalog *catalog);

/* Gives the version, time, author and body, which live in the arena. */
struct mongo_edit catalog_load(struct catalog *catalog, struct arena *arena,
                               const struct edit_place *place);
