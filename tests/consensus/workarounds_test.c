/* Each workaround for libraft has a scenario that passes with it, and without it fails for the
 * reason that it exists for. */
#include "consensus/workarounds.h"
#include "sim/admin.h"
#include "sim/child.h"
#include "sim/puppet.h"
#include "sim/testing.h"

#define LARGE_BYTES (512 * KIB)
#define LARGE_WRITES 24

/* What the leader may have under way: its limit of 8 MiB, and a last frame. */
#define IN_FLIGHT_BYTES (10 * MIB)

/* Two trips over the network and one sync, each as slow as it gets. */
#define ROUND_TRIP_MS 12

/* From node 2, the leader of term 2. */
static struct puppet_append first_append(void)
{
    return (struct puppet_append){2, 2, FOUNDING_INDEX, FOUNDING_TERM, FOUNDING_INDEX, {{0}}};
}

/* Node 3 leads term 3, and has another entry at index 4. */
static void replace_entry_4(struct sim *sim)
{
    EXPECT(puppet_append(sim, (struct puppet_append){3, 3, 3, 2, FOUNDING_INDEX, {{.term = 3}}}));
}

static void a_change_within_a_message_is_undone(struct sim *sim)
{
    struct sim_node *node = puppets_surround(sim);
    struct puppet_append append = first_append();
    append.entries[0] = (struct puppet_entry){.term = 2};
    append.entries[1] = (struct puppet_entry){.term = 2, .members = 4};
    EXPECT(puppet_append(sim, append) && sim_status(node).members->count == 4);
    replace_entry_4(sim);
    EXPECT_OR(sim_status(node).members->count == 3, "a replaced change stays in force");
}

static void undo_the_second_of_two_changes(struct sim *sim, uint64_t told_commit_index)
{
    struct sim_node *node = puppets_surround(sim);
    struct puppet_append append = first_append();
    append.entries[0] = (struct puppet_entry){.term = 2, .members = 4};
    EXPECT(puppet_append(sim, append));
    EXPECT(puppet_append(
        sim, (struct puppet_append){2, 2, 3, 2, told_commit_index, {{.term = 2, .members = 5}}}));
    EXPECT(sim_status(node).members->count == 5);
    replace_entry_4(sim);
    EXPECT_OR(sim_status(node).members->count == 4, "a committed change was undone");
}

static void a_change_that_commits_with_the_next_stays(struct sim *sim)
{
    undo_the_second_of_two_changes(sim, 3);
}

/* A leader that has just restarted knows only of the commits in its store. */
static void a_change_that_is_followed_by_another_stays(struct sim *sim)
{
    undo_the_second_of_two_changes(sim, FOUNDING_INDEX);
}

/* The sender may lead the term of the reply by the time that it arrives. */
static void a_reply_to_an_old_term_claims_nothing(struct sim *sim)
{
    puppets_surround(sim);
    EXPECT(
        puppet_append(sim, (struct puppet_append){3, 3, FOUNDING_INDEX, FOUNDING_TERM, 0, {{0}}}));
    puppet_await(sim, FRAME_APPEND_RESULT);
    EXPECT(puppet_append(sim, first_append()));
    struct sim_frame reply = puppet_await(sim, FRAME_APPEND_RESULT);
    EXPECT(reply.to == 2 && reply.numbers[0] == 3);
    EXPECT_OR(!reply.numbers[1] && !reply.numbers[2], "the reply speaks of the log in a new term");
}

static enum sim_verdict drop_acks(struct sim *sim, const struct sim_frame *frame)
{
    (void)sim;
    return frame->type == FRAME_APPEND_RESULT ? SIM_DROP : SIM_DELIVER;
}

