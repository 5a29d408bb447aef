#include "ot/json0/cursor.h"

#include "base/text.h"

#define WORK_PER_CHUNK 100
#define WORK_PER_MARKER 3
#define WORK_PER_KEY 10

static struct bytes text_of(const struct chunk_node *node)
{
    return node->chunk->runs[0].content;
}

static void enter(struct cursor *cursor, const struct chunk_node *node, size_t position)
{
    cursor->node = node;
    cursor->at = text_of(node).data;
    cursor->end = cursor->at + text_of(node).size;
    cursor->chunk_position = position;
    *cursor->work += WORK_PER_CHUNK;
}

static size_t position_after_chunk(const struct cursor *cursor)
{
    return cursor->chunk_position + cursor->node->chunk->measure.units;
}

/* Stays within the chunk, or ends at the start of the next. */
static void advance(struct cursor *cursor, size_t size)
{
    cursor->at += size;
    const struct chunk_node *next =
        cursor->at == cursor->end ? chunk_tree_next(cursor->node) : NULL;
    if (next)
        enter(cursor, next, position_after_chunk(cursor));
}

struct cursor cursor_at(const struct rope *rope, size_t position, size_t *work)
{
    struct cursor cursor = {.rope = rope};
    cursor.work = work;
    struct measure before;
    const struct chunk_node *node =
        chunk_tree_find(&rope->tree, IN_UNITS, position ? position - 1 : 0, &before);
    if (node) {
        enter(&cursor, node, before.units);
        advance(
            &cursor,
            text_prefix(text_of(node), node->chunk->measure.units, position - before.units).size);
    }
    return cursor;
}

size_t cursor_position(const struct cursor *cursor)
{
    if (!cursor->node)
        return 0;
    struct bytes passed = text_of(cursor->node);
    bool one_byte_each = passed.size == cursor->node->chunk->measure.units;
    passed.size = (size_t)(cursor->at - passed.data);
    return cursor->chunk_position + (one_byte_each ? passed.size : text_count(passed).units);
}

void cursor_step(struct cursor *cursor)
{
    if (cursor->at < cursor->end)
        advance(cursor, 1);
}

struct search {
    int32_t depth;     /* below the container's own */
    size_t items_left; /* to pass */
    size_t position;
};

/* Passes a stretch unless the goal is in it. */
static bool pass(struct search *search, struct nesting nesting, size_t units)
{
    int32_t lowest = search->depth + nesting.lowest;
    if (lowest < 0 || (lowest == 0 && nesting.items > search->items_left))
        return false;
    search->items_left -= lowest == 0 ? nesting.items : 0;
    search->depth += nesting.depth;
    search->position += units;
    return true;
}

static bool pass_subtree(struct search *search, const struct chunk_node *node)
{
    return !node || pass(search, node->nesting, node->total.units);
}

static bool pass_chunk(struct search *search, const struct chunk_node *node)
{
    return pass(search, node->chunk->nesting, node->chunk->measure.units);
}

/* The first node after `node` that holds the goal, or NULL. */
static const struct chunk_node *search_tree(struct search *search, const struct chunk_node *node)
{
    while (pass_subtree(search, node->children[1])) {
        while (node->parent && node->parent->children[1] == node)
            node = node->parent;
        node = node->parent;
        if (!node || !pass_chunk(search, node))
            return node;
    }
    for (node = node->children[1];;) {
        if (!pass_subtree(search, node->children[0]))
            node = node->children[0];
        else if (pass_chunk(search, node))
            node = node->children[1];
        else
            return node;
    }
}

/* Stops at the goal, or else at the chunk's end. */
static bool search_chunk(struct search *search, struct cursor *cursor)
{
    const char *at = cursor->at, *end = cursor->end;
    int32_t depth = search->depth;
    size_t items_left = search->items_left, markers = 0;
    for (; (at = marker_find(at, end)) < end; at++, markers++) {
        bool is_item = (uint8_t)*at == MARK_ITEM && depth == 0;
        depth += marker_depth_change((uint8_t)*at);
        if (depth < 0 || (is_item && !items_left))
            break;
        items_left -= is_item;
    }
    *cursor->work += WORK_PER_MARKER * markers + (size_t)(at - cursor->at) / 4;
    search->depth = depth;
    search->items_left = items_left;
    cursor->at = at;
    return at < end;
}

/* The cursor is `depth` levels below the container. */
static size_t find_item(struct cursor *cursor, int32_t depth, size_t skipped)
{
    struct search search = {.depth = depth, .items_left = skipped};
    if (!cursor->node || search_chunk(&search, cursor))
        return skipped - search.items_left;

    search.position = position_after_chunk(cursor);
    const struct chunk_node *node = search_tree(&search, cursor->node);
    if (node) {
        enter(cursor, node, search.position);
        search_chunk(&search, cursor);
    } else { /* only the root's value ends with the rope */
        *cursor = cursor_at(cursor->rope, search.position, cursor->work);
    }
    return skipped - search.items_left;
}

