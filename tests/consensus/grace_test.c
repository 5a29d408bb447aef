/* Large entries that are not staged get time, but a dead leader does not. */
#include "sim/calls.h"
#include "sim/testing.h"

#define LARGE_BYTES (8 * MIB)
#define LONG_WORK_MS (3 * SIM_ELECTION_TIMEOUT_MS)

static void start_large_write(struct sim *sim, struct sim_node *origin, struct sim_call *write)
{
    sim_put_start(origin, write, "large", LARGE_BYTES);
    SIM_UNTIL(sim, sim->delivered[FRAME_BUSY] >= 2);
}

static void a_leader_that_is_slow_with_a_large_entry_stays(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    uint64_t term = sim_status(leader).term;
    struct sim_call write = {0};
    start_large_write(sim, leader, &write);
    leader->paused_until_ms = sim->now_ms + LONG_WORK_MS;
    sim_run(sim, LONG_WORK_MS);
    sim_expect_equal_replicas(sim);
    EXPECT_DONE(write);
    EXPECT(sim_status(leader).term == term);
}

static void a_leader_waits_for_followers_that_are_slow_with_it(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct sim_call write = {0};
    start_large_write(sim, leader, &write);
    VECTOR_EACH (node, sim->machines)
        if (node != leader)
            node->paused_until_ms = sim->now_ms + LONG_WORK_MS;
    sim_run(sim, LONG_WORK_MS);
    EXPECT(sim_status(leader).role == ROLE_LEADER);
    SIM_UNTIL(sim, !write.node);
    EXPECT_DONE(write);
}

static void a_leader_that_dies_meanwhile_is_replaced_as_usual(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    uint64_t term = sim_status(leader).term;
    struct sim_call write = {0};
    start_large_write(sim, follower, &write);
    sim_crash(leader);
    SIM_WITHIN(sim, LONG_WORK_MS, sim_status(follower).term > term);
    SIM_UNTIL(sim, !write.node);
    EXPECT_DONE(write);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_leader_that_is_slow_with_a_large_entry_stays, .voters = 3, .seeds = 2,
                 .bulk_bytes = SIZE_MAX),
        SCENARIO(a_leader_waits_for_followers_that_are_slow_with_it, .voters = 3, .seeds = 2,
                 .bulk_bytes = SIZE_MAX),
        SCENARIO(a_leader_that_dies_meanwhile_is_replaced_as_usual, .voters = 3, .seeds = 2,
                 .bulk_bytes = SIZE_MAX),
    };
    return RUN_TESTS(tests, argc, argv);
}
