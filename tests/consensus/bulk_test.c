/* A large edit is drafted and staged while other requests pass it, and what they change counts. */
#include "sim/admin.h"
#include "sim/testing.h"

#include "node/parts.h"
#include "state/sessions.h"
#include "state/staging.h"

#define BULK_BYTES KIB
#define LARGE_BYTES (100 * BULK_BYTES)
#define SESSION_KEY ((struct bytes){(const char[SESSION_KEY_BYTES]){1}, SESSION_KEY_BYTES})

static struct document *document_on(struct sim_node *node, const char *id)
{
    return document_find(node->node->state, sim_document_key(id));
}

static void start_staging(struct sim_node *leader, struct sim_node *origin, struct sim_call *write)
{
    sim_put_start(origin, write, "large", LARGE_BYTES);
    SIM_UNTIL(leader->sim, leader->node->state->stagings);
}

static void expect_version(struct sim *sim, uint64_t version)
{
    sim_expect_equal_replicas(sim);
    VECTOR_EACH (node, sim->machines)
        EXPECT(!node->node ||
               (!node->node->state->stagings && document_on(node, "large")->version == version));
}

static void other_documents_pass_it_and_its_own_waits(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct sim_call large = {0}, later = {0};
    start_staging(leader, sim_other(sim, SIM_SET(leader->id)), &large);
    sim_put_start(leader, &later, "large", 10);
    EXPECT_DONE(
        sim_put(sim_other(sim, SIM_SET(leader->id) | SIM_SET(large.node->id)), "small", 10));
    EXPECT(large.node && later.node);
    SIM_UNTIL(sim, !large.node && !later.node);
    EXPECT(large.version == 1 && later.version == 2);
    EXPECT(!sim->delivered[FRAME_BUSY] && sim->delivered[FRAME_READY]);
    expect_version(sim, 2);
}

static uint64_t lock_whole(struct sim_node *node)
{
    struct sim_call lock =
        sim_write(node, (struct request){.kind = REQUEST_LOCK,
                                         .author.user = BYTES("ada"),
                                         .document_key = sim_document_key("large"),
                                         .version = CURRENT_VERSION,
                                         .session_key = SESSION_KEY,
                                         .ttl_ms = SESSION_MAX_TTL_MS,
                                         .lock.target = LOCK_WHOLE});
    EXPECT_DONE(lock);
    return lock.fence;
}

/* Replaces a locked document as its holder, whose session ends while that is being staged. */
static struct sim_call outlive_lock(struct sim *sim, bool is_fenced)
{
    static char text[LARGE_BYTES];
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    EXPECT_DONE(sim_put(leader, "large", 10));
    uint64_t fence = lock_whole(leader);
    struct request request = {.kind = REQUEST_PUT_TEXT,
                              .author.user = BYTES("ada"),
                              .document_key = sim_document_key("large"),
                              .session_key = SESSION_KEY,
                              .fence = is_fenced ? fence : 0,
                              .text = {memset(text, 'z', sizeof text), sizeof text}};
    struct sim_call write = {0};
    sim_write_start(leader, &write, request);
    SIM_UNTIL(sim, leader->node->state->stagings);
    EXPECT_DONE(sim_write(follower, (struct request){.kind = REQUEST_END,
                                                     .author.user = BYTES("ada"),
                                                     .session_key = SESSION_KEY}));
    EXPECT(is_fenced || write.node);
    SIM_UNTIL(sim, !write.node);
    return write;
}

static void a_fence_that_dies_meanwhile_refuses_it(struct sim *sim)
{
    EXPECT_CODE(outlive_lock(sim, true), ERR_STALE_FENCE);
    expect_version(sim, 1);
}

static void it_is_drafted_again_when_the_locks_change(struct sim *sim)
{
    EXPECT_DONE(outlive_lock(sim, false));
    expect_version(sim, 2);
}

static void it_commits_once_if_the_leader_dies_meanwhile(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    struct sim_call write = {0};
    start_staging(leader, follower, &write);
    SIM_UNTIL(sim, follower->node->state->stagings);
    sim_crash(leader);
    SIM_UNTIL(sim, !write.node);
    EXPECT_DONE(write);
    sim_start(leader);
    expect_version(sim, 1);
}

