#include "ot/rich_text.h"

#include "base/text.h"

/* Runs of inserts, read from either end. */
struct side {
    struct delta runs;
    const struct chunk_node *node; /* that they are from, if any */
    struct bytes rest;             /* of the run being read */
    const struct component *run;
};

static struct side side_of_node(const struct chunk_node *node)
{
    return (struct side){{node ? node->chunk->runs : NULL, node ? node->chunk->run_count : 0},
                         .node = node};
}

static bool side_fill(struct side *side, bool backwards)
{
    if (side->rest.size)
        return true;
    if (!side->runs.count && side->node)
        *side = side_of_node((backwards ? chunk_tree_previous : chunk_tree_next)(side->node));
    if (!side->runs.count)
        return false;
    side->runs.count--;
    side->run = backwards ? &side->runs.items[side->runs.count] : side->runs.items++;
    side->rest = component_text(side->run);
    return true;
}

static bool runs_are_alike(const struct component *a, const struct component *b)
{
    return a->kind == INSERT_TEXT && b->kind == INSERT_TEXT
               ? bytes_equal(a->attributes, b->attributes)
               : components_equal(a, b);
}

/* The whole units that two texts start or end with. */
static struct bytes shared_text(struct bytes a, struct bytes b, bool backwards)
{
    size_t size = 0, most = MIN(a.size, b.size);
    if (!backwards) {
        while (size < most && a.data[size] == b.data[size])
            size++;
        while (size && size < a.size && byte_continues(a.data[size]))
            size--;
        return (struct bytes){a.data, size};
    }
    while (size < most && a.data[a.size - 1 - size] == b.data[b.size - 1 - size])
        size++;
    while (size && byte_continues(a.data[a.size - size]))
        size--;
    return bytes_from(a, a.size - size);
}

static void side_pass(struct side *side, size_t size, bool backwards)
{
    side->rest.data += backwards ? 0 : size;
    side->rest.size -= size;
}

static size_t count_shared(struct side old, struct side new, bool formats, bool backwards)
{
    size_t units = 0;
    while (side_fill(&old, backwards) && side_fill(&new, backwards) &&
           (!formats || runs_are_alike(old.run, new.run))) {
        struct bytes shared = shared_text(old.rest, new.rest, backwards);
        units += text_count(shared).units;
        side_pass(&old, shared.size, backwards);
        side_pass(&new, shared.size, backwards);
        if (old.rest.size && new.rest.size)
            break;
    }
    return units;
}

/* 0 past the end, and for an embed. */
static uint32_t unit_at(const struct rope *rope, size_t position)
{
    struct rope_cursor cursor = rope_seek(rope, position);
    struct component piece;
    uint32_t unit = 0;
    if (rope_take(&cursor, 1, &piece) && piece.kind == INSERT_TEXT)
        text_decode(piece.content, &unit);
    return unit;
}

struct delta rich_text_replace(struct arena *arena, const struct rope *rope, struct delta content,
                               bool formats)
{
    size_t old_length = rope_length(rope), new_length = 0;
    for (size_t i = 0; i < content.count; i++)
        new_length += content.items[i].length;
    struct side new = {.runs = content};
    struct measure before;
    const struct chunk_node *last = chunk_tree_find(&rope->tree, IN_UNITS, old_length - 1, &before);

    /* Neither cut falls inside a surrogate pair. */
    size_t prefix = count_shared(side_of_node(chunk_tree_first(&rope->tree)), new, formats, false);
    if (prefix && prefix < MAX(old_length, new_length) &&
        unit_is_high_surrogate(unit_at(rope, prefix - 1)))
        prefix--;
    size_t suffix = count_shared(side_of_node(last), new, formats, true);
    suffix = MIN(suffix, MIN(old_length, new_length) - prefix);
    if (suffix && unit_is_low_surrogate(unit_at(rope, old_length - suffix)))
        suffix--;

    struct delta_builder op = {.arena = arena};
    struct delta_reader reader = delta_read(content);
    delta_push_skip(&op, prefix);
    for (size_t left = prefix; left;)
        left -= delta_take(&reader, (uint32_t)left).length;
    for (size_t left = new_length - prefix - suffix; left;) {
        struct component piece = delta_take(&reader, (uint32_t)left);
        delta_push(&op, piece);
        left -= piece.length;
    }
    delta_push_delete(&op, old_length - prefix - suffix);
    return delta_finish(&op);
}
