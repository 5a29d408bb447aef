/* Members join, change their roles, hand over and leave. */
#include "sim/admin.h"
#include "sim/child.h"
#include "sim/testing.h"
#include "sim/workload.h"

static void expect_refusal(struct sim_node *node, struct request request, enum error_code code,
                           const char *words)
{
    struct sim_call call = sim_write(node, request);
    EXPECT_CODE(call, code);
    EXPECT_OR(strstr(call.message, words), "expected \"%s\" in \"%s\"", words, call.message);
}

static void expect_change(struct sim *sim, enum request_kind kind, uint64_t id, bool votes)
{
    EXPECT_DONE(sim_write(sim_await_leader(sim), admin_request(kind, id, votes)));
    SIM_UNTIL(sim, admin_members_have_settled(sim));
}

static void every_member_is_replaced_under_load(struct sim *sim)
{
    sim_boot(sim);
    struct workload *workload = workload_start(sim);
    for (uint64_t old = 1; old <= sim->options.voters; old++) {
        sim_start(admin_admit(sim, true));
        SIM_UNTIL(sim, admin_members_have_settled(sim));
        expect_change(sim, REQUEST_REMOVE_MEMBER, old, false);
        EXPECT(!members_find(sim_status(sim_leader(sim)).members, old));
        sim_crash(&sim->nodes[old]);
        sim_run(sim, 500);
    }
    EXPECT(members_count_voters(sim_status(sim_leader(sim)).members) == sim->options.voters);
    EXPECT(workload_finish(workload).acknowledged > 20);
}

static void a_change_that_would_lose_the_quorum_is_refused(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *dead = sim_other(sim, SIM_SET(leader->id));
    struct sim_node *alive = sim_other(sim, SIM_SET(leader->id) | SIM_SET(dead->id));
    sim_crash(dead);
    const struct request changes[] = {admin_request(REQUEST_REMOVE_MEMBER, alive->id, false),
                                      admin_request(REQUEST_REMOVE_MEMBER, leader->id, false),
                                      admin_request(REQUEST_SET_VOTES, alive->id, false)};
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        expect_refusal(alive, changes[i], ERR_CHANGE_REFUSED, "would lose the quorum");
    EXPECT(members_count_voters(&node_state(leader->node)->charter.members) == 3);

    expect_change(sim, REQUEST_REMOVE_MEMBER, dead->id, false);
    expect_change(sim, REQUEST_REMOVE_MEMBER, alive->id, false);
    expect_refusal(leader, admin_request(REQUEST_REMOVE_MEMBER, leader->id, false),
                   ERR_CHANGE_REFUSED, "last voter");
    expect_refusal(leader, admin_request(REQUEST_SET_VOTES, leader->id, false), ERR_CHANGE_REFUSED,
                   "last voter");
    EXPECT_DONE(sim_put(leader, "a", 10));
}

static void a_removal_waits_while_it_would_lose_the_quorum(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *removed = sim_other(sim, SIM_SET(leader->id));
    struct sim_node *needed = sim_other(sim, SIM_SET(leader->id) | SIM_SET(removed->id));
    EXPECT_DONE(sim_write(leader, admin_request(REQUEST_REMOVE_MEMBER, removed->id, false)));
    sim_crash(needed);
    sim_run(sim, 10 * SIM_ELECTION_TIMEOUT_MS);
    EXPECT(admin_is_voter(leader, removed->id));
    EXPECT_DONE(sim_put(leader, "a", 10));
    sim_start(needed);
    SIM_UNTIL(sim, admin_members_have_settled(sim));
    EXPECT(!members_find(sim_status(leader).members, removed->id));
}

static void changes_of_unfit_members_are_refused(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    expect_refusal(leader, admin_request(REQUEST_HAND_OVER, 0, false), ERR_CHANGE_REFUSED,
                   "no other voter");
    expect_refusal(leader, admin_request(REQUEST_HAND_OVER, 2, false), ERR_CHANGE_REFUSED,
                   "is a standby");
    sim_crash(&sim->nodes[2]);
    expect_refusal(leader, admin_request(REQUEST_SET_VOTES, 2, true), ERR_CHANGE_REFUSED,
                   "cannot be reached");
    for (enum request_kind kind = REQUEST_REMOVE_MEMBER; kind <= REQUEST_HAND_OVER; kind++)
        expect_refusal(leader, admin_request(kind, 9, true), ERR_NOT_FOUND, "not a member");
}

