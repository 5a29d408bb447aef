/* bare_tree: decides and applies requests about znodes on a state in memory, with no node. */
#pragma once

#include "base/pack.h"
#include "node/founding.h"
#include "sim/memory_store.h"
#include "state/alarms.h"
#include "state/sessions.h"
#include "state/znodes/steps.h"

#define BARE_TTL_MS 100000

struct bare_tree {
    struct state *state;
    struct arena arena;
    struct effects effects;
    bool disks_are_full;
};

static inline void bare_open(struct bare_tree *tree)
{
    struct store *store = memory_store_open();
    cluster_found(store, 1, &(struct charter){.cluster_version = CLUSTER_VERSION});
    *tree = (struct bare_tree){.state = state_open(store, NULL)};
    arena_init(&tree->arena);
}

static inline void bare_close(struct bare_tree *tree)
{
    struct store *store = tree->state->store;
    state_close(tree->state);
    memory_store_close(store);
    arena_free(&tree->arena);
}

/* Merges, and goes on from the store alone. */
static inline void bare_restart(struct bare_tree *tree)
{
    struct store *store = tree->state->store;
    struct batch batch = {0};
    state_freeze(tree->state, &batch);
    store_write_or_stop(store, &batch);
    buffer_free(&batch.steps);
    state_note_merged(tree->state);
    state_close(tree->state);
    tree->state = state_open(store, NULL);
}

static inline void bare_apply(struct bare_tree *tree)
{
    struct buffer entry = {0};
    entry_pack(&entry, (struct origin){0}, 1, NO_BYTES, &tree->effects);
    state_apply(tree->state, 1, buffer_bytes(&entry));
    buffer_free(&entry);
    buffer_free(&tree->effects.packed);
    tree->effects.count = 0;
}

static inline struct decision bare_decision(struct bare_tree *tree)
{
    static const struct decide_limits limits;
    arena_clear(&tree->state->scratch);
    return (struct decision){.state = tree->state,
                             .limits = &limits,
                             .clock_ms = tree->state->meta.clock_ms,
                             .wall_clock_ms = 1,
                             .disks_are_full = tree->disks_are_full,
                             .effects = &tree->effects};
}

static inline void bare_pass_time(struct bare_tree *tree, uint64_t duration_ms)
{
    effect_clock(&tree->effects, tree->state->meta.clock_ms + duration_ms);
    for (bool rings = true; rings;) {
        bare_apply(tree);
        struct decision decision = bare_decision(tree);
        rings = alarms_ring_next(&decision);
    }
}

/* `who` stands for a session. A refusal in Rowlock's terms comes as ZK_MARSHALLING_ERROR. */
static inline enum zk_code bare_ask(struct bare_tree *tree, char who, struct bytes text)
{
    char key[SESSION_KEY_BYTES] = {who};
    struct decision decision = bare_decision(tree);
    decision.request = (struct request){.kind = REQUEST_ZNODES,
                                        .author.user = BYTES("user"),
                                        .granted = RIGHT_EDIT,
                                        .session_key = {key, sizeof key},
                                        .ttl_ms = BARE_TTL_MS,
                                        .text = text};
    decide(&decision);
    struct fields body = fields_unpack(&tree->state->scratch, decision.result.body);
    enum zk_code code = decision.result.code ? ZK_MARSHALLING_ERROR : fields_int(&body);
    ASSERT(!code || !tree->effects.count);
    bare_apply(tree);
    return code;
}

static inline enum zk_code bare_act(struct bare_tree *tree, char who, enum znode_action action,
                                    const struct znode_step *steps, size_t count)
{
    struct buffer text = {0};
    znode_request_begin(&text, action, 0, count);
    for (size_t i = 0; i < count; i++)
        znode_step_pack(&text, &steps[i]);
    enum zk_code code = bare_ask(tree, who, buffer_bytes(&text));
    buffer_free(&text);
    return code;
}

struct census {
    struct tree_totals totals;
    size_t records;
};

static inline void bare_count_below(struct bare_tree *tree, struct bytes path, struct census *sum)
{
    struct znode znode;
    ASSERT(tree_find(tree->state, path, &znode));
    ASSERT(tree_data(tree->state, path, &znode).size == znode.data_bytes);
    ASSERT(!znode.session_id ||
           (session_find(tree->state, znode.session_id) && !znode.child_count));
    ASSERT(!znode.is_container || znode.child_count || !znode.creations || znode.sweep_ms);
    sum->totals.zxid = MAX(sum->totals.zxid, MAX(znode.changed_zxid, znode.children_zxid));
    sum->totals.ephemerals += znode.session_id != 0;
    sum->totals.data_bytes += znode.data_bytes;
    sum->records += (znode.session_id != 0) + (znode.data_bytes != 0);

    const struct bytes *names = tree_children(tree->state, &tree->arena, path, &znode);
    size_t listing_bytes = 0;
    for (size_t i = 0; i < znode.child_count; i++) {
        struct buffer child = {0};
        buffer_printf(&child, "%.*s/%.*s", path.size > 1 ? (int)path.size : 0, path.data,
                      BYTES_ARGS(names[i]));
        if (!znode_path_is_system(buffer_bytes(&child))) {
            sum->totals.znodes++;
            listing_bytes += listing_bytes_of(buffer_bytes(&child));
            bare_count_below(tree, buffer_bytes(&child), sum);
        }
        buffer_free(&child);
    }
    ASSERT(listing_bytes == znode.listing_bytes);
}

/* The totals are true, and no record is left that the root does not lead to. */
static inline void bare_check(struct bare_tree *tree)
{
    struct census sum = {0};
    struct tree_totals totals = tree_totals(tree->state);
    struct record_key key;
    bare_count_below(tree, ROOT_PATH, &sum);
    ASSERT(sum.totals.zxid <= totals.zxid && sum.totals.znodes == totals.znodes &&
           sum.totals.ephemerals == totals.ephemerals &&
           sum.totals.data_bytes == totals.data_bytes);
    size_t records = sum.records + totals.znodes + HASH_COUNT(tree->state->sessions_by_id) +
                     (totals.zxid != 0) +
                     ledger_get(tree->state->ledger, tree_key(&key, TREE_ZNODE, ROOT_PATH), NULL);
    struct bytes all = record_key_named(&key, RECORD_ZNODE, NO_BYTES);
    ASSERT(ledger_list(tree->state->ledger, &tree->arena, all, all, records + 1).count == records);
    arena_clear(&tree->arena);
}
