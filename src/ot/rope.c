#include "ot/rope.h"

#include "base/text.h"

/* A tree that is no higher has under 128 chunks, which are as quick to read as an index. */
#define UNINDEXED_HEIGHT 7

struct measure rope_measure(const struct rope *rope)
{
    return rope->tree.root ? rope->tree.root->total : (struct measure){0};
}

bool rope_take(struct rope_cursor *cursor, size_t length, struct component *piece)
{
    if (!cursor->rest_of_run.length) {
        if (cursor->node && cursor->next_run == cursor->node->chunk->run_count)
            *cursor = (struct rope_cursor){.node = chunk_tree_next(cursor->node)};
        if (!cursor->node)
            return false;
        cursor->rest_of_run = cursor->node->chunk->runs[cursor->next_run++];
    }
    *piece = component_take(&cursor->rest_of_run, (uint32_t)MIN(length, UINT32_MAX));
    return true;
}

/* Also counts the newlines before `position`, unless `row` is NULL. */
static struct rope_cursor seek(const struct rope *rope, size_t position, size_t *row)
{
    struct measure before;
    struct rope_cursor cursor = {.node = chunk_tree_find(&rope->tree, IN_UNITS, position, &before)};
    struct component piece;
    for (size_t left = position - before.units; left && rope_take(&cursor, left, &piece);
         left -= piece.length)
        before.newlines += row ? component_newlines(&piece) : 0;
    if (row)
        *row = before.newlines;
    return cursor;
}

struct rope_cursor rope_seek(const struct rope *rope, size_t position)
{
    return seek(rope, position, NULL);
}

size_t rope_row_at(const struct rope *rope, size_t position)
{
    size_t row;
    seek(rope, position, &row);
    return row;
}

size_t rope_row_start(const struct rope *rope, size_t row)
{
    if (row == 0)
        return 0;
    struct measure before;
    struct chunk_node *node = chunk_tree_find(&rope->tree, IN_NEWLINES, row - 1, &before);
    if (!node)
        return before.units + 1;

    for (const struct component *run = node->chunk->runs;; run++) {
        const char *start = run->content.data, *end = start + run->content.size, *at = start;
        while (run->kind == INSERT_TEXT && (at = memchr(at, '\n', (size_t)(end - at)))) {
            at++;
            if (++before.newlines == row)
                return before.units + text_count((struct bytes){start, (size_t)(at - start)}).units;
        }
        before.units += run->length;
    }
}

uint64_t rope_row_id(const struct rope *rope, size_t row)
{
    struct measure before;
    struct chunk_node *node = chunk_tree_find(&rope->tree, IN_NEWLINES, row, &before);
    return node ? node->chunk->row_ids[row - before.newlines] : rope->last_row_id;
}

static struct chunk_node *find_row_node(struct chunk_tree *tree, uint64_t id, size_t *place)
{
    if (!tree->row_index && tree->root && tree->root->height > UNINDEXED_HEIGHT)
        tree->row_index = row_index_build(tree);
    if (tree->row_index)
        return row_index_find(tree->row_index, id, place);
    struct chunk_node *node = chunk_tree_first(tree);
    while (node && !chunk_find_row(node->chunk, id, place))
        node = chunk_tree_next(node);
    return node;
}

bool rope_find_row(struct rope *rope, uint64_t id, size_t *row)
{
    *row = rope_measure(rope).newlines;
    if (id == rope->last_row_id)
        return true;
    struct chunk_node *node = find_row_node(&rope->tree, id, row);
    if (node)
        *row += chunk_tree_newlines_before(node);
    return node;
}

void rope_set_row_id(struct rope *rope, size_t row, uint64_t id)
{
    struct measure before;
    struct chunk_node *node = chunk_tree_find(&rope->tree, IN_NEWLINES, row, &before);
    if (!node) {
        rope->last_row_id = id;
        return;
    }
    node->chunk = chunk_unshare(node->chunk, 0);
    node->chunk->row_ids[row - before.newlines] = id;
    row_index_note_id(rope->tree.row_index, node, id);
    chunk_tree_mark_changed(&rope->tree, node);
}

bool rope_fits(const struct rope *rope, struct delta op)
{
    size_t position = 0, length = rope_length(rope);
    for (size_t i = 0; i < op.count; i++) {
        position += component_inserts(&op.items[i]) ? 0 : op.items[i].length;
        if (position > length && !component_skips(&op.items[i]))
            return false;
    }
    return true;
}

/* Cutting a run in two stores its attributes twice. */
static size_t cost_of_cut(const struct rope *rope, size_t position)
{
    struct rope_cursor cursor = rope_seek(rope, position);
    return cursor.rest_of_run.length ? cursor.rest_of_run.attributes.size : 0;
}

size_t rope_size_after(const struct rope *rope, struct delta op)
{
    size_t added = 0, removed = 0, position = 0;
    for (size_t i = 0; i < op.count; i++) {
        const struct component *component = &op.items[i];
        size_t attributes_size = component->attributes.size;
        if (component_inserts(component)) {
            /* Each chunk that the text spans repeats its attributes. */
            size_t chunks = 1 + component->content.size / (CHUNK_MAX_WEIGHT / 2);
            added += component_measure(component).size_bytes + cost_of_cut(rope, position) +
                     attributes_size * (component->kind == INSERT_TEXT ? chunks : 1);
            continue;
        }
        if (attributes_size)
            added += cost_of_cut(rope, position) + cost_of_cut(rope, position + component->length);
        if (!component_skips(component)) {
            struct rope_cursor cursor = rope_seek(rope, position);
            struct component piece;
            for (size_t left = component->length; left && rope_take(&cursor, left, &piece);
                 left -= piece.length) {
                added += attributes_size;
                removed += component->kind == DELETE ? component_measure(&piece).size_bytes : 0;
            }
        }
        position += component->length;
    }
    return rope_measure(rope).size_bytes + added - removed;
}

bool rope_has_room(const struct rope *rope, struct delta op, size_t limit_bytes)
{
    return rope_size_after(rope, op) <= MAX(limit_bytes, rope_measure(rope).size_bytes);
}
