/* chunk_tree: chunks in document order, in an AVL tree that sums their measures.
 *
 * A node keeps its address and id while its chunk is replaced. The tree notes which nodes changed
 * and which went, so that storing an edit costs no more than making it. */
#pragma once

#include "ot/row_index.h"

struct chunk_node {
    struct chunk_node *parent, *children[2];
    struct chunk *chunk;
    struct measure total;   /* of this subtree */
    struct nesting nesting; /* likewise */
    int height;
    uint32_t index_slot;
    uint64_t id;
    bool changed; /* its chunk, or which node follows it */
    bool saved;   /* the trial under way can already restore its chunk */
    struct chunk_node *changed_prev, *changed_next;
};

/* How to take back one step of a trial. */
struct chunk_undo {
    enum {
        UNDO_INSERT,
        UNDO_REPLACE,
        UNDO_REMOVE
    } kind;
    struct chunk_node *node;
    struct chunk_node *previous; /* of a removed node */
    struct chunk *chunk;         /* that was replaced */
};

struct chunk_trial {
    uint64_t last_id;
    VECTOR(struct chunk_undo) steps;
};

struct chunk_tree {
    struct chunk_node *root;
    uint64_t last_id;
    struct chunk_node *changed;
    VECTOR(uint64_t) removed_ids;
    struct chunk_trial *trial;
    struct row_index *row_index; /* NULL until a row is looked for in a large tree */
};

struct chunk_node *chunk_tree_first(const struct chunk_tree *tree);
struct chunk_node *chunk_tree_next(const struct chunk_node *node);
struct chunk_node *chunk_tree_previous(const struct chunk_node *node);

enum counted_in {
    IN_UNITS,
    IN_NEWLINES
};

/* Finds the node with unit or newline number `index`, and sums what precedes it. Past the end it
 * returns NULL, with the whole sum. */
struct chunk_node *chunk_tree_find(const struct chunk_tree *tree, enum counted_in counted,
                                   size_t index, struct measure *before);

size_t chunk_tree_newlines_before(const struct chunk_node *node);

/* These take over the caller's reference to `chunk`. A NULL `previous` means the front. */
struct chunk_node *chunk_tree_insert(struct chunk_tree *tree, struct chunk_node *previous,
                                     struct chunk *chunk, uint64_t id);
void chunk_tree_replace(struct chunk_tree *tree, struct chunk_node *node, struct chunk *chunk);

void chunk_tree_splice(struct chunk_tree *tree, struct chunk_node *node,
                       const struct chunk_splice *splice);
void chunk_tree_remove(struct chunk_tree *tree, struct chunk_node *node);
void chunk_tree_mark_changed(struct chunk_tree *tree, struct chunk_node *node);
void chunk_tree_forget_changes(struct chunk_tree *tree);
void chunk_tree_free(struct chunk_tree *tree);

/* It shares the chunks, and has the same ids and notes of change, but no index. */
struct chunk_tree chunk_tree_copy(const struct chunk_tree *tree);

/* Rolling back undoes every insert, replace, splice and remove since the trial began. It leaves the
 * same nodes with the same chunks, ids and notes of change, though perhaps balanced otherwise. */
void chunk_tree_begin_trial(struct chunk_tree *tree, struct chunk_trial *trial);
void chunk_tree_roll_back(struct chunk_tree *tree);