static void a_follower_that_restarts_meanwhile_finds_the_pieces(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    struct sim_call write = {0};
    start_staging(leader, leader, &write);
    SIM_UNTIL(sim, follower->node->state->stagings &&
                       follower->node->state->stagings->packed->buffer.size > LARGE_BYTES / 2);
    sim_crash(follower);
    sim_start(follower);
    SIM_UNTIL(sim, !write.node);
    EXPECT_DONE(write);
    expect_version(sim, 1);
}

static void a_check_of_the_replicas_only_delays_it(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    struct sim_call write = {0};
    start_staging(leader, leader, &write);
    struct sim_call check = sim_write(follower, admin_request(REQUEST_CHECK_REPLICAS, 0, false));
    EXPECT_DONE(check);
    EXPECT(write.node);
    SIM_UNTIL(sim, !write.node && follower->node->checker.finding.index == check.number);
    EXPECT_DONE(write);
    expect_version(sim, 1);
}

static void all_load_a_cold_document_before_it_is_edited(struct sim *sim)
{
    EXPECT_DONE(sim_put(sim_boot(sim), "large", 10 * LARGE_BYTES));
    sim_expect_equal_replicas(sim);
    VECTOR_EACH (node, sim->machines)
        sim_crash(node);
    struct sim_node *leader = sim_boot(sim);
    EXPECT(!document_on(leader, "large")->text_loaded);
    EXPECT_DONE(sim_write(leader, (struct request){.kind = REQUEST_INSERT_AFTER,
                                                   .document_key = sim_document_key("large"),
                                                   .text = BYTES("row")}));
    EXPECT(sim->delivered[FRAME_LOAD] == 2);
    expect_version(sim, 2);
}

static void an_op_far_behind_is_transformed_in_turns_and_not_drafted(struct sim *sim)
{
    static char text[3 * MIB];
    struct component paste = {
        INSERT_TEXT, sizeof text, {memset(text, 'z', sizeof text), sizeof text}, NO_BYTES};
    struct request op = {.kind = REQUEST_OP, .version = 1, .delta = {&paste, 1}};
    struct sim_node *leader = sim_boot(sim);
    EXPECT_DONE(sim_put(leader, "large", 10));
    op.document_key = sim_document_key("large");
    for (uint64_t missed = 0; missed <= 4; missed++) {
        uint64_t pieces = leader->node->state->staged.applied_bytes;
        EXPECT(sim_write(leader, op).version == 1 + missed);
        EXPECT((leader->node->state->staged.applied_bytes > pieces) == (missed < 4));
    }
}

static void a_stream_that_was_given_up_stays_so_unless_it_is_the_lasting_one(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    for (uint64_t stream = LASTING_STREAM; stream <= 1; stream++) {
        struct sim_call late = {.stream = stream}, next = {.stream = stream};
        start_staging(leader, leader, &late);
        sim_skip_clock(leader, 3 * (uint64_t)NODE_PATIENCE_MS);
        SIM_UNTIL(sim, !late.node && !leader->node->leader.slow);
        EXPECT(late.code);
        sim_put_start(leader, &next, "small", 10);
        SIM_UNTIL(sim, !next.node);
        EXPECT_CODE(next, stream == LASTING_STREAM ? NO_ERROR : ERR_NO_QUORUM);
    }
}

int main(int argc, char **argv)
{
#define CASE(play)                                                                            \
    SCENARIO(play, .voters = 3, .seeds = 4, .bulk_bytes = BULK_BYTES, .cache_bytes = 8 * MIB, \
             .has_sound_files = true)
    const struct CMUnitTest tests[] = {
        CASE(other_documents_pass_it_and_its_own_waits),
        CASE(a_fence_that_dies_meanwhile_refuses_it),
        CASE(it_is_drafted_again_when_the_locks_change),
        CASE(it_commits_once_if_the_leader_dies_meanwhile),
        CASE(a_follower_that_restarts_meanwhile_finds_the_pieces),
        CASE(a_check_of_the_replicas_only_delays_it),
        CASE(all_load_a_cold_document_before_it_is_edited),
        SCENARIO(a_stream_that_was_given_up_stays_so_unless_it_is_the_lasting_one, .voters = 1,
                 .seeds = 2, .bulk_bytes = BULK_BYTES),
        SCENARIO(an_op_far_behind_is_transformed_in_turns_and_not_drafted, .voters = 1, .seeds = 1,
                 .cache_bytes = 64 * MIB),
    };
    return RUN_TESTS(tests, argc, argv);
}
