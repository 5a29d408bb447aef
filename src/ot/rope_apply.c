/* Applies an op by rebuilding windows of neighbouring chunks, each once, however many of the op's
 * components fall in it. Inserted newlines get new row ids; a second step moves the ids that have
 * to follow their text. A keystroke takes a short cut to the same outcome. */
#include "ot/rope.h"

#include "base/text.h"
#include "ot/attributes.h"

#define CHUNK_TARGET_WEIGHT (CHUNK_MAX_WEIGHT * 3 / 4)
#define CHUNK_MIN_WEIGHT (CHUNK_MAX_WEIGHT / 4)

struct window {
    struct rope *rope;
    struct chunk_node *first; /* NULL in an empty rope */
    struct rope_cursor cursor;
    size_t units_left;           /* in the cursor's chunk */
    const uint64_t *old_row_ids; /* from the cursor on */

    struct delta_builder content; /* borrows from the old chunks and the op */
    size_t weight;
    VECTOR(uint64_t) row_ids;
    struct bytes last_format, last_base, last_result;
};

static void add_content(struct window *window, struct component piece)
{
    struct delta_builder *content = &window->content;
    window->weight +=
        chunk_run_weight(content->count ? &content->items[content->count - 1] : NULL, &piece);
    delta_append(content, piece);
}

static void enter(struct window *window, struct chunk_node *node)
{
    window->cursor = (struct rope_cursor){.node = node};
    window->units_left = node->chunk->measure.units;
    window->old_row_ids = node->chunk->row_ids;
}

/* Neighbouring runs and chunks mostly have the same formats. */
static struct bytes format(struct window *window, struct bytes base, struct bytes attributes)
{
    if (attributes.data != window->last_format.data || !bytes_equal(base, window->last_base)) {
        window->last_format = attributes;
        window->last_base = base;
        window->last_result = attributes_compose(window->content.arena, base, attributes, false);
    }
    return window->last_result;
}

/* Carries out a retain or a delete. */
static void pass_over(struct window *window, struct component step)
{
    while (step.length) {
        if (!window->units_left)
            enter(window, chunk_tree_next(window->cursor.node));
        struct component piece;
        bool found = rope_take(&window->cursor, step.length, &piece);
        ASSERT(found);
        step.length -= piece.length;
        window->units_left -= piece.length;

        const struct chunk *chunk = window->cursor.node->chunk;
        size_t newlines = (size_t)(chunk->row_ids + chunk->measure.newlines - window->old_row_ids);
        if (newlines && window->units_left)
            newlines = component_newlines(&piece);
        for (size_t i = 0; step.kind == RETAIN && i < newlines; i++)
            VECTOR_PUSH(window->row_ids, window->old_row_ids[i]);
        window->old_row_ids += newlines;

        if (step.attributes.size)
            piece.attributes = format(window, piece.attributes, step.attributes);
        if (step.kind == RETAIN)
            add_content(window, piece);
    }
}

static void keep(struct window *window, size_t length)
{
    pass_over(window, (struct component){.kind = RETAIN, .length = (uint32_t)length});
}

static void open_window(struct window *window, size_t position)
{
    /* Typing at a chunk's end continues that chunk. */
    struct measure before;
    window->first =
        chunk_tree_find(&window->rope->tree, IN_UNITS, position ? position - 1 : 0, &before);
    if (window->first) {
        enter(window, window->first);
        keep(window, position - before.units);
    }
}

/* Moves the next chunk's worth of `content` to `pieces`. */
static void cut_chunk(struct delta_reader *content, size_t target, struct delta_builder *pieces)
{
    pieces->count = 0;
    for (size_t weight = 0; !content->ended && weight < target;) {
        const struct component *head = &content->head;
        size_t added =
            chunk_run_weight(pieces->count ? &pieces->items[pieces->count - 1] : NULL, head);
        size_t overhead = added - head->content.size;
        uint32_t length = head->length;
        if (head->kind == INSERT_TEXT && weight + overhead < target && weight + added > target) {
            struct bytes fitting = {head->content.data, target - weight - overhead};
            length = (uint32_t)text_count(fitting).units;
            added = target;
        } else if (pieces->count && weight + added > CHUNK_MAX_WEIGHT) {
            break;
        }
        weight += added;
        delta_append(pieces, delta_take(content, length));
    }
}