static void an_invitation_admits_one_node_until_it_expires(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    expect_refusal(leader, admin_join_request(2), ERR_UNAUTHORIZED, "unknown");
    EXPECT_DONE(sim_write(leader, admin_invitation(2, false)));
    struct request join = admin_join_request(2);
    join.cluster.address = bytes_of(sim_status(leader).members->items[0].address);
    expect_refusal(leader, join, ERR_CHANGE_REFUSED, "node 1 has the address");
    join.cluster.address = NO_BYTES;
    expect_refusal(leader, join, ERR_CHANGE_REFUSED, "address must have");

    for (int attempt = 0; attempt < 2; attempt++)
        EXPECT(sim_write(leader, admin_join_request(2)).number == 2);
    join = admin_join_request(2);
    join.cluster.nonce++;
    expect_refusal(leader, join, ERR_UNAUTHORIZED, "used");

    struct request brief = admin_invitation(3, false);
    brief.ttl_ms = 100;
    EXPECT_DONE(sim_write(leader, brief));
    sim_run(sim, brief.ttl_ms);
    expect_refusal(leader, admin_join_request(3), ERR_UNAUTHORIZED, "expired");
}

static void a_new_node_votes_only_once_it_has_caught_up(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct workload *workload = workload_start(sim);
    struct sim_node *joiner = admin_admit(sim, true);
    sim_start(joiner);
    joiner->jobs_are_stuck = true;
    sim_run(sim, 2000);
    EXPECT(node_report(leader->node, joiner->id) && !admin_is_voter(leader, joiner->id));

    /* With the store, but without the log that follows it. */
    joiner->jobs_are_stuck = false;
    SIM_UNTIL(sim, sim_status(joiner).applied_index);
    joiner->jobs_are_stuck = true;
    sim_run(sim, 2000);
    EXPECT(!admin_is_voter(leader, joiner->id));

    uint64_t commit_index = sim_status(leader).commit_index;
    joiner->jobs_are_stuck = false;
    SIM_UNTIL(sim, admin_is_voter(leader, joiner->id));
    EXPECT(sim_status(joiner).last_index >= commit_index);
    workload_finish(workload);
}

/* By the members in such a copy, it might not know its own address, or whom to dial. */
static void a_new_node_gets_no_copy_from_before_it_joined(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    memory_store_set_full(leader->store, true);
    struct sim_node *joiner = admin_admit(sim, false);
    sim_start(joiner);
    for (uint64_t room_ms = sim->now_ms + 1000; !sim_status(joiner).merged_index; sim_step(sim)) {
        EXPECT(sim->now_ms < room_ms + SIM_PATIENCE_MS);
        memory_store_set_full(leader->store, sim->now_ms < room_ms);
    }
    EXPECT(members_find(sim_status(joiner).members, joiner->id));
}

/* The links turn such a node away, and it then stops for good. */
static void a_node_counts_as_removed_only_once_that_is_final(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *removed = sim_other(sim, SIM_SET(leader->id));
    EXPECT_DONE(sim_write(leader, admin_request(REQUEST_REMOVE_MEMBER, removed->id, false)));
    EXPECT(!node_knows_as_removed(leader->node, removed->id));
    SIM_UNTIL(sim, !members_find(sim_status(leader).members, removed->id));
    EXPECT(!node_knows_as_removed(leader->node, removed->id));
    SIM_UNTIL(sim, admin_members_have_settled(sim));

    struct sim_node *joiner = admin_admit(sim, false);
    SIM_UNTIL(sim, admin_members_have_settled(sim));
    sim_start(joiner);
    for (uint64_t id = 1; id <= joiner->id + 1; id++) {
        EXPECT(node_knows_as_removed(leader->node, id) == (id == removed->id));
        EXPECT(!node_knows_as_removed(joiner->node, id));
    }
}

