/* A large transaction's edits are staged side by side, and still commit together or not at all. */
#include "sim/calls.h"
#include "sim/testing.h"

#include "node/parts.h"
#include "state/staging.h"
#include "state/transactions/clauses.h"

#define BULK_BYTES KIB
#define LARGE_BYTES (30 * BULK_BYTES)

/* Each letter of `ids` names a document, which gets `size` times the letter `fill`. Unless
 * `unchanged` is NULL, that document must never have been written. */
static void start_transaction(struct sim_node *node, struct sim_call *call, const char *ids,
                              size_t size, char fill, const char *unchanged)
{
    static char text[LARGE_BYTES];
    struct buffer clauses = {0};
    struct arena arena;
    arena_init(&arena);
    clauses_pack_head(&clauses, NO_BYTES, strlen(ids) + (unchanged != NULL));
    if (unchanged)
        clause_pack(&clauses,
                    &(struct clause){CLAUSE_IF_DOCUMENT,
                                     .request = {.kind = REQUEST_OP,
                                                 .condition = IF_ABSENT,
                                                 .granted = RIGHT_OWN,
                                                 .document_key = sim_document_key(unchanged)}});
    for (const char *id = ids; *id; id++) {
        struct request put = {.kind = REQUEST_PUT_TEXT,
                              .granted = RIGHT_OWN,
                              .document_key = sim_document_key((char[]){*id, 0}),
                              .text = {memset(text, fill, size), size}};
        clause_pack(&clauses, &(struct clause){CLAUSE_EDIT, .request = put});
    }
    struct transaction_order order = {.verb = VERB_RUN, .clauses = buffer_move(&clauses, &arena)};
    sim_write_start(node, call,
                    (struct request){.kind = REQUEST_TRANSACTION,
                                     .text = transaction_order_pack(&arena, &order)});
    arena_free(&arena);
}

static struct document *document_on(struct sim_node *node, const char *id)
{
    return document_find(node->node->state, sim_document_key(id));
}

static struct sim_node *follower_of(struct sim_node *leader)
{
    return sim_other(leader->sim, SIM_SET(leader->id));
}

/* Returns when the first edit is staged whole, and the second in part. */
static void start_staging(struct sim_node *leader, struct sim_call *call, const char *unchanged)
{
    start_transaction(follower_of(leader), call, "ab", LARGE_BYTES, 'x', unchanged);
    SIM_UNTIL(leader->sim, document_on(leader, "b")->staging);
}

static void expect_versions(struct sim *sim, uint64_t of_a, uint64_t of_b)
{
    sim_expect_equal_replicas(sim);
    VECTOR_EACH (node, sim->machines)
        EXPECT(!node->node->state->stagings && document_on(node, "a")->version == of_a &&
               document_on(node, "b")->version == of_b);
}

static void others_pass_it_and_no_node_has_only_one_of_its_edits(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct sim_call call = {0};
    start_staging(leader, &call, NULL);
    EXPECT_DONE(sim_put(leader, "small", 10));
    EXPECT(call.node);
    while (call.node) {
        sim_step(sim);
        VECTOR_EACH (node, sim->machines)
            EXPECT(document_on(node, "a")->version == document_on(node, "b")->version);
    }
    EXPECT_DONE(call);
    EXPECT(!sim->delivered[FRAME_BUSY]);
    expect_versions(sim, 1, 1);
}

static void a_condition_that_fails_meanwhile_refuses_it(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct sim_call call = {0};
    start_staging(leader, &call, "c");
    EXPECT_DONE(sim_put(leader, "c", 10));
    SIM_UNTIL(sim, !call.node);
    EXPECT_CODE(call, ERR_PRECONDITION_FAILED);
    expect_versions(sim, 0, 0);
}

/* That draft may be waiting for a merge, which the transaction's pieces prevent. */
static void it_does_not_wait_for_a_draft_of_what_is_only_in_a_condition(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct sim_call call = {0}, other = {0};
    start_staging(leader, &call, "c");
    sim_put_start(leader, &other, "c", 8 * (size_t)LARGE_BYTES);
    SIM_UNTIL(sim, !call.node && !other.node);
    EXPECT_DONE(call);
    EXPECT_DONE(other);
    expect_versions(sim, 1, 1);
}

static void it_is_drafted_again_when_a_small_one_changes_a_document(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct sim_call large = {0}, small = {0};
    start_staging(leader, &large, NULL);
    start_transaction(leader, &small, "a", 10, 'y', NULL);
    SIM_UNTIL(sim, !large.node && !small.node);
    EXPECT_DONE(large);
    EXPECT_DONE(small);
    EXPECT(rope_length(&document_on(leader, "a")->rope) == LARGE_BYTES);
    expect_versions(sim, 2, 1);
}

static void two_that_name_the_same_documents_take_turns(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct sim_call first = {.stream = 1}, second = {.stream = 2};
    start_transaction(leader, &first, "ab", LARGE_BYTES, 'x', NULL);
    start_transaction(leader, &second, "ba", LARGE_BYTES, 'y', NULL);
    SIM_UNTIL(sim, !first.node && !second.node);
    EXPECT_DONE(first);
    EXPECT_DONE(second);
    expect_versions(sim, 2, 2);
}

static void it_commits_once_if_the_leader_dies_meanwhile(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    struct sim_call call = {0};
    start_staging(leader, &call, NULL);
    sim_crash(leader);
    SIM_UNTIL(sim, !call.node);
    EXPECT_DONE(call);
    sim_start(leader);
    expect_versions(sim, 1, 1);
}

static void all_load_its_cold_documents_first(struct sim *sim)
{
    struct sim_node *leader = sim_boot(sim);
    EXPECT_DONE(sim_put(leader, "a", LARGE_BYTES));
    EXPECT_DONE(sim_put(leader, "b", LARGE_BYTES));
    sim_expect_equal_replicas(sim);
    VECTOR_EACH (node, sim->machines)
        sim_crash(node);
    struct sim_call call = {0};
    start_transaction(sim_boot(sim), &call, "ab", 10, 'x', NULL);
    SIM_UNTIL(sim, !call.node);
    EXPECT_DONE(call);
    EXPECT(sim->delivered[FRAME_LOAD] == 4);
    expect_versions(sim, 2, 2);
}

int main(int argc, char **argv)
{
#define CASE(play)                                                                            \
    SCENARIO(play, .voters = 3, .seeds = 4, .bulk_bytes = BULK_BYTES, .cache_bytes = 8 * MIB, \
             .has_sound_files = true)
    const struct CMUnitTest tests[] = {
        CASE(others_pass_it_and_no_node_has_only_one_of_its_edits),
        CASE(a_condition_that_fails_meanwhile_refuses_it),
        CASE(it_does_not_wait_for_a_draft_of_what_is_only_in_a_condition),
        CASE(it_is_drafted_again_when_a_small_one_changes_a_document),
        CASE(two_that_name_the_same_documents_take_turns),
        CASE(it_commits_once_if_the_leader_dies_meanwhile),
        CASE(all_load_its_cold_documents_first),
    };
    return RUN_TESTS(tests, argc, argv);
}
