/* A short slice of the simulator, with sanitizers. It does the checking itself. */
#include "sim/swarm.h"
#include "sim/testing.h"

#define SEEDS 150

static void random_faults_break_nothing_and_reach_everything(void **state)
{
    (void)state;
    struct swarm_outcome total = {0};
    struct seed_range seeds = sim_seeds(SEEDS);
    for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
        struct swarm_outcome outcome = swarm_run(seed);
        swarm_add_outcome(&total, &outcome);
    }
    for (enum tally tally = 0; tally < TALLY_KINDS && seeds.end - seeds.first >= SEEDS; tally++)
        EXPECT_OR(total.tally[tally], "there were no %s", tally_description(tally));
}

static void one_seed_gives_one_trace(void **state)
{
    (void)state;
    uint64_t seed = sim_seeds(1).first;
    struct swarm_outcome first = swarm_run(seed);
    EXPECT(swarm_run(seed + 1).trace != first.trace);
    struct swarm_outcome again = swarm_run(seed);
    assert_memory_equal(&first, &again, sizeof first);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_faults_break_nothing_and_reach_everything),
        cmocka_unit_test(one_seed_gives_one_trace),
    };
    return RUN_TESTS(tests, argc, argv);
}
