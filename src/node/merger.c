/* Write-behind. What has changed is frozen into a batch, which a worker packs and merges into the
 * store once its last entry has committed. The log has it all meanwhile, so no edit waits for this.
 */
#include "node/parts.h"

#define INTERVAL_MS 250
#define LONGEST_INTERVAL_MS 5000
#define RETRY_MS 1000

/* Merging rewrites whole pages, so under load it pays to let changes gather: the pause between
 * merges is this many times as long as the last one took. */
#define PAUSE_FACTOR 20

#define MERGE_NOW_BYTES (16 * MIB)
#define MAX_UNMERGED_BYTES (64 * MIB)

/* A replica is checked at one exact index, so nothing more is applied until that is frozen.
 * Without room that could take any time, and the check is skipped. */
static bool must_freeze_for_check(const struct node *node)
{
    const struct state *state = node->state;
    return state->check_index == state->meta.index && state->frozen_index < state->check_index &&
           !node->reports.own.disk.is_low && !node->merger.found_no_room;
}

bool merger_has_room(const struct node *node)
{
    return node->merger.unmerged_bytes < MAX_UNMERGED_BYTES && !must_freeze_for_check(node);
}

void merger_count(struct node *node, int64_t size_bytes)
{
    struct merger *merger = &node->merger;
    int64_t least = merger->stage == MERGE_IDLE ? 0 : (int64_t)merger->frozen_bytes;
    merger->unmerged_bytes = (size_t)MAX((int64_t)merger->unmerged_bytes + size_bytes, least);
}

struct store *node_store_at(struct node *node, uint64_t index)
{
    if (node->state->merged_index >= index)
        return node->options.consensus.store;
    if (!node->merger.found_no_room)
        node->merger.next_ms = 0;
    return NULL;
}

static void write_batch(struct job *job)
{
    struct node *node = CONTAINER_OF(job, struct node, merger.job);
    struct store *store = node->options.consensus.store;
    node->merger.found_no_room = !store_write(store, &node->merger.batch);
    if (!node->merger.found_no_room)
        batch_free(&node->merger.batch);
}

static void drop_batch(struct merger *merger)
{
    batch_free(&merger->batch);
    bytes_free(merger->manifest.members);
    merger->manifest = (struct manifest){0};
    merger->stage = MERGE_IDLE;
}

static void finish_merge(struct job *job)
{
    struct node *node = CONTAINER_OF(job, struct node, merger.job);
    struct merger *merger = &node->merger;
    if (merger->found_no_room) {
        merger->stage = MERGE_FROZEN;
        merger->next_ms = node_now_ms(node) + RETRY_MS;
        return;
    }
    state_note_merged(node->state);
    if (merger->manifest.index == node->state->check_index)
        checker_start(node, merger->manifest.index);
    consensus_note_merged(node->consensus, &merger->manifest);
    drop_batch(merger);
    merger->unmerged_bytes -= merger->frozen_bytes;

    uint64_t pause_ms = PAUSE_FACTOR * (node_now_ms(node) - merger->started_ms);
    merger->next_ms = node_now_ms(node) + MIN(MAX(pause_ms, INTERVAL_MS), LONGEST_INTERVAL_MS);
}

static bool is_due(const struct node *node)
{
    const struct merger *merger = &node->merger;
    /* Unmerged documents cannot be evicted, so a cache that is far too full also calls for it.
     * So does a new charter: commands take the key from the store, and a joining node its place. */
    return node->state->meta.index > node->state->merged_index &&
           (must_freeze_for_check(node) || merger->unmerged_bytes >= MERGE_NOW_BYTES ||
            node_now_ms(node) >= merger->next_ms ||
            node->state->charter_index > node->state->merged_index ||
            (node->state->cached_bytes > node->options.cache_bytes + MERGE_NOW_BYTES &&
             node->state->changed_documents.count > 1));
}

static void freeze(struct node *node)
{
    struct merger *merger = &node->merger;
    node->more_to_do |= must_freeze_for_check(node);
    state_freeze(node->state, &merger->batch);
    merger->manifest = manifest_of(&node->state->meta);
    merger->manifest.members = bytes_clone(merger->manifest.members);
    merger->frozen_bytes = merger->unmerged_bytes;
    merger->stage = MERGE_FROZEN;
}

void merger_freeze_for_check(struct node *node)
{
    if (node->merger.stage == MERGE_IDLE && must_freeze_for_check(node))
        freeze(node);
}

void merger_turn(struct node *node)
{
    struct merger *merger = &node->merger;
    if (merger->stage == MERGE_IDLE && is_due(node))
        freeze(node);
    /* The last of a disk's room is for the log. */
    if (merger->stage == MERGE_FROZEN && merger->manifest.index <= node->gate.index &&
        !node->reports.own.disk.is_exhausted &&
        (!merger->found_no_room || node_now_ms(node) >= merger->next_ms)) {
        merger->stage = MERGE_WRITING;
        merger->started_ms = node_now_ms(node);
        merger->job = (struct job){write_batch, finish_merge};
        node->options.consensus.host->start_job(node->options.consensus.host, &merger->job);
    }
}

void merger_reset(struct node *node)
{
    drop_batch(&node->merger);
    node->merger.unmerged_bytes = 0;
}
