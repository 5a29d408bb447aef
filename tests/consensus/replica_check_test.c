/* Comparing replicas, and finding damage in them, while the cluster runs. */
#include "sim/admin.h"
#include "sim/testing.h"
#include "sim/workload.h"
#include "state/keys.h"

static uint64_t start_check(struct sim *sim)
{
    struct sim_call call =
        sim_write(sim_await_leader(sim), admin_request(REQUEST_CHECK_REPLICAS, 0, false));
    EXPECT_DONE(call);
    return call.number;
}

/* As the leader hears it. */
static struct finding await_finding(struct sim_node *node, uint64_t index)
{
    struct node *leader = sim_await_leader(node->sim)->node;
    SIM_UNTIL(node->sim, node_report(leader, node->id) &&
                             node_report(leader, node->id)->finding.index == index);
    return node_report(leader, node->id)->finding;
}

static uint64_t expect_agreement(struct sim *sim, uint64_t index)
{
    uint64_t digest = await_finding(&sim->nodes[1], index).digest;
    VECTOR_EACH (node, sim->machines) {
        struct finding finding = await_finding(node, index);
        EXPECT_OR(!finding.problem[0], "node %" PRIu64 " found that %s", node->id, finding.problem);
        EXPECT(finding.digest == digest);
    }
    return digest;
}

static void digests_are_equal_under_load(struct sim *sim)
{
    sim_boot(sim);
    struct workload *workload = workload_start(sim);
    sim->nodes[2].max_job_ms = 20; /* so that the nodes merge at different entries */
    uint64_t earlier = 0;
    for (int i = 0; i < 4; i++) {
        sim_run(sim, 500);
        uint64_t digest = expect_agreement(sim, start_check(sim));
        EXPECT(digest != earlier);
        earlier = digest;
    }
    EXPECT(!workload_finish(workload).unknown);
}

static void a_check_that_follows_another_closely_is_carried_out(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    for (int i = 0; i < 50; i++)
        EXPECT_DONE(sim_put(leader, "a", 200));
    for (uint64_t pause_ms = 0; pause_ms < 20; pause_ms += 4) {
        start_check(sim);
        sim_run(sim, pause_ms);
        expect_agreement(sim, start_check(sim));
    }
}

static void a_replica_that_differs_has_another_digest(struct sim *sim)
{
    sim_boot(sim);
    sim_expect_equal_replicas(sim);
    struct batch batch = {0};
    pack_uint(batch_begin_put(&batch, BYTES("stray")), 1);
    batch_end_put(&batch, BYTES("stray"));
    store_write_or_stop(sim->nodes[3].store, &batch);
    buffer_free(&batch.steps);

    uint64_t index = start_check(sim), digest = await_finding(&sim->nodes[1], index).digest;
    EXPECT(await_finding(&sim->nodes[2], index).digest == digest);
    EXPECT(await_finding(&sim->nodes[3], index).digest != digest);
}

static void damage_is_found_and_named(struct sim *sim)
{
    EXPECT_DONE(sim_put(sim_boot(sim), "a", 10));
    sim_expect_equal_replicas(sim);
    memory_disk_file(&sim->nodes[2].disk, segment_name(1).text)->data[20] ^= 1;
    memory_store_damage(sim->nodes[3].store, (struct bytes){(char[]){RECORD_HISTORY}, 1});

    uint64_t index = start_check(sim);
    EXPECT(!await_finding(&sim->nodes[1], index).problem[0]);
    EXPECT(strstr(await_finding(&sim->nodes[2], index).problem, segment_name(1).text));
    EXPECT(strstr(await_finding(&sim->nodes[3], index).problem, "the store's record 68"));
}

static void a_state_transfer_is_not_taken_for_damage(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    EXPECT_DONE(sim_put(leader, "a", 10));
    sim_expect_equal_replicas(sim);
    uint64_t index = start_check(sim);
    SIM_UNTIL(sim, sim_status(follower).merged_index == index);
    VECTOR_EACH (job, follower->jobs)
        job->due_ms += 6000; /* the check, on a very slow disk */

    sim_partition(sim, SIM_SET(follower->id));
    admin_outrun(follower);
    sim_heal(sim);
    expect_agreement(sim, index);
    sim_expect_equal_replicas(sim);
    EXPECT(sim->delivered[FRAME_STATE_PART]);
}

static void a_check_that_cannot_be_merged_holds_up_no_write(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    memory_store_set_full(leader->store, true);
    EXPECT_DONE(sim_put(leader, "a", 10));
    sim_run(sim, 1000);
    start_check(sim);
    EXPECT_DONE(sim_put(leader, "a", 10));
}

/* It builds its state anew from the log, in which the check lies. */
static void a_deposed_leader_still_carries_out_the_check(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    sim_expect_equal_replicas(sim);
    leader->disk.space.is_exhausted = true; /* so that nothing is merged */
    sim_run(sim, SIM_TICK_MS);
    uint64_t index = start_check(sim);
    EXPECT_DONE(sim_put(leader, "a", 10));
    sim_partition(sim, SIM_SET(leader->id));
    EXPECT_CODE(sim_put(leader, "lost", 10), ERR_OUTCOME_UNKNOWN);
    leader->disk.space.is_exhausted = false;
    sim_heal(sim);
    expect_agreement(sim, index);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(digests_are_equal_under_load, .voters = 3, .standbys = 1,
                 .log_retention_bytes = 4 * KIB),
        SCENARIO(a_check_that_follows_another_closely_is_carried_out, .voters = 3,
                 .log_retention_bytes = 4 * KIB),
        SCENARIO(a_replica_that_differs_has_another_digest, .voters = 3),
        SCENARIO(a_check_that_cannot_be_merged_holds_up_no_write, .voters = 3),
        SCENARIO(a_deposed_leader_still_carries_out_the_check, .voters = 3),
        SCENARIO(damage_is_found_and_named, .voters = 3),
        SCENARIO(a_state_transfer_is_not_taken_for_damage, .voters = 3, .log_retention_bytes = KIB),
    };
    return RUN_TESTS(tests, argc, argv);
}
