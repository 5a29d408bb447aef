/* A cluster with a majority does not stay stuck, and neither does a member that is behind. */

#include "front/edit_request.h"
#include "sim/admin.h"
#include "sim/testing.h"

/* The higher id dials, and this node's log says that the lower one is no member any more. */
static void a_removal_that_never_commits_leaves_the_link(struct sim *sim)
{
    struct sim_node *remover = &sim->nodes[3], *removed = &sim->nodes[1];
    struct sim_node *leader = sim_boot(sim);
    if (leader != remover)
        EXPECT_DONE(sim_write(leader, admin_request(REQUEST_HAND_OVER, remover->id, false)));
    SIM_UNTIL(sim, sim_leader(sim) == remover);
    sim_run(sim, SIM_ELECTION_TIMEOUT_MS);

    struct sim_call call;
    sim_write_start(remover, &call, admin_request(REQUEST_REMOVE_MEMBER, removed->id, false));
    SIM_UNTIL(sim, !members_find(sim_status(remover).members, removed->id));
    sim_partition(sim, SIM_SET(remover->id));
    sim_run(sim, SIM_ELECTION_TIMEOUT_MS / 2); /* for the entry to be synced */
    sim_crash(remover);
    EXPECT(members_find(sim_status(&sim->nodes[2]).members, removed->id));

    EXPECT_DONE(sim_put(sim_await_leader(sim), "a", 10));
    sim_crash(&sim->nodes[2]);
    sim_heal(sim);
    sim_start(remover);
    EXPECT_DONE(sim_put(sim_await_leader(sim), "a", 10));
}

static enum sim_verdict hold_parts(struct sim *sim, const struct sim_frame *frame)
{
    (void)sim;
    return frame->type == FRAME_STATE_PART ? SIM_HOLD : SIM_DELIVER;
}

/* The larger the store, the more is written while it is copied. */
static void one_copy_of_a_large_store_is_enough(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    size_t retention = sim->options.log_retention_bytes;
    sim_crash(follower);
    EXPECT_DONE(sim_put(leader, "large", 500 * retention));
    admin_outrun(follower);
    sim_start(follower);
    SIM_UNTIL(sim, sim->delivered[FRAME_STATE_PART]);

    sim->filter = hold_parts;
    for (int i = 0; i < 10; i++)
        EXPECT_DONE(sim_put(leader, "small", 10 * retention));
    sim_run(sim, 1000);
    sim->filter = NULL;
    sim_expect_equal_replicas(sim);
    EXPECT(sim->delivered[FRAME_STATE_PART] < 70);
}

static struct sim_call submit(struct sim_node *node, struct buffer *message)
{
    struct request request = {.document_key = BYTES("notes\0json"), .version = CURRENT_VERSION};
    struct arena arena;
    struct error error;
    value parsed;
    arena_init(&arena);
    EXPECT(json_parse(&arena, buffer_bytes(message), 8, &parsed, &error) &&
           edit_request_read(&arena, &parsed, &request, &error));
    struct sim_call call = sim_write(node, request);
    arena_free(&arena);
    buffer_free(message);
    return call;
}

static struct sim_call insert_elements(struct sim_node *node, size_t count)
{
    struct buffer message = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&message, "%s{\"p\":[0],\"li\":{}}", i ? "," : "{\"op\":[");
    buffer_printf(&message, "]}");
    return submit(node, &message);
}

/* Or it would cost an election each time that its client sent it again. */
static void a_small_op_that_is_much_work_is_staged(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct buffer create = {0};
    buffer_printf(&create, "{\"create\":{\"type\":\"json0\",\"data\":[]}}");
    EXPECT_DONE(submit(leader, &create));
    EXPECT_DONE(insert_elements(leader, 10));
    EXPECT(!sim->delivered[FRAME_READY]);
    EXPECT_DONE(insert_elements(leader, 5000));
    EXPECT(sim->delivered[FRAME_READY]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_removal_that_never_commits_leaves_the_link, .voters = 3),
        SCENARIO(a_small_op_that_is_much_work_is_staged, .seeds = 1, .voters = 3),
        SCENARIO(one_copy_of_a_large_store_is_enough, .voters = 3, .log_retention_bytes = KIB),
    };
    return RUN_TESTS(tests, argc, argv);
}