static void a_new_leader_commits_before_it_changes_members(struct sim *sim)
{
    struct sim_node *first = sim_boot(sim);
    EXPECT_DONE(sim_write(first, admin_invitation(4, false)));
    EXPECT_DONE(sim_write(first, admin_join_request(4)));
    first->paused_until_ms = UINT64_MAX; /* before it has acted on that */
    uint64_t term = sim_status(first).term;

    sim->filter = drop_acks;
    uint64_t led_ms = 0;
    while (led_ms < 2 * SIM_ELECTION_TIMEOUT_MS) {
        sim_run(sim, 1);
        VECTOR_EACH (node, sim->machines) {
            struct node_status status = sim_status(node);
            led_ms += status.role == ROLE_LEADER && status.term > term;
            EXPECT_OR(status.members->count == 3, "members changed before a commit in the term");
        }
    }
    sim->filter = NULL;
    sim_crash(first);
    SIM_UNTIL(sim, admin_members_have_settled(sim));
    EXPECT(sim_status(sim_leader(sim)).members->count == 4);
}

static void a_sole_voter_reuses_no_index_in_its_term(struct sim *sim)
{
    struct sim_node *voter = sim_boot(sim), *standby = &sim->nodes[2];
    sim_expect_equal_replicas(sim);
    struct sim_call lost = {0};
    uint64_t last_index = sim_status(voter).last_index;
    voter->jobs_are_stuck = true;
    sim_put_start(voter, &lost, "lost", 10);
    SIM_UNTIL(sim, sim_status(standby).last_index > last_index);
    sim_crash(voter);
    sim_start(voter);
    EXPECT_DONE(sim_put(voter, "kept", 10));
    sim_expect_equal_replicas(sim);
}

/* The simulator itself watches the commit index. */
static void a_late_heartbeat_takes_no_commit_back(struct sim *sim)
{
    struct sim_node *node = puppets_surround(sim);
    struct puppet_append append = first_append();
    append.entries[0] = append.entries[1] = append.entries[2] = (struct puppet_entry){.term = 2};
    append.commit_index = 4;
    EXPECT(puppet_append(sim, append));
    EXPECT(puppet_append(sim, (struct puppet_append){2, 2, 3, 2, 5, {{0}}}));
    EXPECT(sim_status(node).commit_index == 4);
}

static void a_write_after_a_pause_waits_for_no_heartbeat(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    for (uint64_t pause_ms = 100; pause_ms < 300; pause_ms += 7) {
        sim_run(sim, pause_ms);
        uint64_t start_ms = sim->now_ms;
        EXPECT_DONE(sim_put(leader, "a", 10));
        EXPECT_OR(sim->now_ms - start_ms <= ROUND_TRIP_MS, "a write waited for a heartbeat");
    }
}

static void idle_followers_hear_of_a_commit_at_once(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    for (uint64_t pause_ms = 100; pause_ms < 150; pause_ms += 7) {
        sim_run(sim, pause_ms);
        EXPECT_DONE(sim_put(leader, "a", 10));
        sim_run(sim, sim->max_delay_ms);
        VECTOR_EACH (node, sim->machines)
            EXPECT_OR(sim_status(node).applied_index == sim_status(leader).applied_index,
                      "a follower has not heard of the commit");
    }
}

static bool is_pre_vote_granted(struct sim *sim)
{
    EXPECT(PUPPET_SEND(sim, 3, FRAME_VOTE, 3, FOUNDING_INDEX, FOUNDING_TERM, false, true));
    return puppet_await(sim, FRAME_VOTE_RESULT).numbers[1];
}

static void a_follower_votes_once_its_leader_is_silent(struct sim *sim)
{
    puppets_surround(sim);
    EXPECT(puppet_append(sim, first_append()));
    uint64_t heard_ms = sim->now_ms;
    sim_run(sim, SIM_ELECTION_TIMEOUT_MS - 10);
    EXPECT(!is_pre_vote_granted(sim));
    sim_run(sim, heard_ms + SIM_ELECTION_TIMEOUT_MS - sim->now_ms);
    EXPECT_OR(is_pre_vote_granted(sim), "the follower clings to a silent leader");
}

