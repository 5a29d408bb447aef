#include "ot/row_index.h"

#include "ot/chunk_tree.h"

#define FILTER_BITS 512
#define PROBES 4
#define GROUP_SLOTS 64

/* Ids that differ only in these low bits count as one, so a chunk of many short rows that were
 * written together does not fill its filter. The price is up to 64 chunks read in vain. */
#define IGNORED_ID_BITS 6

/* The filters of 64 chunks, with one word for each bit, so that a probe tests them all at once. */
struct group {
    uint64_t words[FILTER_BITS];
    struct chunk_node *nodes[GROUP_SLOTS];
};

struct row_index {
    VECTOR(struct group *) groups;
    uint32_t slot_count; /* the slots in use are the first ones, in no order */
};

static uint64_t hash_of(uint64_t id)
{
    uint64_t hash = (id >> IGNORED_ID_BITS) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
    return hash ^ hash >> 32;
}

static struct group *group_of(const struct row_index *index, uint32_t slot)
{
    return index->groups.items[slot / GROUP_SLOTS];
}

static uint64_t bit_of(uint32_t slot)
{
    return (uint64_t)1 << slot % GROUP_SLOTS;
}

static void clear_slot(struct row_index *index, uint32_t slot)
{
    struct group *group = group_of(index, slot);
    for (size_t i = 0; i < FILTER_BITS; i++)
        group->words[i] &= ~bit_of(slot);
}

void row_index_note_id(struct row_index *index, const struct chunk_node *node, uint64_t id)
{
    if (!index)
        return;
    struct group *group = group_of(index, node->index_slot);
    uint64_t hash = hash_of(id);
    for (int probe = 0; probe < PROBES; probe++, hash /= FILTER_BITS)
        group->words[hash % FILTER_BITS] |= bit_of(node->index_slot);
}

static void note_ids(struct row_index *index, const struct chunk_node *node)
{
    const uint64_t *ids = node->chunk->row_ids;
    for (size_t i = 0; i < node->chunk->measure.newlines; i++)
        if (!i || (ids[i] ^ ids[i - 1]) >> IGNORED_ID_BITS)
            row_index_note_id(index, node, ids[i]);
}

static void fill_slot(struct row_index *index, uint32_t slot, struct chunk_node *node)
{
    node->index_slot = slot;
    group_of(index, slot)->nodes[slot % GROUP_SLOTS] = node;
    note_ids(index, node);
}

void row_index_add(struct row_index *index, struct chunk_node *node)
{
    if (!index)
        return;
    if (index->slot_count % GROUP_SLOTS == 0)
        VECTOR_PUSH(index->groups, NEW(struct group));
    fill_slot(index, index->slot_count++, node);
}

void row_index_remove(struct row_index *index, const struct chunk_node *node)
{
    if (!index)
        return;
    uint32_t last = --index->slot_count;
    clear_slot(index, last);
    if (node->index_slot != last) {
        clear_slot(index, node->index_slot);
        fill_slot(index, node->index_slot, group_of(index, last)->nodes[last % GROUP_SLOTS]);
    }
    if (last % GROUP_SLOTS == 0)
        free(index->groups.items[--index->groups.count]);
}

void row_index_refresh(struct row_index *index, const struct chunk_node *node)
{
    if (!index)
        return;
    clear_slot(index, node->index_slot);
    note_ids(index, node);
}

struct row_index *row_index_build(const struct chunk_tree *tree)
{
    struct row_index *index = NEW(struct row_index);
    for (struct chunk_node *node = chunk_tree_first(tree); node; node = chunk_tree_next(node))
        row_index_add(index, node);
    return index;
}

struct chunk_node *row_index_find(const struct row_index *index, uint64_t id, size_t *place)
{
    VECTOR_EACH (group, index->groups) {
        uint64_t candidates = UINT64_MAX, hash = hash_of(id);
        for (int probe = 0; probe < PROBES; probe++, hash /= FILTER_BITS)
            candidates &= (*group)->words[hash % FILTER_BITS];
        for (; candidates; candidates &= candidates - 1) {
            struct chunk_node *node = (*group)->nodes[__builtin_ctzll(candidates)];
            if (chunk_find_row(node->chunk, id, place))
                return node;
        }
    }
    return NULL;
}

size_t row_index_size_bytes(const struct row_index *index)
{
    return index ? sizeof *index + index->groups.count * sizeof(struct group) +
                       index->groups.capacity * sizeof(struct group *)
                 : 0;
}

void row_index_free(struct row_index *index)
{
    if (!index)
        return;
    VECTOR_EACH (group, index->groups)
        free(*group);
    VECTOR_FREE(index->groups);
    free(index);
}
