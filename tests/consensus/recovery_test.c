/* A node that has lost part of its data, and a cluster that has lost its quorum. */
#include "node/founding.h"
#include "sim/admin.h"
#include "sim/child.h"
#include "sim/testing.h"
#include "state/sessions.h"

#define SMALL_FILES 2 /* beside the segments */

static void start(void *node)
{
    sim_start(node);
}

/* Returns a follower that is down, and whose log has several segments but not the first. */
static struct sim_node *stop_a_follower(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    while (memory_disk_file(&follower->disk, segment_name(1).text))
        EXPECT_DONE(sim_put(leader, "a", 50));
    sim_expect_equal_replicas(sim);
    sim_crash(follower);
    return follower;
}

static void a_node_without_its_vote_does_not_start(struct sim *sim)
{
    struct sim_node *node = stop_a_follower(sim);
    struct buffer *vote = memory_disk_file(&node->disk, "vote");
    for (size_t i = 0; i < vote->size; i++) {
        vote->data[i] ^= 1;
        child_expect_failure(start, node, "the log's file 'vote'");
        vote->data[i] ^= 1;
    }
    vote->size = 0;
    child_expect_failure(start, node, "the log's file 'vote'");
    node->disk.disk.remove(&node->disk.disk, "vote");
    child_expect_failure(start, node, "the log's file 'vote' is missing");
}

static void a_node_without_its_log_does_not_start(struct sim *sim)
{
    struct sim_node *node = stop_a_follower(sim);
    struct disk *disk = &node->disk.disk;
    for (uint64_t segment = 1; node->disk.files.count > SMALL_FILES; segment++)
        if (memory_disk_file(&node->disk, segment_name(segment).text))
            disk->remove(disk, segment_name(segment).text);
    child_expect_failure(start, node, "the log's segments are missing");
    disk->remove(disk, "vote");
    child_expect_failure(start, node, "the log's segments are missing");
}

static void a_node_without_its_store_does_not_start(struct sim *sim)
{
    struct store *old = memory_store_open(), *empty = memory_store_open();
    memory_store_copy(old, sim->nodes[1].store);
    struct sim_node *node = stop_a_follower(sim);
    memory_store_copy(node->store, old);
    child_expect_failure(start, node, "the store is an old copy");
    memory_store_copy(node->store, empty);
    child_expect_failure(start, node, "the store is empty");
    memory_store_close(old);
    memory_store_close(empty);
}

static struct sim_call lock(struct sim_node *node, char session)
{
    char key[SESSION_KEY_BYTES] = {session};
    return sim_write(node, (struct request){.kind = REQUEST_LOCK,
                                            .document_key = sim_document_key("a"),
                                            .version = CURRENT_VERSION,
                                            .session_key = {key, sizeof key},
                                            .ttl_ms = 1000000});
}

static void refound_alone(struct sim_node *node)
{
    struct state *state = state_open(node->store, NULL);
    uint64_t term = state_apply_log(state, &node->disk.disk);
    struct charter charter = state->charter;
    charter.members.count = 0;
    members_add(&charter.members, node->id, bytes_of(sim_address(node->id).text), true);
    cluster_refound(state, meta_next_epoch(&state->meta), term + 1, &charter);
    state_close(state);
}

static void a_survivor_founds_the_cluster_anew(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim), *survivor = sim_other(sim, SIM_SET(leader->id));
    sim_crash(sim_other(sim, SIM_SET(leader->id) | SIM_SET(survivor->id)));
    EXPECT_DONE(sim_put(leader, "a", 10));
    EXPECT_DONE(lock(leader, 1));
    EXPECT_CODE(lock(leader, 2), ERR_ROW_LOCKED);
    sim_expect_equal_replicas(sim);
    memory_store_set_full(survivor->store, true); /* so that only its log has what follows */
    for (int i = 0; i < 20; i++)
        EXPECT_DONE(sim_put(leader, "b", 10));
    struct meta before = node_state(leader->node)->meta;
    sim_crash(leader);
    sim_crash(survivor);

    memory_store_set_full(survivor->store, false);
    refound_alone(survivor);
    sim_start(survivor);
    const struct meta *after = &node_state(survivor->node)->meta;
    EXPECT(after->epoch > before.epoch && after->term > before.term);
    EXPECT(after->next_serial > before.next_serial && after->next_row_id > before.next_row_id);
    EXPECT(sim_put(survivor, "b", 10).version == 21);
    EXPECT_DONE(lock(survivor, 2));

    for (int i = 0; i < 2; i++)
        sim_start(admin_admit(sim, true));
    SIM_UNTIL(sim, admin_members_have_settled(sim));
    sim_expect_equal_replicas(sim);
    sim_crash(survivor);
    EXPECT(sim_put(sim_other(sim, 0), "b", 10).version == 22);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_node_without_its_vote_does_not_start, .seeds = 1, .voters = 3,
                 .log_retention_bytes = KIB),
        SCENARIO(a_node_without_its_log_does_not_start, .voters = 3, .log_retention_bytes = KIB),
        SCENARIO(a_node_without_its_store_does_not_start, .voters = 3, .log_retention_bytes = KIB),
        SCENARIO(a_survivor_founds_the_cluster_anew, .voters = 3),
        SCENARIO(a_survivor_founds_the_cluster_anew, .voters = 3, .log_retention_bytes = KIB),
    };
    return RUN_TESTS(tests, argc, argv);
}