static void a_demoted_leader_hands_over_first(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct workload *workload = workload_start(sim);
    expect_change(sim, REQUEST_SET_VOTES, leader->id, false);
    SIM_UNTIL(sim, sim_status(leader).role == ROLE_STANDBY);
    EXPECT(!workload_finish(workload).unknown);
}

static void a_leader_that_leaves_hands_over_to_one_that_stays(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *leaving = sim_other(sim, SIM_SET(leader->id));
    struct sim_node *staying = sim_other(sim, SIM_SET(leader->id) | SIM_SET(leaving->id));
    struct workload *workload = workload_start(sim);
    node_leave(leaving->node);
    sim_run(sim, SIM_TICK_MS);
    node_leave(leader->node);
    EXPECT(node_is_handing_over(leader->node));
    SIM_WITHIN(sim, SIM_ELECTION_TIMEOUT_MS / 2, sim_leader(sim) == staying);
    EXPECT(!node_is_handing_over(leader->node));
    EXPECT(!workload_finish(workload).unknown);
}

static void writes_resume_when_a_successor_dies(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *successor = sim_other(sim, SIM_SET(leader->id));
    sim_block(sim, leader->id, successor->id);
    EXPECT_DONE(sim_write(leader, admin_request(REQUEST_HAND_OVER, successor->id, false)));
    sim_crash(successor);
    EXPECT_DONE(sim_put(leader, "a", 10));
    EXPECT(sim_leader(sim) == leader);
}

static void restart_with_version(struct sim_node *node, uint64_t version)
{
    if (node->node)
        sim_crash(node);
    node->cluster_version = version;
    sim_start(node);
}

static void downgrade(void *node)
{
    restart_with_version(node, CLUSTER_VERSION);
}

static void expect_version(struct sim *sim, uint64_t version)
{
    sim_run(sim, 2000);
    sim_expect_equal_replicas(sim);
    VECTOR_EACH (node, sim->machines)
        EXPECT(!node->node || node_state(node->node)->charter.cluster_version == version);
}

static void the_cluster_version_rises_once_all_members_support_it(struct sim *sim)
{
    struct sim_node *standby = &sim->nodes[4];
    sim_boot(sim);
    for (uint64_t id = 1; id <= 3; id++) {
        restart_with_version(&sim->nodes[id], CLUSTER_VERSION + 1);
        expect_version(sim, CLUSTER_VERSION);
    }
    sim_crash(standby);
    expect_version(sim, CLUSTER_VERSION);
    restart_with_version(standby, CLUSTER_VERSION + 2);
    expect_version(sim, CLUSTER_VERSION + 1);

    EXPECT_DONE(sim_write(standby, admin_invitation(5, false)));
    expect_refusal(standby, admin_join_request(5), ERR_CHANGE_REFUSED,
                   "the new node supports only");
    child_expect_failure(downgrade, standby, "the cluster's data has a newer format");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(every_member_is_replaced_under_load, .voters = 1),
        SCENARIO(every_member_is_replaced_under_load, .voters = 3),
        SCENARIO(a_change_that_would_lose_the_quorum_is_refused, .voters = 3),
        SCENARIO(a_removal_waits_while_it_would_lose_the_quorum, .voters = 3),
        SCENARIO(changes_of_unfit_members_are_refused, .voters = 1, .standbys = 1),
        SCENARIO(an_invitation_admits_one_node_until_it_expires, .voters = 1),
        SCENARIO(a_new_node_votes_only_once_it_has_caught_up, .voters = 3),
        SCENARIO(a_new_node_gets_no_copy_from_before_it_joined, .voters = 3),
        SCENARIO(a_node_counts_as_removed_only_once_that_is_final, .voters = 3),
        SCENARIO(a_demoted_leader_hands_over_first, .voters = 3),
        SCENARIO(a_leader_that_leaves_hands_over_to_one_that_stays, .voters = 3),
        SCENARIO(writes_resume_when_a_successor_dies, .voters = 3),
        SCENARIO(the_cluster_version_rises_once_all_members_support_it, .voters = 3, .standbys = 1),
    };
    return RUN_TESTS(tests, argc, argv);
}