static enum sim_verdict trickle_entries(struct sim *sim, const struct sim_frame *frame)
{
    struct sim_node *slow = sim->filter_context;
    if (frame->to != slow->id || frame->type != FRAME_APPEND)
        return SIM_DELIVER;
    return slow->jobs.count || slow->needs_turn ? SIM_HOLD : SIM_DELIVER;
}

static void a_successor_that_lags_takes_over(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *successor = sim_other(sim, SIM_SET(leader->id));
    sim_run(sim, SIM_ELECTION_TIMEOUT_MS);
    sim_block(sim, leader->id, successor->id);
    for (int i = 0; i < 5; i++)
        EXPECT_DONE(sim_put(leader, "a", 10));
    EXPECT_DONE(sim_write(leader, admin_request(REQUEST_HAND_OVER, successor->id, false)));
    sim->filter = trickle_entries;
    sim->filter_context = successor;
    sim_heal(sim);
    sim_run(sim, SIM_ELECTION_TIMEOUT_MS);
    EXPECT_OR(sim_leader(sim) == successor, "the successor missed its turn");
}

static void a_leader_without_acks_stops_appending(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    VECTOR_EACH (node, sim->machines)
        node->jobs_are_stuck = node != leader;
    struct sim_call calls[LARGE_WRITES] = {0};
    for (size_t i = 0; i < LARGE_WRITES; i++)
        sim_put_start(leader, &calls[i], "a", LARGE_BYTES);
    sim_run(sim, SIM_ELECTION_TIMEOUT_MS);
    struct node_status status = sim_status(leader);
    EXPECT_OR((status.last_index - status.commit_index) * LARGE_BYTES <= IN_FLIGHT_BYTES,
              "too much is uncommitted");

    VECTOR_EACH (node, sim->machines)
        node->jobs_are_stuck = false;
    SIM_UNTIL(sim, !leader->calls);
    for (size_t i = 0; i < LARGE_WRITES; i++)
        EXPECT_DONE(calls[i]);
}

static enum sim_verdict limit_frames(struct sim *sim, const struct sim_frame *frame)
{
    (void)sim;
    EXPECT_OR(frame->packed.size <= MIB + LARGE_BYTES + KIB, "a frame is too large");
    return SIM_DELIVER;
}

static void a_follower_is_fed_only_as_fast_as_it_stores(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *standby = &sim->nodes[2];
    sim_expect_equal_replicas(sim);
    uint64_t last_index = sim_status(standby).last_index;
    sim_crash(standby);
    for (size_t i = 0; i < LARGE_WRITES; i++)
        EXPECT_DONE(sim_put(leader, "a", LARGE_BYTES));
    sim->filter = limit_frames;
    sim_start(standby);
    standby->jobs_are_stuck = true;
    SIM_UNTIL(sim, sim_status(standby).last_index > last_index);
    sim_run(sim, SIM_ELECTION_TIMEOUT_MS);
    EXPECT((sim_status(standby).last_index - last_index) * LARGE_BYTES <= IN_FLIGHT_BYTES);
    standby->jobs_are_stuck = false;
    sim_expect_equal_replicas(sim);
}

static void impossible_numbers_are_refused(struct sim *sim)
{
    struct sim_node *node = puppets_surround(sim);
    const struct puppet_append impossible[] = {
        {2, 2, FOUNDING_INDEX, FOUNDING_TERM, 0, {{.term = 3}}},
        {2, 3, FOUNDING_INDEX, FOUNDING_TERM, 0, {{.term = 3}, {.term = 2}}},
        {2, 2, FOUNDING_INDEX, 3, 0, {{0}}},
        {2, 2, FOUNDING_INDEX, 0, 0, {{0}}},
        {2, UINT64_MAX, FOUNDING_INDEX, FOUNDING_TERM, 0, {{0}}},
    };
    for (size_t i = 0; i < COUNT_OF(impossible); i++)
        EXPECT_OR(!puppet_append(sim, impossible[i]), "an impossible message was taken");
    EXPECT(!PUPPET_SEND(sim, 2, FRAME_VOTE, UINT64_MAX, 9, 9, true, false));
    EXPECT(sim_status(node).term == FOUNDING_TERM && sim_status(node).last_index == FOUNDING_INDEX);
}

