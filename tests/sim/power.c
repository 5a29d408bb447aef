/* Cuts a machine's power at a chosen step of its storage, in the middle of a call into the node.
 *
 * That call cannot be stopped, so what the disk and the store hold at that moment is set aside. The
 * call runs to its end with its frames discarded, and the crash then puts the remains back. */
#include "sim/sim.h"

static void cut_power(struct sim_node *node, enum storage_step step)
{
    struct sim_power *power = &node->power;
    node->sim->tally[TALLY_CUTS_AT_VOTE + step]++;
    power->fuse = (struct sim_fuse){0};
    power->is_cut = true;
    memory_disk_copy(&power->disk_remains, &node->disk);
    power->store_remains = memory_store_open();
    memory_store_copy(power->store_remains, node->store);
}

static void count_step(struct sim_node *node, enum storage_step step)
{
    uint64_t *tally = node->sim->tally;
    tally[TALLY_TORN_WRITES] += step == STEP_WRITE_LOG && node->disk.tearing;
    tally[TALLY_SEGMENTS_REMOVED] += step == STEP_REMOVE_SEGMENT;
    tally[TALLY_MERGES] += step == STEP_MERGE;
    tally[TALLY_STATE_TRANSFERS] += step == STEP_SWAP_STORE;
}

static void notice(struct storage_watcher *watcher, enum storage_step step, bool is_done)
{
    struct sim_node *node = CONTAINER_OF(watcher, struct sim_node, power.watcher);
    struct sim_fuse *fuse = &node->power.fuse;
    if (node->power.is_cut)
        return;
    if (is_done)
        count_step(node, step);
    fuse->is_lit |= fuse->is_set && step == fuse->step;
    if (!fuse->is_lit)
        return;
    if (!fuse->length--)
        cut_power(node, step);
    else if (!fuse->length && !is_done && random_chance(&node->sim->random, 60))
        node->disk.tearing = &node->sim->random;
}

void sim_power_init(struct sim_node *node)
{
    node->power.watcher.notice = notice;
    node->disk.watcher = &node->power.watcher;
    memory_store_watch(node->store, &node->power.watcher);
}

void sim_power_restore(struct sim_node *node)
{
    struct sim_power *power = &node->power;
    if (!power->is_cut)
        return;
    power->is_cut = false;
    memory_disk_free(&node->disk);
    node->disk.files = power->disk_remains.files;
    memory_store_copy(node->store, power->store_remains);
    memory_store_close(power->store_remains);
}