static void replace_nodes(struct window *window, struct chunk **chunks, size_t count)
{
    struct chunk_tree *tree = &window->rope->tree;
    struct chunk_node *node = window->first, *previous = NULL;
    for (size_t i = 0; i < count || node; i++) {
        struct chunk_node *next = node == window->cursor.node ? NULL : chunk_tree_next(node);
        if (i >= count)
            chunk_tree_remove(tree, node);
        else if (node)
            chunk_tree_replace(tree, previous = node, chunks[i]);
        else
            previous = chunk_tree_insert(tree, previous, chunks[i], ++tree->last_id);
        if (!next)
            window->cursor.node = NULL;
        node = next;
    }
}

static void close_window(struct window *window)
{
    keep(window, window->units_left);
    struct chunk_node *next = window->first ? chunk_tree_next(window->cursor.node) : NULL;
    if (window->weight < CHUNK_MIN_WEIGHT && next &&
        next->chunk->measure.size_bytes <= CHUNK_MAX_WEIGHT)
        keep(window, next->chunk->measure.units);

    /* Even parts, so that a split leaves room on both sides. */
    size_t parts = (window->weight + CHUNK_TARGET_WEIGHT - 1) / CHUNK_TARGET_WEIGHT;
    size_t target =
        window->weight <= CHUNK_MAX_WEIGHT ? CHUNK_MAX_WEIGHT : window->weight / parts + 1;

    VECTOR(struct chunk *) chunks = {0};
    struct delta_builder pieces = {.arena = window->content.arena};
    struct delta_reader content = delta_read(delta_finish(&window->content));
    for (size_t used_ids = 0; !content.ended;) {
        cut_chunk(&content, target, &pieces);
        struct chunk *chunk = chunk_new(delta_finish(&pieces));
        ASSERT(chunk->measure.newlines <= window->row_ids.count - used_ids);
        for (size_t i = 0; i < chunk->measure.newlines; i++)
            chunk->row_ids[i] = window->row_ids.items[used_ids++];
        VECTOR_PUSH(chunks, chunk);
    }
    replace_nodes(window, chunks.items, chunks.count);
    VECTOR_FREE(chunks);
    VECTOR_FREE(window->row_ids);
}

static void edit_text(struct rope *rope, struct delta op, uint64_t *next_row_id,
                      struct arena *scratch)
{
    size_t position = 0;
    for (size_t i = 0; i < op.count;) {
        if (component_skips(&op.items[i])) {
            position += op.items[i++].length;
            continue;
        }
        struct window window = {.rope = rope, .content.arena = scratch};
        open_window(&window, position);
        for (; i < op.count; i++) {
            const struct component *component = &op.items[i];
            if (component_skips(component) && component->length > window.units_left)
                break;
            position += component->kind == DELETE ? 0 : component->length;
            if (!component_inserts(component)) {
                pass_over(&window, *component);
                continue;
            }
            add_content(&window, *component);
            for (size_t added = component_newlines(component); added; added--)
                VECTOR_PUSH(window.row_ids, next_row_id ? (*next_row_id)++ : 0);
        }
        close_window(&window);
    }
}

struct row_label {
    size_t row;
    uint64_t id;
};

typedef VECTOR(struct row_label) row_labels;

/* An id is kept with the row's newline, but follows its first character. Where a change starts
 * inside a row and adds or removes newlines, that row ends with another newline afterwards. */
static row_labels plan_row_labels(const struct rope *rope, struct delta op, uint64_t *next_row_id)
{
    row_labels labels = {0};
    struct row_label relabelled = {.row = SIZE_MAX}; /* the latest, by its old row number */
    size_t rows_added = 0;                           /* wraps when more were removed */
    struct change change = {0};
    while (delta_next_change(op, false, &change)) {
        size_t newlines = 0;
        for (size_t i = 0; i < change.components.count; i++)
            newlines += component_newlines(&change.components.items[i]);
        if (!newlines && !change.old_length)
            continue;
        size_t first = rope_row_at(rope, change.position);
        size_t last =
            change.old_length ? rope_row_at(rope, change.position + change.old_length) : first;

        if ((newlines || first != last) && rope_row_start(rope, first) < change.position) {
            uint64_t id = relabelled.row == first ? relabelled.id : rope_row_id(rope, first);
            VECTOR_PUSH(labels, (struct row_label){first + rows_added, id});
            if (!newlines) {
                relabelled = (struct row_label){last, id};
            } else if (first == last) {
                relabelled = (struct row_label){last, (*next_row_id)++};
                VECTOR_PUSH(labels,
                            (struct row_label){first + rows_added + newlines, relabelled.id});
            }
        }
        rows_added += newlines - (last - first);
    }
    return labels;
}

