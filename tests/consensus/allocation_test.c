/* Pins who frees what in libraft's raft_step, which later sources change under the same version.
 * Whatever libraft frees must have come from its heap, and nothing may be left there. */
#include <raft.h>

#include "sim/calls.h"
#include "sim/swarm.h"
#include "sim/testing.h"

static VECTOR(void *) live;
static uint64_t allocations;

static void *note(void *allocation)
{
    VECTOR_PUSH(live, must_have(allocation));
    allocations++;
    return allocation;
}

static void forget(void *allocation)
{
    if (!allocation)
        return;
    size_t place = live.count;
    while (place && live.items[place - 1] != allocation)
        place--;
    EXPECT_OR(place, "libraft's heap got back what it does not own");
    VECTOR_REMOVE(live, place - 1, 1);
}

static void *counting_malloc(void *data, size_t size)
{
    (void)data;
    return note(malloc(size));
}

static void *counting_calloc(void *data, size_t count, size_t size)
{
    (void)data;
    return note(calloc(count, size));
}

static void *counting_realloc(void *data, void *allocation, size_t size)
{
    (void)data;
    forget(allocation);
    return note(realloc(allocation, size));
}

static void counting_free(void *data, void *allocation)
{
    (void)data;
    forget(allocation);
    free(allocation);
}

static void expect_nothing_left(struct sim *sim)
{
    EXPECT(live.count);
    VECTOR_EACH (node, sim->machines)
        if (node->node)
            sim_crash(node);
    EXPECT_OR(!live.count, "%zu allocations are left in libraft's heap", live.count);
}

static void entries_leave_nothing_behind(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    EXPECT_DONE(sim_put(leader, "a", 10));
    sim_expect_equal_replicas(sim);
    size_t live_before = live.count;
    uint64_t allocations_before = allocations;
    for (int i = 0; i < 100; i++)
        EXPECT_DONE(sim_put(leader, "a", 10));
    sim_expect_equal_replicas(sim);
    EXPECT(allocations >= allocations_before + 100 && live.count == live_before);
    expect_nothing_left(sim);
}

static void faults_and_changes_leave_nothing_behind(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 12; seed++) {
        uint64_t allocations_before = allocations;
        swarm_run(seed);
        EXPECT(allocations > allocations_before && !live.count);
    }
    VECTOR_FREE(live);
}

int main(int argc, char **argv)
{
    static struct raft_heap heap = {.malloc = counting_malloc,
                                    .free = counting_free,
                                    .calloc = counting_calloc,
                                    .realloc = counting_realloc};
    raft_heap_set(&heap);
    const struct CMUnitTest tests[] = {
        SCENARIO(entries_leave_nothing_behind, .voters = 3),
        cmocka_unit_test(faults_and_changes_leave_nothing_behind),
    };
    return RUN_TESTS(tests, argc, argv);
}
