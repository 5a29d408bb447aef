/* draft: changes to the tree under one zxid, on their way to becoming effects.
 *
 * Each change sees the earlier ones, and the state is left as it is. Nothing here checks whether a
 * change is allowed. */
#pragma once

#include "state/effects.h"
#include "state/znodes/messages.h"
#include "state/znodes/tree.h"

/* How long a container stays once it is empty, at most. */
#define CONTAINER_SWEEP_MS 60000

/* A path, and what the draft has there. */
struct place {
    UT_hash_handle hh;
    struct bytes key; /* the path */
    struct znode znode;
    bool exists, is_changed;
};

struct tree_draft {
    /* Given; the rest is zeros at first. */
    struct state *state;
    struct arena *arena;
    uint64_t clock_ms, wall_clock_ms;
    uint64_t ended_session_id; /* to announce, or 0 */

    uint64_t zxid;
    struct tree_totals totals;
    struct place *places;
    struct effects effects;
    struct buffer events;
    size_t event_count;
};

void tree_draft_begin(struct tree_draft *draft);

/* The path must last as long as the draft. */
struct place *tree_draft_place(struct tree_draft *draft, struct bytes path);

/* `place->znode` says what kind of znode it is to be. */
void tree_draft_create(struct tree_draft *draft, struct place *place,
                       const struct znode_step *step);
void tree_draft_set_data(struct tree_draft *draft, struct place *place,
                         const struct znode_step *step);
void tree_draft_delete(struct tree_draft *draft, struct place *place);

/* For a change of `place->znode` that no watch hears of. */
void tree_draft_touch(struct tree_draft *draft, struct place *place);

/* One of these two ends a draft. The first adds all its changes to `out`. */
void tree_draft_finish(struct tree_draft *draft, struct effects *out);
void tree_draft_abandon(struct tree_draft *draft);

/* What a child adds to a listing. */
static inline size_t listing_bytes_of(struct bytes path)
{
    return sizeof(int32_t) + znode_path_name(path).size;
}