static void malformed_members_are_refused(struct sim *sim)
{
    struct sim_node *node = puppets_surround(sim);
    struct puppet_append append = first_append();
    append.entries[0] = (struct puppet_entry){.term = 2, .garbage = BYTES("not a list of members")};
    EXPECT(!puppet_append(sim, append));

    struct buffer whole = {0};
    members_encode(sim_status(node).members, &whole);
    size_t last_role = 0; /* padding follows it */
    for (size_t i = 0; i < whole.size; i++)
        last_role = whole.data[i] ? i : last_role;
    for (size_t size = 1; size <= last_role; size++) {
        append.entries[0].garbage = (struct bytes){whole.data, size};
        EXPECT(!puppet_append(sim, append));
    }
    buffer_free(&whole);
}

static void expect_election(struct sim *sim)
{
    sim_run(sim, 20 * SIM_ELECTION_TIMEOUT_MS);
    EXPECT_OR(sim_leader(sim), "a majority is up, but elects nobody");
}

static enum sim_verdict pass_only_pre_votes(struct sim *sim, const struct sim_frame *frame)
{
    const struct sim_node *candidate = sim->filter_context;
    bool is_pre_vote =
        frame->type == FRAME_VOTE && frame->from == candidate->id && frame->numbers[4];
    return is_pre_vote || frame->type == FRAME_VOTE_RESULT ? SIM_DELIVER : SIM_DROP;
}

/* One node has the better log, and the other a term that is two or more above. */
static void the_best_log_wins_from_an_old_term(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *hasty = sim_other(sim, SIM_SET(leader->id));
    sim_expect_equal_replicas(sim);
    uint64_t term = sim_status(leader).term;
    sim->filter = pass_only_pre_votes;
    sim->filter_context = hasty;
    struct sim_call call = {0};
    sim_put_start(leader, &call, "a", 10);
    SIM_UNTIL(sim, sim_status(hasty).term >= term + 2);

    VECTOR_EACH (node, sim->machines)
        sim_crash(node);
    sim->filter = NULL;
    sim_start(leader);
    sim_start(hasty);
    EXPECT(sim_status(leader).term == term);
    expect_election(sim);
}

/* With a leader known, the outcome would hang on the bits of a pointer. */
static void a_late_pre_vote_raises_no_term(struct sim *sim)
{
    struct sim_node *node = puppets_surround(sim);
    EXPECT(sim_status(node).role == ROLE_FOLLOWER);
    EXPECT(PUPPET_SEND(sim, 2, FRAME_VOTE_RESULT, FOUNDING_TERM + 1, true, true));
    EXPECT_OR(sim_status(node).term == FOUNDING_TERM, "took up a term that nobody is in");
}

static void a_promotion_that_has_not_arrived_blocks_no_election(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    EXPECT_DONE(sim_write(leader, admin_request(REQUEST_SET_VOTES, 2, true)));
    SIM_UNTIL(sim, admin_is_voter(leader, 2));
    sim_block(sim, 1, 2);
    SIM_UNTIL(sim, sim_status(leader).role != ROLE_LEADER);
    sim_reset_link(sim, 1, 2);
    sim_heal(sim);
    expect_election(sim);
}

static void a_demotion_that_outlives_its_leader_blocks_no_election(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *demoted = sim_other(sim, SIM_SET(leader->id));
    EXPECT_DONE(sim_write(leader, admin_request(REQUEST_SET_VOTES, demoted->id, false)));
    SIM_UNTIL(sim, !admin_is_voter(leader, demoted->id));
    sim_partition(sim, SIM_SET(leader->id) | SIM_SET(demoted->id));
    sim_run(sim, 2 * SIM_TICK_MS);
    sim_crash(leader);
    sim_heal(sim);
    expect_election(sim);
}

