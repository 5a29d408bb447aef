/* Clusters under random faults. The workload and the simulator do the checking. */
#include "sim/admin.h"
#include "sim/nemesis.h"
#include "sim/testing.h"

#define DURATION_MS 20000

/* Over the seeds of one test, to show that the faults reached what they are meant to reach. */
static struct workload_counts totals;

static void add_to_totals(struct workload_counts counts)
{
    totals.acknowledged += counts.acknowledged;
    totals.refused += counts.refused;
    totals.unknown += counts.unknown;
    totals.reads += counts.reads;
    totals.gaps += counts.gaps;
}

static void try_seeds(uint64_t count, size_t voters, void (*scenario)(struct sim *sim))
{
    totals = (struct workload_counts){0};
    struct sim_options options = nemesis_options(voters);
    options.seeds = count;
    sim_try_seeds(options, scenario);
    if (getenv("SEED"))
        return;
    assert_true(totals.acknowledged > 100 * count && totals.reads > 100 * count);
    assert_true(totals.refused && totals.unknown);
    assert_true(totals.gaps || voters == 1);
}

static void suffer_faults(struct sim *sim)
{
    add_to_totals(nemesis_run(sim, DURATION_MS, NULL));
}

static void one_node_survives_faults(void **state)
{
    (void)state;
    try_seeds(10, 1, suffer_faults);
}

static void three_nodes_survive_faults(void **state)
{
    (void)state;
    try_seeds(12, 3, suffer_faults);
}

static void five_nodes_survive_faults(void **state)
{
    (void)state;
    try_seeds(6, 5, suffer_faults);
}

static void suffer_faults_and_changes(struct sim *sim)
{
    add_to_totals(nemesis_run(sim, DURATION_MS, admin_act_at_random));
}

static void one_node_survives_faults_while_members_change(void **state)
{
    (void)state;
    try_seeds(10, 1, suffer_faults_and_changes);
}

static void three_nodes_survive_faults_while_members_change(void **state)
{
    (void)state;
    try_seeds(8, 3, suffer_faults_and_changes);
}

static void five_nodes_survive_faults_while_members_change(void **state)
{
    (void)state;
    try_seeds(4, 5, suffer_faults_and_changes);
}

static uint64_t trace_of(uint64_t seed)
{
    struct sim *sim = sim_open(seed, nemesis_options(3));
    nemesis_run(sim, DURATION_MS, admin_act_at_random);
    uint64_t trace = sim->trace;
    sim_close(sim);
    return trace;
}

static void one_seed_gives_one_trace(void **state)
{
    (void)state;
    uint64_t seed = number_from_environment("SEED", 1), trace = trace_of(seed);
    EXPECT(trace_of(seed + 1) != trace);
    EXPECT(trace_of(seed) == trace);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_node_survives_faults),
        cmocka_unit_test(three_nodes_survive_faults),
        cmocka_unit_test(five_nodes_survive_faults),
        cmocka_unit_test(one_node_survives_faults_while_members_change),
        cmocka_unit_test(three_nodes_survive_faults_while_members_change),
        cmocka_unit_test(five_nodes_survive_faults_while_members_change),
        cmocka_unit_test(one_seed_gives_one_trace),
    };
    return RUN_TESTS(tests, argc, argv);
}
