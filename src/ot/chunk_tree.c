#include "ot/chunk_tree.h"

#include <utlist.h>

enum side {
    LEFT,
    RIGHT
};

static struct chunk_node *outermost(struct chunk_node *node, enum side side)
{
    while (node && node->children[side])
        node = node->children[side];
    return node;
}

static struct chunk_node *neighbour(const struct chunk_node *node, enum side side)
{
    if (node->children[side])
        return outermost(node->children[side], !side);
    while (node->parent && node->parent->children[side] == node)
        node = node->parent;
    return node->parent;
}

struct chunk_node *chunk_tree_first(const struct chunk_tree *tree)
{
    return outermost(tree->root, LEFT);
}

struct chunk_node *chunk_tree_next(const struct chunk_node *node)
{
    return neighbour(node, RIGHT);
}

struct chunk_node *chunk_tree_previous(const struct chunk_node *node)
{
    return neighbour(node, LEFT);
}

static size_t count(const struct measure *measure, enum counted_in counted)
{
    return counted == IN_UNITS ? measure->units : measure->newlines;
}

struct chunk_node *chunk_tree_find(const struct chunk_tree *tree, enum counted_in counted,
                                   size_t index, struct measure *before)
{
    struct measure sum = {0};
    struct chunk_node *node = tree->root;
    while (node) {
        struct chunk_node *left = node->children[LEFT];
        if (left && index < count(&sum, counted) + count(&left->total, counted)) {
            node = left;
            continue;
        }
        if (left)
            measure_add(&sum, &left->total);
        if (index < count(&sum, counted) + count(&node->chunk->measure, counted))
            break;
        measure_add(&sum, &node->chunk->measure);
        node = node->children[RIGHT];
    }
    *before = sum;
    return node;
}

size_t chunk_tree_newlines_before(const struct chunk_node *node)
{
    size_t newlines = node->children[LEFT] ? node->children[LEFT]->total.newlines : 0;
    for (; node->parent; node = node->parent)
        if (node->parent->children[RIGHT] == node)
            newlines += node->parent->total.newlines - node->total.newlines;
    return newlines;
}

static int height(const struct chunk_node *node)
{
    return node ? node->height : 0;
}

static void recount(struct chunk_node *node)
{
    node->total = node->chunk->measure;
    node->height = 1 + MAX(height(node->children[LEFT]), height(node->children[RIGHT]));
    for (int side = LEFT; side <= RIGHT; side++)
        if (node->children[side])
            measure_add(&node->total, &node->children[side]->total);

    node->nesting = node->children[LEFT] ? node->children[LEFT]->nesting : (struct nesting){0};
    nesting_append(&node->nesting, node->chunk->nesting);
    if (node->children[RIGHT])
        nesting_append(&node->nesting, node->children[RIGHT]->nesting);
}

static void recount_upwards(struct chunk_node *node)
{
    for (; node; node = node->parent)
        recount(node);
}

static void adopt(struct chunk_node *parent, enum side side, struct chunk_node *child)
{
    parent->children[side] = child;
    if (child)
        child->parent = parent;
}

static void take_place(struct chunk_tree *tree, struct chunk_node *old, struct chunk_node *new)
{
    if (old->parent) {
        adopt(old->parent, old->parent->children[RIGHT] == old, new);
        return;
    }
    tree->root = new;
    if (new)
        new->parent = NULL;
}

/* Lifts the child on `side` above `node`, and returns it. */
static struct chunk_node *lift(struct chunk_tree *tree, struct chunk_node *node, enum side side)
{
    struct chunk_node *child = node->children[side];
    take_place(tree, node, child);
    adopt(node, side, child->children[!side]);
    adopt(child, !side, node);
    recount(node);
    recount(child);
    return child;
}

static void rebalance_upwards(struct chunk_tree *tree, struct chunk_node *node)
{
    for (; node; node = node->parent) {
        recount(node);
        enum side tall = height(node->children[RIGHT]) > height(node->children[LEFT]);
        struct chunk_node *child = node->children[tall];
        if (!child || height(child) - height(node->children[!tall]) < 2)
            continue;
        if (height(child->children[!tall]) > height(child->children[tall]))
            lift(tree, child, !tall);
        node = lift(tree, node, tall);
    }
}

void chunk_tree_mark_changed(struct chunk_tree *tree, struct chunk_node *node)
{
    if (!node || node->changed || tree->trial)
        return;
    node->changed = true;
    DL_APPEND2(tree->changed, node, changed_prev, changed_next);
}

static void attach(struct chunk_tree *tree, struct chunk_node *previous, struct chunk_node *node)
{
    node->parent = node->children[LEFT] = node->children[RIGHT] = NULL;
    if (!tree->root)
        tree->root = node;
    else if (previous && !previous->children[RIGHT])
        adopt(previous, RIGHT, node);
    else
        adopt(previous ? chunk_tree_next(previous) : chunk_tree_first(tree), LEFT, node);
    rebalance_upwards(tree, node);
    row_index_add(tree->row_index, node);
}

static void detach(struct chunk_tree *tree, struct chunk_node *node)
{
    struct chunk_node *lowest_changed = node->parent;
    if (node->children[LEFT] && node->children[RIGHT]) {
        struct chunk_node *heir = chunk_tree_next(node);
        lowest_changed = heir->parent == node ? heir : heir->parent;
        take_place(tree, heir, heir->children[RIGHT]);
        adopt(heir, LEFT, node->children[LEFT]);
        adopt(heir, RIGHT, node->children[RIGHT]);
        take_place(tree, node, heir);
    } else {
        take_place(tree, node, node->children[node->children[LEFT] ? LEFT : RIGHT]);
    }
    rebalance_upwards(tree, lowest_changed);
    row_index_remove(tree->row_index, node);
}

