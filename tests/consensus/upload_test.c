/* Large writes on their way from a follower to the leader. */
#include "node/parts.h"
#include "sim/calls.h"
#include "sim/testing.h"

#define LARGE_BYTES (3 * MIB)

static size_t uploaded_bytes(const struct sim_node *leader)
{
    size_t size_bytes = 0;
    VECTOR_EACH (arrival, leader->node->arrivals)
        size_bytes += arrival->packed_request.size;
    return size_bytes;
}

static void put_in_stream(struct sim_node *node, struct sim_call *call, uint64_t stream,
                          const char *id, size_t size_bytes)
{
    call->stream = stream;
    sim_put_start(node, call, id, size_bytes);
}

static enum sim_verdict lose_confirmations(struct sim *sim, const struct sim_frame *frame)
{
    (void)sim;
    return frame->type == FRAME_UPLOAD && frame->numbers[0] == UPLOAD_CONFIRM ? SIM_DROP
                                                                              : SIM_DELIVER;
}

static void only_its_own_stream_waits_for_an_upload(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    struct sim_call large = {0}, behind = {0}, beside = {0};
    sim->filter = lose_confirmations;
    put_in_stream(follower, &large, 1, "a", LARGE_BYTES);
    put_in_stream(follower, &behind, 1, "a", 10);
    put_in_stream(follower, &beside, 2, "b", 10);
    sim_run(sim, 500);
    EXPECT(!beside.node && large.node && behind.node);
    EXPECT(uploaded_bytes(leader) == MIB);

    sim->filter = NULL;
    sim_reset_link(sim, leader->id, follower->id);
    SIM_UNTIL(sim, !follower->calls);
    EXPECT(beside.version == 1 && large.version == 1 && behind.version == 2);
    EXPECT(!leader->node->arrivals.count);
}

static void resets_and_an_election_leave_each_write_once_and_in_order(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    struct sim_call writes[2][6] = {0};
    for (size_t i = 0; i < COUNT_OF(writes[0]); i++)
        for (size_t stream = 0; stream < 2; stream++)
            put_in_stream(follower, &writes[stream][i], stream + 1, stream ? "a" : "b",
                          random_chance(&sim->random, 50) ? 500 : 10);
    for (int i = 0; i < 4; i++) {
        sim_run(sim, random_below(&sim->random, 60));
        sim_reset_link(sim, leader->id, follower->id);
    }
    sim_run(sim, random_below(&sim->random, 100));
    sim_crash(leader);
    SIM_UNTIL(sim, !follower->calls);
    for (size_t i = 0; i < COUNT_OF(writes[0]); i++)
        for (size_t stream = 0; stream < 2; stream++) {
            EXPECT_DONE(writes[stream][i]);
            EXPECT(writes[stream][i].version == i + 1);
        }
}

static void the_leader_frees_what_is_abandoned(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    struct sim_call given_up = {0}, orphaned = {0};
    sim->filter = lose_confirmations;
    sim_put_start(follower, &given_up, "a", LARGE_BYTES);
    SIM_UNTIL(sim, uploaded_bytes(leader));
    sim_call_abandon(&given_up);
    SIM_WITHIN(sim, 200, !leader->node->arrivals.count);

    sim_put_start(follower, &orphaned, "a", LARGE_BYTES);
    SIM_UNTIL(sim, uploaded_bytes(leader));
    sim_crash(follower);
    SIM_WITHIN(sim, NODE_PATIENCE_MS + 500, !leader->node->arrivals.count);
}

static enum sim_verdict lose_writes(struct sim *sim, const struct sim_frame *frame)
{
    (void)sim;
    return frame->type == FRAME_UPLOAD || frame->type == FRAME_FORWARD ? SIM_DROP : SIM_DELIVER;
}

static void a_large_write_waits_longer_and_congests_nobody(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    struct sim_call large = {.stream = 1}, behind = {0}, beside = {0};
    struct bytes text = {must_have(calloc(36, MIB)), 36 * MIB};
    sim->filter = lose_writes;
    sim_write_start(follower, &large,
                    (struct request){.kind = REQUEST_PUT_TEXT,
                                     .document_key = sim_document_key("a"),
                                     .text = text});
    bytes_free(text);
    put_in_stream(follower, &behind, 1, "a", 10);
    put_in_stream(follower, &beside, 2, "b", 10);
    EXPECT(!node_is_congested(follower->node));
    EXPECT(node_has_room_for(follower->node, MIB) && !node_has_room_for(follower->node, 32 * MIB));

    SIM_WITHIN(sim, NODE_PATIENCE_MS + 100, !beside.node);
    EXPECT_CODE(beside, ERR_OUTCOME_UNKNOWN);
    sim_run(sim, 8500);
    EXPECT(large.node && behind.node);
    SIM_WITHIN(sim, 1000, !follower->calls);
    EXPECT_CODE(large, ERR_NO_QUORUM);
    EXPECT(sim_call_is_unanswered(&behind));
}

static void a_leader_that_knows_no_uploads_gets_none(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    follower->node->state->charter.cluster_version = BULK_VERSION - 1;
    EXPECT_DONE(sim_put(follower, "a", 500));
    EXPECT(!sim->delivered[FRAME_UPLOAD]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(only_its_own_stream_waits_for_an_upload, .voters = 3, .seeds = 1),
        SCENARIO(resets_and_an_election_leave_each_write_once_and_in_order, .voters = 3,
                 .seeds = 40, .bulk_bytes = 300),
        SCENARIO(the_leader_frees_what_is_abandoned, .voters = 3, .seeds = 1),
        SCENARIO(a_large_write_waits_longer_and_congests_nobody, .voters = 3, .seeds = 1),
        SCENARIO(a_leader_that_knows_no_uploads_gets_none, .voters = 3, .seeds = 1,
                 .bulk_bytes = 300),
    };
    return RUN_TESTS(tests, argc, argv);
}