size_t cursor_find_item(struct cursor *cursor, size_t skipped)
{
    return find_item(cursor, 0, skipped);
}

void cursor_pass_value(struct cursor *cursor)
{
    cursor_find_item(cursor, 0);
}

bool cursor_find_element(struct cursor *cursor, size_t index, struct cursor *item)
{
    cursor_step(cursor);
    cursor_find_item(cursor, index);
    *item = *cursor;
    if (cursor_peek(cursor) != MARK_ITEM)
        return false;
    cursor_step(cursor);
    return true;
}

/* Moves past as much of `text` as comes next, and returns the rest. */
static struct bytes pass_common(struct cursor *cursor, struct bytes text)
{
    while (text.size && cursor->at < cursor->end && *cursor->at == text.data[0]) {
        advance(cursor, 1);
        text = bytes_from(text, 1);
        ++*cursor->work;
    }
    return text;
}

bool cursor_match(struct cursor *cursor, struct bytes text)
{
    return !pass_common(cursor, text).size;
}

/* How the key of the member at the cursor sorts against `key`. If they are equal, the cursor ends
 * at the value; otherwise somewhere in the key. */
static int compare_key(struct cursor *cursor, struct bytes key)
{
    *cursor->work += WORK_PER_KEY;
    cursor_step(cursor);
    key = pass_common(cursor, key);
    if (cursor_peek(cursor) != MARK_KEY_END)
        return !key.size || (uint8_t)cursor_peek(cursor) > (uint8_t)key.data[0] ? 1 : -1;
    if (key.size)
        return -1;
    cursor_step(cursor);
    return 0;
}

static int32_t depth_of(const struct cursor *cursor)
{
    const struct chunk_node *node = cursor->node;
    struct bytes passed = {text_of(node).data, (size_t)(cursor->at - text_of(node).data)};
    struct nesting within = {0};
    nesting_append_text(&within, passed);
    *cursor->work += WORK_PER_CHUNK + passed.size;

    int32_t depth = within.depth + (node->children[0] ? node->children[0]->nesting.depth : 0);
    for (; node->parent; node = node->parent)
        if (node->parent->children[1] == node)
            depth += node->parent->nesting.depth - node->nesting.depth;
    return depth;
}

/* Moves over sorted members to within a chunk of `key`, by trying the first members of chunks. */
static void bisect(struct cursor *low, struct bytes key)
{
    struct cursor end = *low;
    cursor_find_item(&end, SIZE_MAX);
    int32_t depth = end.node == low->node ? 0 : depth_of(low);
    for (size_t from, last = end.chunk_position; (from = position_after_chunk(low)) <= last;) {
        struct measure before;
        struct cursor item = *low;
        const struct chunk_node *node =
            chunk_tree_find(&low->rope->tree, IN_UNITS, from + (last - from) / 2, &before);
        enter(&item, node, before.units);
        find_item(&item, depth_of(&item) - depth, 0);
        struct cursor probe = item;
        if (cursor_peek(&probe) == MARK_ITEM && compare_key(&probe, key) <= 0)
            *low = item;
        else
            last = before.units - 1;
    }
}

bool cursor_find_member(struct cursor *cursor, struct bytes key, struct cursor *item)
{
    cursor_step(cursor);
    for (size_t passed = 0;; passed++) {
        if (passed == UNSORTED_MEMBERS)
            bisect(cursor, key);
        *item = *cursor;
        if (cursor_peek(cursor) != MARK_ITEM)
            return false;
        int order = compare_key(cursor, key);
        if (order == 0)
            return true;
        if (order > 0 && passed >= UNSORTED_MEMBERS) {
            *cursor = *item;
            return false;
        }
        cursor_find_item(cursor, 0);
    }
}

struct bytes cursor_read(struct arena *arena, struct cursor start, const struct cursor *end)
{
    if (start.node == end->node)
        return (struct bytes){start.at, (size_t)(end->at - start.at)};
    struct buffer tokens = {0};
    while (start.node != end->node) {
        size_t size = (size_t)(start.end - start.at);
        buffer_add(&tokens, (struct bytes){start.at, size});
        advance(&start, size);
    }
    buffer_add(&tokens, (struct bytes){start.at, (size_t)(end->at - start.at)});
    *start.work += tokens.size;
    return buffer_move(&tokens, arena);
}

struct bytes cursor_read_value(struct arena *arena, struct cursor start)
{
    struct cursor end = start;
    cursor_pass_value(&end);
    return cursor_read(arena, start, &end);
}

struct bytes cursor_copy_value(struct arena *arena, struct cursor start)
{
    struct bytes tokens = cursor_read_value(arena, start);
    return tokens.data == start.at ? arena_clone(arena, tokens) : tokens;
}
