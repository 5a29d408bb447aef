/* What a node answers with a quorum, and without one. */
#include "sim/admin.h"
#include "sim/testing.h"
#include "sim/workload.h"

static void a_minority_answers_nothing_and_says_so_in_time(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    unsigned minority = SIM_SET(leader->id) | SIM_SET(follower->id);
    sim_partition(sim, minority);
    struct sim_call writes[2] = {0}, reads[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        sim_put_start(i ? leader : follower, &writes[i], "lost", 10);
        sim_read_start(i ? leader : follower, &reads[i]);
    }
    EXPECT_DONE(sim_put(sim_other(sim, minority), "kept", 10));
    SIM_WITHIN(sim, NODE_PATIENCE_MS, !leader->calls && !follower->calls);
    for (size_t i = 0; i < 2; i++) {
        EXPECT_CODE(writes[i], ERR_OUTCOME_UNKNOWN);
        EXPECT_CODE(reads[i], ERR_NO_QUORUM);
    }
    /* By now it knows of no leader to send this to, so the refusal is certain. */
    EXPECT_CODE(sim_put(leader, "lost", 10), ERR_NO_QUORUM);
    EXPECT(sim_status(leader).cut_off);

    sim_heal(sim);
    sim_expect_equal_replicas(sim);
    EXPECT(sim_put(leader, "lost", 10).version == 1);
}

static void standbys_make_no_quorum(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    sim_partition(sim, SIM_SET(leader->id) | SIM_SET(4) | SIM_SET(5));
    struct sim_call write = {0};
    sim_put_start(leader, &write, "a", 10);
    EXPECT_CODE(sim_read(leader), ERR_NO_QUORUM);
    EXPECT_CODE(write, ERR_OUTCOME_UNKNOWN);
}

static void an_election_is_a_pause_and_no_error(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    struct sim_call writes[20] = {0}, read = {0};
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        sim_put_start(follower, &writes[i], "a", 10);
        sim_run(sim, 1);
    }
    sim_read_start(follower, &read);
    sim_crash(leader);
    SIM_UNTIL(sim, !follower->calls);
    EXPECT_DONE(read);
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        EXPECT_DONE(writes[i]);
        EXPECT(writes[i].version == i + 1);
    }
}

static void link_resets_fail_no_call(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    struct workload *workload = workload_start(sim);
    for (int i = 0; i < 30; i++) {
        sim_run(sim, 100);
        sim_reset_link(sim, leader->id, follower->id);
    }
    struct workload_counts counts = workload_finish(workload);
    EXPECT(counts.acknowledged > 100 && !counts.unknown);
}

static void a_node_that_was_cut_off_deposes_nobody(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    uint64_t term = sim_status(leader).term;
    sim_partition(sim, SIM_SET(sim_other(sim, SIM_SET(leader->id))->id));
    sim_run(sim, 8 * SIM_ELECTION_TIMEOUT_MS);
    sim_heal(sim);
    EXPECT_DONE(sim_put(leader, "a", 10));
    sim_expect_equal_replicas(sim);
    EXPECT(sim_status(leader).term == term);
}

static void a_dead_leader_is_replaced_sooner_than_a_silent_one(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    uint64_t term = sim_status(leader).term;
    EXPECT_DONE(sim_put(leader, "a", 10));
    sim_crash(leader);
    SIM_WITHIN(sim, SIM_ELECTION_TIMEOUT_MS - 10, sim_status(follower).term > term);
}

/* The leader hears of no sync but its own, and the reader gets no entries. */
static enum sim_verdict leave_commit_to_writer(struct sim *sim, const struct sim_frame *frame)
{
    const struct sim_node *reader = sim->filter_context;
    bool is_lost = frame->type == FRAME_APPEND_RESULT ||
                   (frame->type == FRAME_APPEND && frame->to == reader->id);
    return is_lost ? SIM_DROP : SIM_DELIVER;
}

static uint64_t seen_version;

static void note_version(struct sim_call *read, struct state *state)
{
    (void)read;
    seen_version = document_find(state, sim_document_key("a"))->version;
}

static void a_read_sees_a_commit_that_only_a_follower_knows_of(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *writer = sim_other(sim, SIM_SET(leader->id));
    struct sim_node *reader = sim_other(sim, SIM_SET(leader->id) | SIM_SET(writer->id));
    sim_expect_equal_replicas(sim);
    sim->filter = leave_commit_to_writer;
    sim->filter_context = reader;
    EXPECT_DONE(sim_put(writer, "a", 10));
    EXPECT(sim_status(writer).commit_index > sim_status(leader).commit_index);

    struct sim_call read = {.look = note_version};
    sim_read_start(reader, &read);
    sim_run(sim, SIM_ELECTION_TIMEOUT_MS / 6);
    sim->filter = NULL;
    SIM_UNTIL(sim, !read.node);
    EXPECT_DONE(read);
    EXPECT(seen_version == 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_minority_answers_nothing_and_says_so_in_time, .voters = 5),
        SCENARIO(standbys_make_no_quorum, .voters = 3, .standbys = 2),
        SCENARIO(an_election_is_a_pause_and_no_error, .voters = 3, .seeds = 20),
        SCENARIO(link_resets_fail_no_call, .voters = 3),
        SCENARIO(a_node_that_was_cut_off_deposes_nobody, .voters = 3),
        SCENARIO(a_dead_leader_is_replaced_sooner_than_a_silent_one, .voters = 3),
        SCENARIO(a_read_sees_a_commit_that_only_a_follower_knows_of, .voters = 3),
    };
    return RUN_TESTS(tests, argc, argv);
}
