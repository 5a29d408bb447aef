#include "ot/json0/scanner.h"

#include "base/text.h"

#define WORK_PER_CHUNK 100
#define WORK_PER_MARKER 3
#define WORK_PER_KEY 10

static struct bytes text_of(const struct chunk_node *node)
{
    return node->chunk->runs[0].content;
}

static void enter(struct scanner *scanner, const struct chunk_node *node, size_t position)
{
    scanner->node = node;
    scanner->at = text_of(node).data;
    scanner->end = scanner->at + text_of(node).size;
    scanner->chunk_position = position;
    *scanner->work += WORK_PER_CHUNK;
}

static size_t position_after_chunk(const struct scanner *scanner)
{
    ASSERT(scanner->node);
    return scanner->chunk_position + scanner->node->chunk->measure.units;
}

/* Stays within the chunk, or ends at the start of the next. */
static void advance(struct scanner *scanner, size_t size)
{
    scanner->at += size;
    const struct chunk_node *next =
        scanner->at == scanner->end ? chunk_tree_next(scanner->node) : NULL;
    if (next)
        enter(scanner, next, position_after_chunk(scanner));
}

struct scanner scanner_at(const struct rope *rope, size_t position, size_t *work)
{
    struct scanner scanner = {.rope = rope};
    scanner.work = work;
    struct measure before;
    const struct chunk_node *node =
        chunk_tree_find(&rope->tree, IN_UNITS, position ? position - 1 : 0, &before);
    if (node) {
        enter(&scanner, node, before.units);
        advance(
            &scanner,
            text_prefix(text_of(node), node->chunk->measure.units, position - before.units).size);
    }
    return scanner;
}

size_t scanner_position(const struct scanner *scanner)
{
    if (!scanner->node)
        return 0;
    struct bytes passed = text_of(scanner->node);
    bool one_byte_each = passed.size == scanner->node->chunk->measure.units;
    passed.size = (size_t)(scanner->at - passed.data);
    return scanner->chunk_position + (one_byte_each ? passed.size : text_count(passed).units);
}

