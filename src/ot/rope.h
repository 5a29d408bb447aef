/* rope: the text of a document in memory, and its rows.
 *
 * Positions count UTF-16 units. A row is a line with its newline, and is numbered from 0. The
 * last row has no newline and may be empty. A row's id is kept with its newline. */
#pragma once

#include "ot/chunk_tree.h"

struct rope {
    struct chunk_tree tree;
    uint64_t last_row_id;
};

struct measure rope_measure(const struct rope *rope);

static inline struct rope rope_copy(const struct rope *rope)
{
    return (struct rope){chunk_tree_copy(&rope->tree), rope->last_row_id};
}

static inline size_t rope_length(const struct rope *rope)
{
    return rope_measure(rope).units;
}

/* Valid until the rope changes. */
struct rope_cursor {
    struct chunk_node *node;
    size_t next_run;
    struct component rest_of_run;
};

struct rope_cursor rope_seek(const struct rope *rope, size_t position);

/* Reads the next piece of one run, of at most `length` units. False at the end. */
bool rope_take(struct rope_cursor *cursor, size_t length, struct component *piece);

/* The row that holds `position`, which may be the rope's length. */
size_t rope_row_at(const struct rope *rope, size_t position);

/* The row after the last starts at length + 1, as if the last had a newline too. */
size_t rope_row_start(const struct rope *rope, size_t row);

uint64_t rope_row_id(const struct rope *rope, size_t row);
void rope_set_row_id(struct rope *rope, size_t row, uint64_t id);

/* In a large rope, the first call builds an index, which edits then keep up. */
bool rope_find_row(struct rope *rope, uint64_t id, size_t *row);

static inline size_t rope_index_size_bytes(const struct rope *rope)
{
    return row_index_size_bytes(rope->tree.row_index);
}

/* Whether `op` changes nothing past the end. */
bool rope_fits(const struct rope *rope, struct delta op);

/* The size after `op`, which fits. Exact for plain text. With formats the size can end up a little
 * higher, since each chunk that is cut anew stores them once more. */
size_t rope_size_after(const struct rope *rope, struct delta op);

/* Whether that is at most `limit_bytes`, or no more than before. */
bool rope_has_room(const struct rope *rope, struct delta op, size_t limit_bytes);

/* Applies an op that fits. New rows take ids from `*next_row_id`. An id follows its row's first
 * surviving character, and where rows merge the earlier id stays. Without `next_row_id`, for a type
 * that has no rows, ids mean nothing and none is moved. */
void rope_apply(struct rope *rope, struct delta op, uint64_t *next_row_id, struct arena *scratch);
