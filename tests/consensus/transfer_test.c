/* Compaction, and the copy of the store for a member that it has left behind. */
#include "sim/admin.h"
#include "sim/child.h"
#include "sim/testing.h"
#include "sim/workload.h"
#include "state/keys.h"

#define SMALL_LOG .voters = 3, .log_retention_bytes = KIB

static void await_parts(struct sim *sim, uint64_t count)
{
    count += sim->delivered[FRAME_STATE_PART];
    SIM_UNTIL(sim, sim->delivered[FRAME_STATE_PART] >= count);
}

/* Returns a follower that has got the first parts of a copy, and not the last. */
static struct sim_node *begin_transfer(struct sim *sim)
{
    struct sim_node *follower = sim_other(sim, SIM_SET(sim_await_leader(sim)->id));
    admin_leave_behind(follower);
    sim_start(follower);
    uint64_t transfers = sim->tally[TALLY_STATE_TRANSFERS];
    await_parts(sim, 1 + random_below(&sim->random, 8));
    sim_run(sim, random_below(&sim->random, 5));
    EXPECT(sim->tally[TALLY_STATE_TRANSFERS] == transfers);
    return follower;
}

static void the_log_stays_near_its_retention(struct sim *sim)
{
    sim_boot(sim);
    struct workload *workload = workload_start(sim);
    sim_run(sim, 5000);
    workload_finish(workload);
    sim_run(sim, 3000);
    VECTOR_EACH (node, sim->machines) {
        size_t size = 0;
        VECTOR_EACH (file, node->disk.files)
            size += file->contents.size;
        EXPECT(size < 3 * sim->options.log_retention_bytes);
    }
    EXPECT(!sim->delivered[FRAME_STATE_PART]);
}

static void one_copy_is_enough_under_load(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    uint64_t term = sim_status(leader).term;
    struct workload *workload = workload_start(sim);
    begin_transfer(sim);
    SIM_UNTIL(sim, workload_counts(workload).gaps);
    uint64_t parts = sim->delivered[FRAME_STATE_PART];
    sim_run(sim, 2000);
    workload_finish(workload);
    EXPECT(sim->delivered[FRAME_STATE_PART] == parts && sim_status(leader).term == term);
}

static void interrupt_transfer(struct sim *sim, void (*interrupt)(struct sim_node *receiver))
{
    sim_boot(sim);
    struct workload *workload = workload_start(sim);
    interrupt(begin_transfer(sim));
    sim_start_all(sim);
    EXPECT(workload_finish(workload).gaps);
}

static void crash_sender(struct sim_node *receiver)
{
    sim_crash(sim_leader(receiver->sim));
}

static void reset_link(struct sim_node *receiver)
{
    sim_reset_link(receiver->sim, receiver->id, sim_leader(receiver->sim)->id);
}

static void crash_once_it_has_the_copy(struct sim_node *receiver)
{
    uint64_t merged_index = sim_status(receiver).merged_index;
    SIM_UNTIL(receiver->sim, sim_status(receiver).merged_index > merged_index);
    sim_crash(receiver);
}

/* The store has been replaced, but the log is still the old one. */
static void crash_halfway_through_the_swap(struct sim_node *receiver)
{
    struct memory_disk old;
    memory_disk_copy(&old, &receiver->disk);
    crash_once_it_has_the_copy(receiver);
    memory_disk_free(&receiver->disk);
    receiver->disk = old;
}

static void the_receiver_crashes(struct sim *sim)
{
    interrupt_transfer(sim, sim_crash);
}

static void the_sender_crashes(struct sim *sim)
{
    interrupt_transfer(sim, crash_sender);
}

static void the_link_resets(struct sim *sim)
{
    interrupt_transfer(sim, reset_link);
}

static void the_receiver_crashes_after_the_swap(struct sim *sim)
{
    interrupt_transfer(sim, crash_once_it_has_the_copy);
}

static void the_receiver_crashes_within_the_swap(struct sim *sim)
{
    interrupt_transfer(sim, crash_halfway_through_the_swap);
}

static enum sim_verdict damage_one_part(struct sim *sim, const struct sim_frame *frame)
{
    if (frame->type == FRAME_STATE_PART) {
        frame->packed.data[frame->packed.size - 1] ^= 1;
        sim->filter = NULL;
    }
    return SIM_DELIVER;
}

static void a_damaged_part_is_not_taken(struct sim *sim)
{
    sim_boot(sim);
    begin_transfer(sim);
    sim->filter = damage_one_part;
    sim_expect_equal_replicas(sim);
    EXPECT(!sim->filter);
}

static void await_equal_replicas(void *sim)
{
    sim_expect_equal_replicas(sim);
}

static void a_sender_with_a_damaged_store_stops(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    admin_leave_behind(follower);
    memory_store_damage(leader->store, (struct bytes){(char[]){RECORD_HISTORY}, 1});
    sim_start(follower);
    child_expect_failure(await_equal_replicas, sim, "the store's record 68");
}

static void two_members_get_their_copies_in_turn(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    for (int i = 0; i < 2; i++)
        admin_leave_behind(sim_other(sim, SIM_SET(leader->id)));
    sim_start_all(sim);
    sim_expect_equal_replicas(sim);
    EXPECT(sim->delivered[FRAME_STATE_PART]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_log_stays_near_its_retention, .voters = 3, .log_retention_bytes = 8 * KIB),
        SCENARIO(one_copy_is_enough_under_load, SMALL_LOG),
        SCENARIO(the_receiver_crashes, SMALL_LOG),
        SCENARIO(the_sender_crashes, SMALL_LOG),
        SCENARIO(the_link_resets, SMALL_LOG),
        SCENARIO(the_receiver_crashes_after_the_swap, SMALL_LOG),
        SCENARIO(the_receiver_crashes_within_the_swap, SMALL_LOG),
        SCENARIO(a_damaged_part_is_not_taken, SMALL_LOG),
        SCENARIO(a_sender_with_a_damaged_store_stops, SMALL_LOG),
        SCENARIO(two_members_get_their_copies_in_turn, .voters = 5, .log_retention_bytes = KIB),
    };
    return RUN_TESTS(tests, argc, argv);
}