static void a_removed_successor_deposes_nobody(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *successor = sim_other(sim, SIM_SET(leader->id));
    struct sim_call call = {0};
    sim_write_start(leader, &call, admin_request(REQUEST_HAND_OVER, successor->id, false));
    SIM_UNTIL(sim, sim_status(successor).role == ROLE_CANDIDATE);
    sim_partition(sim, SIM_SET(successor->id));
    EXPECT_DONE(sim_write(leader, admin_request(REQUEST_REMOVE_MEMBER, successor->id, false)));
    SIM_UNTIL(sim, admin_members_have_settled(sim));

    uint64_t term = sim_status(leader).term, votes = sim->delivered[FRAME_VOTE];
    sim_reset_link(sim, leader->id, successor->id); /* its answer to an old heartbeat would count */
    sim_heal(sim);
    SIM_UNTIL(sim, sim->delivered[FRAME_VOTE] > votes + 20);
    EXPECT_OR(sim_status(leader).term == term, "a removed node deposed the leader");
}

static void a_member_gets_its_copy_though_the_log_moves_on(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *standby = &sim->nodes[2];
    admin_leave_behind(standby);
    standby->disk.space.is_low = true;
    sim_start(standby);
    SIM_UNTIL(sim, sim->delivered[FRAME_STATE_NEEDED]);
    for (int i = 0; i < 100; i++) { /* more than a leader keeps even for a member that is behind */
        EXPECT_DONE(sim_put(leader, "a", sim->options.log_retention_bytes));
        sim_run(sim, 10); /* so that the compaction finds neither a heartbeat nor a refusal due */
    }
    sim_run(sim, 1000);

    standby->disk.space.is_low = false;
    sim_run(sim, 2 * SIM_ELECTION_TIMEOUT_MS);
    EXPECT_OR(sim->delivered[FRAME_STATE_PART], "the leader has forgotten the member");
    sim_expect_equal_replicas(sim);
}

static void an_overtaken_refusal_starves_nobody(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *standby = &sim->nodes[2];
    EXPECT_DONE(sim_put(leader, "a", 10));
    sim_expect_equal_replicas(sim);
    uint64_t term = sim_status(leader).term, matched = sim_status(leader).last_index;
    sim_block(sim, leader->id, standby->id);
    EXPECT_DONE(sim_put(leader, "a", 10));
    EXPECT(PUPPET_SEND(sim, standby->id, FRAME_APPEND_RESULT, term, matched + 1, matched));
    EXPECT(PUPPET_SEND(sim, standby->id, FRAME_APPEND_RESULT, term, matched, matched - 1));
    sim_reset_link(sim, leader->id, standby->id);
    sim_heal(sim);
    sim_run(sim, 1000);
    EXPECT_OR(sim_status(standby).last_index > matched, "the member gets no more entries");
}

struct pin {
    enum workaround workaround;
    const char *failure;
    struct scenario scenario;
    const char *name;
};

#define PIN(workaround, play, failure, ...)               \
    {                                                     \
        workaround, failure, {play, {__VA_ARGS__}}, #play \
    }

