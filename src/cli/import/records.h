/* records: what sharedb-mongo keeps in MongoDB, read as edits.
 *
 * It writes an op before it knows whether that will commit, so a version can have several. The
 * snapshot links to the last op that did commit, and each op to the one before it. */
#pragma once

#include "state/edit.h"

/* An op, or a snapshot as the one create or delete that leads to it. */
struct mongo_edit {
    bool is_snapshot;
    struct bytes document_id;
    uint64_t version; /* that it applies to */
    /* Hashes of ObjectIds, or 0: an op's own, and that of the op to which it links. */
    uint32_t id, link;
    uint64_t time_ms;
    struct authorship author;
    bool lost_author; /* it names one that cannot be a user's name */
    value body;       /* an object with `op`, `create` or `del`, or for an empty op with none */
};

/* False for a record that is not ShareDB's. `author_field` is a dotted path in an op's metadata, or
 * NULL for the usual names. The edit borrows from the record and the arena. */
bool mongo_edit_read(struct arena *arena, const value *record, const char *author_field,
                     struct mongo_edit *out);
