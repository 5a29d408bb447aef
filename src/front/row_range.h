/* row_range: neighbouring rows of one version, with only the chunks and locks that they need. */
#pragma once

#include "front/render.h"

struct row_range {
    size_t start, count, total;
    uint64_t id_after; /* of the row that follows them, if there is one */

    /* Where the writing has got to. */
    size_t row, position, next_lock;
    uint64_t previous_id, id;
    bool is_open;
    size_t next_chunk, next_run;
    struct bytes rest_of_run;
    size_t id_chunk, next_id; /* these run ahead, since an id is kept with its row's end */
};

/* Adds to a snapshot of `document` that has neither text nor locks. The text must be loaded. */
struct row_range row_range_take(struct snapshot *snapshot, const struct document *document,
                                size_t start, size_t limit);

/* Writes the next piece of the objects {id, prev, next, lock, text}, and returns true if there are
 * more. Without `in_braces`, for a single row, it writes the members alone. */
bool row_range_write(struct row_range *range, const struct snapshot *snapshot, struct json *json,
                     bool in_braces);