/* An op that changes text in one place. */
struct keystroke {
    size_t position, deleted;
    struct component insert; /* all zeros for none */
};

static bool read_keystroke(struct delta op, struct keystroke *key)
{
    size_t i = 0;
    *key = (struct keystroke){0};
    if (i < op.count && component_skips(&op.items[i]))
        key->position = op.items[i++].length;
    if (i < op.count && op.items[i].kind == INSERT_TEXT)
        key->insert = op.items[i++];
    if (i < op.count && op.items[i].kind == DELETE)
        key->deleted = op.items[i++].length;
    return i == op.count && (key->insert.length || key->deleted);
}

/* Finds a run of text that the keystroke lies in, and moves `*offset` from the chunk to it. */
static const struct component *find_run(const struct chunk *chunk, const struct keystroke *key,
                                        size_t *offset)
{
    for (const struct component *run = chunk->runs; run < chunk->runs + chunk->run_count; run++) {
        if (run->kind == INSERT_TEXT && *offset + key->deleted <= run->length &&
            key->deleted < run->length &&
            (!key->insert.length || bytes_equal(run->attributes, key->insert.attributes)))
            return run;
        if (*offset < run->length)
            break;
        *offset -= run->length;
    }
    return NULL;
}

static bool holds_marker(struct bytes text)
{
    return text.size && marker_find(text.data, text.data + text.size) < text.data + text.size;
}

/* Declines whatever would make a window cut or join chunks, or would touch row ids. */
static bool edit_in_place(struct rope *rope, struct delta op)
{
    struct keystroke key;
    if (!read_keystroke(op, &key))
        return false;
    struct measure before;
    struct chunk_node *node =
        chunk_tree_find(&rope->tree, IN_UNITS, key.position ? key.position - 1 : 0, &before);
    size_t offset = key.position - before.units;
    const struct component *run = node ? find_run(node->chunk, &key, &offset) : NULL;
    if (!run)
        return false;

    struct component rest = *run;
    size_t offset_bytes = component_take(&rest, (uint32_t)offset).content.size;
    struct component removed =
        key.deleted ? component_take(&rest, (uint32_t)key.deleted) : (struct component){0};
    size_t weight = node->chunk->weight + key.insert.content.size - removed.content.size;
    if (weight > CHUNK_MAX_WEIGHT || (weight < CHUNK_MIN_WEIGHT && chunk_tree_next(node)))
        return false;
    struct measure gained = component_measure(&key.insert), lost = component_measure(&removed);
    if (gained.newlines || lost.newlines)
        return false;

    char copy[CHUNK_MAX_WEIGHT], *place = copy; /* the op may borrow from this very chunk */
    struct chunk_splice splice = {
        .run = (size_t)(run - node->chunk->runs),
        .offset_bytes = offset_bytes,
        .removed_bytes = removed.content.size,
        .inserted = bytes_place(&place, key.insert.content),
        .growth = {gained.size_bytes - lost.size_bytes, gained.units - lost.units, 0},
        .has_markers = holds_marker(key.insert.content) || holds_marker(removed.content),
    };
    chunk_tree_splice(&rope->tree, node, &splice);
    return true;
}

void rope_apply(struct rope *rope, struct delta op, uint64_t *next_row_id, struct arena *scratch)
{
    if (edit_in_place(rope, op))
        return;
    row_labels labels = next_row_id ? plan_row_labels(rope, op, next_row_id) : (row_labels){0};
    edit_text(rope, op, next_row_id, scratch);
    VECTOR_EACH (label, labels)
        rope_set_row_id(rope, label->row, label->id);
    VECTOR_FREE(labels);
}