static void free_node(struct chunk_node *node)
{
    chunk_release(node->chunk);
    free(node);
}

struct chunk_node *chunk_tree_insert(struct chunk_tree *tree, struct chunk_node *previous,
                                     struct chunk *chunk, uint64_t id)
{
    struct chunk_node *node = NEW(struct chunk_node);
    node->chunk = chunk;
    node->id = id;
    attach(tree, previous, node);
    chunk_tree_mark_changed(tree, previous);
    chunk_tree_mark_changed(tree, node);
    if (tree->trial) {
        node->saved = true;
        VECTOR_PUSH(tree->trial->steps, (struct chunk_undo){.kind = UNDO_INSERT, .node = node});
    }
    return node;
}

static void prepare_change(struct chunk_tree *tree, struct chunk_node *node)
{
    chunk_tree_mark_changed(tree, node);
    if (!tree->trial || node->saved)
        return;
    node->saved = true;
    VECTOR_PUSH(tree->trial->steps,
                (struct chunk_undo){UNDO_REPLACE, node, .chunk = chunk_hold(node->chunk)});
}

static void set_chunk(struct chunk_tree *tree, struct chunk_node *node, struct chunk *chunk)
{
    chunk_release(node->chunk);
    node->chunk = chunk;
    recount_upwards(node);
    row_index_refresh(tree->row_index, node);
}

void chunk_tree_replace(struct chunk_tree *tree, struct chunk_node *node, struct chunk *chunk)
{
    prepare_change(tree, node);
    set_chunk(tree, node, chunk);
}

void chunk_tree_splice(struct chunk_tree *tree, struct chunk_node *node,
                       const struct chunk_splice *splice)
{
    prepare_change(tree, node);
    size_t added = splice->inserted.size;
    node->chunk = chunk_unshare(node->chunk, added - MIN(added, splice->removed_bytes));
    chunk_splice(node->chunk, splice);
    if (splice->has_markers) {
        recount_upwards(node);
        return;
    }
    for (struct measure growth = splice->growth; node; node = node->parent)
        measure_add(&node->total, &growth);
}

void chunk_tree_remove(struct chunk_tree *tree, struct chunk_node *node)
{
    struct chunk_node *previous = chunk_tree_previous(node);
    detach(tree, node);
    if (tree->trial) {
        VECTOR_PUSH(tree->trial->steps,
                    (struct chunk_undo){UNDO_REMOVE, node, .previous = previous});
        return;
    }
    chunk_tree_mark_changed(tree, previous);
    if (node->changed)
        DL_DELETE2(tree->changed, node, changed_prev, changed_next);
    VECTOR_PUSH(tree->removed_ids, node->id);
    free_node(node);
}

void chunk_tree_begin_trial(struct chunk_tree *tree, struct chunk_trial *trial)
{
    *trial = (struct chunk_trial){.last_id = tree->last_id};
    tree->trial = trial;
}

void chunk_tree_roll_back(struct chunk_tree *tree)
{
    struct chunk_trial *trial = tree->trial;
    for (size_t i = trial->steps.count; i-- > 0;) {
        struct chunk_undo step = trial->steps.items[i];
        if (step.kind == UNDO_REMOVE) {
            attach(tree, step.previous, step.node);
        } else if (step.kind == UNDO_REPLACE) {
            step.node->saved = false;
            set_chunk(tree, step.node, step.chunk);
        } else {
            detach(tree, step.node);
            free_node(step.node);
        }
    }
    VECTOR_FREE(trial->steps);
    tree->last_id = trial->last_id;
    tree->trial = NULL;
}

void chunk_tree_forget_changes(struct chunk_tree *tree)
{
    for (struct chunk_node *node = tree->changed; node; node = node->changed_next)
        node->changed = false;
    tree->changed = NULL;
    VECTOR_FREE(tree->removed_ids);
}

static struct chunk_node *copy_subtree(struct chunk_tree *tree, const struct chunk_node *node)
{
    if (!node)
        return NULL;
    struct chunk_node *copy = NEW(struct chunk_node);
    copy->chunk = chunk_hold(node->chunk);
    copy->total = node->total;
    copy->nesting = node->nesting;
    copy->height = node->height;
    copy->id = node->id;
    adopt(copy, LEFT, copy_subtree(tree, node->children[LEFT]));
    if (node->changed)
        chunk_tree_mark_changed(tree, copy);
    adopt(copy, RIGHT, copy_subtree(tree, node->children[RIGHT]));
    return copy;
}

struct chunk_tree chunk_tree_copy(const struct chunk_tree *tree)
{
    struct chunk_tree copy = {.last_id = tree->last_id};
    copy.root = copy_subtree(&copy, tree->root);
    VECTOR_EACH (id, tree->removed_ids)
        VECTOR_PUSH(copy.removed_ids, *id);
    return copy;
}

static void free_subtree(struct chunk_node *node)
{
    if (!node)
        return;
    free_subtree(node->children[LEFT]);
    free_subtree(node->children[RIGHT]);
    free_node(node);
}

void chunk_tree_free(struct chunk_tree *tree)
{
    free_subtree(tree->root);
    row_index_free(tree->row_index);
    VECTOR_FREE(tree->removed_ids);
    *tree = (struct chunk_tree){0};
}
