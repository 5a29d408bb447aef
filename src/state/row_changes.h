/* row_changes: which rows an op inserts, changes and deletes, from a look before and after it. */
#pragma once

#include "ot/rope.h"

#define ROW_CHANGES_MAX 10000

enum row_change_kind {
    ROW_INSERTED,
    ROW_CHANGED,
    ROW_DELETED
};

struct row_change {
    uint64_t id;
    enum row_change_kind kind;
};

/* All zeros at first. */
struct row_changes {
    VECTOR(struct row_change) list; /* those that remain in their order, and then the deleted */
    bool are_too_many;

    VECTOR(struct row_change) before;
    VECTOR(uint64_t) followers; /* for each change, the row that starts where it ends, or 0 */
};

void row_changes_begin(struct row_changes *changes, const struct rope *rope, struct delta op);
void row_changes_finish(struct row_changes *changes, const struct rope *rope, struct delta op);
void row_changes_free(struct row_changes *changes);
