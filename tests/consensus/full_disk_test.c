/* Disks that run low, and get room again. */
#include "sim/admin.h"
#include "sim/testing.h"
#include "sim/workload.h"

static void set_low(struct sim_node *node, bool is_low)
{
    node->disk.space.is_low = is_low;
    sim_run(node->sim, 3 * SIM_TICK_MS);
}

static bool admits_edits(const struct sim_node *node)
{
    struct error error;
    return node_admits(node->node, &(struct request){.kind = REQUEST_OP}, &error);
}

static void a_low_majority_refuses_edits_until_there_is_room(struct sim *sim)
{
    EXPECT_DONE(sim_put(sim_boot(sim), "a", 10));
    for (uint64_t id = 1; id <= sim->options.voters / 2 + 1; id++) {
        EXPECT_DONE(sim_put(&sim->nodes[id], "b", 10));
        set_low(&sim->nodes[id], true);
    }
    VECTOR_EACH (node, sim->machines) {
        EXPECT(sim_status(node).disks_are_full && !admits_edits(node));
        EXPECT_CODE(sim_put(node, "a", 10), ERR_DISK_FULL);
        EXPECT_DONE(sim_read(node));
    }
    EXPECT_DONE(sim_write(&sim->nodes[1], (struct request){.kind = REQUEST_DELETE,
                                                           .document_key = sim_document_key("b"),
                                                           .version = CURRENT_VERSION}));

    set_low(&sim->nodes[1], false);
    EXPECT(admits_edits(&sim->nodes[1]));
    EXPECT(sim_put(&sim->nodes[1], "a", 10).version == 2);
    sim_expect_equal_replicas(sim);
}

static void a_leader_that_runs_low_hands_over(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    set_low(leader, true);
    SIM_WITHIN(sim, SIM_ELECTION_TIMEOUT_MS, sim_leader(sim) && sim_leader(sim) != leader);
    EXPECT_DONE(sim_put(leader, "a", 10));
}

static void a_full_store_delays_only_the_merge(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct workload *workload = workload_start(sim);
    sim_run(sim, 500);
    memory_store_set_full(leader->store, true);
    sim_run(sim, SIM_TICK_MS);
    uint64_t merged_index = sim_status(leader).merged_index;
    sim_run(sim, 3000);
    EXPECT(sim_status(leader).merged_index == merged_index);
    EXPECT(sim_status(leader).applied_index > merged_index + 100 &&
           !workload_counts(workload).unknown);

    sim_crash(leader); /* its log must have kept all that the store lacks */
    sim_start(leader);
    sim_run(sim, 1500);
    memory_store_set_full(leader->store, false);
    workload_finish(workload);
}

static void an_exhausted_disk_is_left_to_the_log(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    sim_expect_equal_replicas(sim);
    uint64_t merged_index = sim_status(follower).merged_index;
    follower->disk.space.is_exhausted = true;
    set_low(follower, true);
    EXPECT_DONE(sim_put(follower, "a", 10));
    sim_run(sim, 2000);
    EXPECT(sim_status(follower).merged_index == merged_index);
    follower->disk.space.is_exhausted = false;
    sim_expect_equal_replicas(sim);
}

static void a_copy_waits_for_room(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    admin_leave_behind(follower);
    follower->disk.space.is_low = true;
    sim_start(follower);
    sim_run(sim, 1000);
    EXPECT(sim->delivered[FRAME_STATE_NEEDED] && !sim->delivered[FRAME_STATE_PART]);

    /* There seems to be room, but not enough. */
    memory_store_set_full(follower->store, true);
    set_low(follower, false);
    sim_run(sim, 1000);
    EXPECT(sim->delivered[FRAME_STATE_PART] && !sim_status(follower).ready);
    memory_store_set_full(follower->store, false);
    sim_expect_equal_replicas(sim);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_low_majority_refuses_edits_until_there_is_room, .voters = 1),
        SCENARIO(a_low_majority_refuses_edits_until_there_is_room, .voters = 3),
        SCENARIO(a_leader_that_runs_low_hands_over, .voters = 3),
        SCENARIO(a_full_store_delays_only_the_merge, .voters = 3, .log_retention_bytes = KIB),
        SCENARIO(an_exhausted_disk_is_left_to_the_log, .voters = 3),
        SCENARIO(a_copy_waits_for_room, .voters = 3, .log_retention_bytes = KIB),
    };
    return RUN_TESTS(tests, argc, argv);
}