static struct pin pins[] = {
    PIN(SPLIT_AT_MEMBER_CHANGES, a_change_within_a_message_is_undone,
        "a replaced change stays in force", .voters = 3),
    PIN(COMMIT_CHANGE_BEFORE_NEXT, a_change_that_commits_with_the_next_stays,
        "a committed change was undone", .voters = 3),
    PIN(COMMIT_CHANGE_BEFORE_NEXT, a_change_that_is_followed_by_another_stays,
        "a committed change was undone", .voters = 3),
    PIN(BLANK_STALE_REPLIES, a_reply_to_an_old_term_claims_nothing, "the reply speaks of the log",
        .voters = 3),
    PIN(COMMIT_BEFORE_CHANGING_MEMBERS, a_new_leader_commits_before_it_changes_members,
        "members changed before a commit", .voters = 3),
    PIN(SOLE_VOTER_RAISES_TERM, a_sole_voter_reuses_no_index_in_its_term,
        "the stores of nodes 2 and 1 differ", .voters = 1, .standbys = 1),
    PIN(OWN_COMMIT_INDEX, a_late_heartbeat_takes_no_commit_back,
        "the commit index went back from 4 to 3", .voters = 3),
    PIN(EAGER_HEARTBEATS, a_write_after_a_pause_waits_for_no_heartbeat,
        "a write waited for a heartbeat", .voters = 3),
    PIN(COMMIT_NOTICES, idle_followers_hear_of_a_commit_at_once, "has not heard of the commit",
        .voters = 3),
    PIN(VOTE_AFTER_SILENCE, a_follower_votes_once_its_leader_is_silent, "clings to a silent leader",
        .voters = 3),
    PIN(CATCH_UP_BEFORE_HANDOVER, a_successor_that_lags_takes_over, "the successor missed its turn",
        .seeds = 40, .voters = 3),
    PIN(LIMIT_BYTES_IN_FLIGHT, a_leader_without_acks_stops_appending, "too much is uncommitted",
        .seeds = 1, .voters = 2, .bulk_bytes = SIZE_MAX),
    PIN(LIMIT_BYTES_IN_FLIGHT, a_follower_is_fed_only_as_fast_as_it_stores, "a frame is too large",
        .seeds = 1, .voters = 1, .standbys = 1, .bulk_bytes = SIZE_MAX),
    PIN(VALIDATE_MESSAGES, impossible_numbers_are_refused, "an impossible message was taken",
        .voters = 3),
    PIN(VALIDATE_MESSAGES, malformed_members_are_refused, "libraft failed on event", .voters = 3),
    PIN(TELL_PRE_VOTERS_THE_TERM, the_best_log_wins_from_an_old_term, "elects nobody", .voters = 3),
    PIN(IGNORE_LATE_VOTES, a_late_pre_vote_raises_no_term, "a term that nobody is in", .voters = 3),
    PIN(STANDBYS_ANSWER_CANDIDATES, a_promotion_that_has_not_arrived_blocks_no_election,
        "elects nobody", .voters = 1, .standbys = 1),
    PIN(STANDBYS_GET_COMMITTED_CHANGES, a_demotion_that_outlives_its_leader_blocks_no_election,
        "elects nobody", .voters = 4),
    PIN(ONLY_VOTERS_DISRUPT, a_removed_successor_deposes_nobody,
        "a removed node deposed the leader", .voters = 3),
    PIN(RETRY_SNAPSHOTS_SOON, a_member_gets_its_copy_though_the_log_moves_on,
        "the leader has forgotten the member", .seeds = 30, .voters = 1, .standbys = 1,
        .log_retention_bytes = KIB),
    PIN(IGNORE_OVERTAKEN_REFUSALS, an_overtaken_refusal_starves_nobody,
        "the member gets no more entries", .voters = 1, .standbys = 1),
};

static void play_without_workaround(void *context)
{
    struct pin *pin = context;
    workaround_disabled[pin->workaround] = true;
    scenario_run(&pin->scenario);
}

static void check_pin(void **state)
{
    struct pin *pin = *state;
    scenario_run(&pin->scenario);
    child_expect_failure(play_without_workaround, pin, pin->failure);
}

static void every_workaround_is_pinned(void **state)
{
    (void)state;
    uint64_t pinned = 0;
    for (size_t i = 0; i < COUNT_OF(pins); i++)
        pinned |= 1ULL << pins[i].workaround;
    assert_int_equal(pinned, (1ULL << WORKAROUND_COUNT) - 1);
}

int main(int argc, char **argv)
{
    struct CMUnitTest tests[1 + COUNT_OF(pins)] = {cmocka_unit_test(every_workaround_is_pinned)};
    for (size_t i = 0; i < COUNT_OF(pins); i++)
        tests[1 + i] = (struct CMUnitTest){
            .name = pins[i].name, .test_func = check_pin, .initial_state = &pins[i]};
    return RUN_TESTS(tests, argc, argv);
}
