/* The simulator names the seed however a test dies, so that every failure can be repeated. */
#include <signal.h>

#include "sim/child.h"
#include "sim/testing.h"

static void fail_an_expectation(void *sim)
{
    SIM_WITHIN((struct sim *)sim, 100, sim_leader(sim));
}

static void read_freed_memory(void *context)
{
    struct sim *sim = context;
    sim_start_all(sim);
    struct node *node = sim->nodes[1].node;
    sim_crash(&sim->nodes[1]);
    node_status(node);
}

static void follow_a_null_pointer(void *sim)
{
    sim_status(sim_leader(sim));
}

static void crash(void *sim)
{
    (void)sim;
    raise(SIGSEGV);
}

static void every_death_names_the_seed(void **state)
{
    (void)state;
    struct sim *sim = sim_open(4711, (struct sim_options){.voters = 1});
    child_expect_failure(fail_an_expectation, sim, "SEED=4711");
    child_expect_failure(read_freed_memory, sim, "SEED=4711");
    child_expect_failure(follow_a_null_pointer, sim, "SEED=4711");
    child_expect_failure(crash, sim, "SEED=4711");
    sim_close(sim);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_death_names_the_seed)};
    return RUN_TESTS(tests, argc, argv);
}