void scanner_step(struct scanner *scanner)
{
    if (scanner->at < scanner->end)
        advance(scanner, 1);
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
static bool search_chunk(struct search *search, struct scanner *scanner)
{
    const char *at = scanner->at, *end = scanner->end;
    int32_t depth = search->depth;
    size_t items_left = search->items_left, markers = 0;
    for (; (at = marker_find(at, end)) < end; at++, markers++) {
        bool is_item = (uint8_t)*at == MARK_ITEM && depth == 0;
        depth += marker_depth_change((uint8_t)*at);
        if (depth < 0 || (is_item && !items_left))
            break;
        items_left -= is_item;
    }
    *scanner->work += WORK_PER_MARKER * markers + (size_t)(at - scanner->at) / 4;
    search->depth = depth;
    search->items_left = items_left;
    scanner->at = at;
    return at < end;
}

/* The scanner is `depth` levels below the container. */
static size_t find_item(struct scanner *scanner, int32_t depth, size_t skipped)
{
    struct search search = {.depth = depth, .items_left = skipped};
    if (!scanner->node || search_chunk(&search, scanner))
        return skipped - search.items_left;

    search.position = position_after_chunk(scanner);
    const struct chunk_node *node = search_tree(&search, scanner->node);
    if (node) {
        enter(scanner, node, search.position);
        search_chunk(&search, scanner);
    } else { /* only the root's value ends with the rope */
        *scanner = scanner_at(scanner->rope, search.position, scanner->work);
    }
    return skipped - search.items_left;
}

size_t scanner_find_item(struct scanner *scanner, size_t skipped)
{
    return find_item(scanner, 0, skipped);
}

void scanner_pass_value(struct scanner *scanner)
{
    scanner_find_item(scanner, 0);
}

bool scanner_find_element(struct scanner *scanner, size_t index, struct scanner *item)
{
    scanner_step(scanner);
    scanner_find_item(scanner, index);
    *item = *scanner;
    if (scanner_peek(scanner) != MARK_ITEM)
        return false;
    scanner_step(scanner);
    return true;
}

/* Moves past as much of `text` as comes next, and returns the rest. */
static struct bytes pass_common(struct scanner *scanner, struct bytes text)
{
    while (text.size && scanner->at < scanner->end && *scanner->at == text.data[0]) {
        advance(scanner, 1);
        text = bytes_from(text, 1);
        ++*scanner->work;
    }
    return text;
}

bool scanner_match(struct scanner *scanner, struct bytes text)
{
    return !pass_common(scanner, text).size;
}

/* How the key of the member at the scanner sorts against `key`. If they are equal, the scanner ends
 * at the value; otherwise somewhere in the key. */
static int compare_key(struct scanner *scanner, struct bytes key)
{
    *scanner->work += WORK_PER_KEY;
    scanner_step(scanner);
    key = pass_common(scanner, key);
    if (scanner_peek(scanner) != MARK_KEY_END)
        return !key.size || (uint8_t)scanner_peek(scanner) > (uint8_t)key.data[0] ? 1 : -1;
    if (key.size)
        return -1;
    scanner_step(scanner);
    return 0;
}

static int32_t depth_of(const struct scanner *scanner)
{
    const struct chunk_node *node = scanner->node;
    struct bytes passed = {text_of(node).data, (size_t)(scanner->at - text_of(node).data)};
    struct nesting within = {0};
    nesting_append_text(&within, passed);
    *scanner->work += WORK_PER_CHUNK + passed.size;

    int32_t depth = within.depth + (node->children[0] ? node->children[0]->nesting.depth : 0);
    for (; node->parent; node = node->parent)
        if (node->parent->children[1] == node)
            depth += node->parent->nesting.depth - node->nesting.depth;
    return depth;
}

/* Moves over sorted members to within a chunk of `key`, by trying the first members of chunks. */
static void bisect(struct scanner *low, struct bytes key)
{
    struct scanner end = *low;
    scanner_find_item(&end, SIZE_MAX);
    int32_t depth = end.node == low->node ? 0 : depth_of(low);
    for (size_t from, last = end.chunk_position; (from = position_after_chunk(low)) <= last;) {
        struct measure before;
        struct scanner item = *low;
        const struct chunk_node *node =
            chunk_tree_find(&low->rope->tree, IN_UNITS, from + (last - from) / 2, &before);
        enter(&item, node, before.units);
        find_item(&item, depth_of(&item) - depth, 0);
        struct scanner probe = item;
        if (scanner_peek(&probe) == MARK_ITEM && compare_key(&probe, key) <= 0)
            *low = item;
        else
            last = before.units - 1;
    }
}

bool scanner_find_member(struct scanner *scanner, struct bytes key, struct scanner *item)
{
    scanner_step(scanner);
    for (size_t passed = 0;; passed++) {
        if (passed == UNSORTED_MEMBERS)
            bisect(scanner, key);
        *item = *scanner;
        if (scanner_peek(scanner) != MARK_ITEM)
            return false;
        int order = compare_key(scanner, key);
        if (order == 0)
            return true;
        if (order > 0 && passed >= UNSORTED_MEMBERS) {
            *scanner = *item;
            return false;
        }
        scanner_find_item(scanner, 0);
    }
}

struct bytes scanner_read(struct arena *arena, struct scanner start, const struct scanner *end)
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

struct bytes scanner_read_value(struct arena *arena, struct scanner start)
{
    struct scanner end = start;
    scanner_pass_value(&end);
    return scanner_read(arena, start, &end);
}

struct bytes scanner_copy_value(struct arena *arena, struct scanner start)
{
    struct bytes tokens = scanner_read_value(arena, start);
    return tokens.data == start.at ? arena_clone(arena, tokens) : tokens;
}
