/* What may happen between a prepare and its commit, and between two turns of one decision. */
#include "state/counters.h"
#include "state/retention.h"
#include "state/transactions/record.h"
#include "unit/json0_texts.h"
#include "unit/machine.h"
#include "unit/random_op.h"

#define SIZE_BYTES 100

static struct decide_limits limits = {.message_bytes = MIB};
static bool disks_are_full;

/* False if it is unfinished; the request then says how to go on. */
static bool take_turn(struct arena *arena, struct request *request, struct result *result)
{
    struct effects effects = {0};
    struct buffer packed = {0};
    struct decision decision = {.state = machine.state,
                                .limits = &limits,
                                .request = *request,
                                .wall_clock_ms = machine.time_ms,
                                .disks_are_full = disks_are_full,
                                .effects = &effects};
    decide(&decision);
    if (decision.unfinished) {
        request_pack(&packed, &decision.request);
        CHECK(!effects.count && request_unpack(arena, buffer_move(&packed, arena), request));
        return false;
    }
    result_pack(&packed, &decision.result);
    struct bytes entry = entry_of(arena, buffer_move(&packed, arena), &effects);
    result_unpack(arena, state_apply(machine.state, 1, entry).packed_result, result);
    return true;
}

static enum error_code outcome_of(struct arena *arena, struct request request)
{
    struct result result;
    CHECK(take_turn(arena, &request, &result));
    return result.code;
}

static struct request order_of(struct arena *arena, enum transaction_verb verb, const char *id,
                               struct clause *items, size_t count)
{
    struct buffer packed = {0};
    for (size_t i = 0; i < count; i++) {
        items[i].request.kind = REQUEST_OP;
        items[i].request.granted = RIGHT_OWN;
    }
    clauses_pack(&packed, &(struct clauses){.items = items, .count = count});
    struct transaction_order order = {verb, bytes_of(id), buffer_move(&packed, arena), 0};
    return (struct request){.kind = REQUEST_TRANSACTION,
                            .author.user = BYTES("ada"),
                            .granted = RIGHT_OWN,
                            .text = transaction_order_pack(arena, &order)};
}

static struct request op_on(struct bytes key, struct delta delta)
{
    return (struct request){
        .kind = REQUEST_OP, .document_key = key, .version = CURRENT_VERSION, .delta = delta};
}

static void cut_all_history(struct arena *arena, struct bytes key)
{
    for (int round = 0; round < 2; round++) {
        struct effects effects = {0};
        machine_merge();
        retention_sweep(machine.state, machine.time_ms += 10000, 1000, &effects);
        state_apply(machine.state, 1, entry_of(arena, NO_BYTES, &effects));
    }
    const struct document *document = document_find(machine.state, key);
    CHECK(document->oldest_version == document->version);
}

EXAMPLE(a_prepared_transaction_commits_where_the_same_steps_are_refused)
{
    struct arena *arena = &test->arena;
    struct bytes key = new_document_key(arena), filler = repeated(arena, '\n', SIZE_BYTES - 4);
    limits.content = (struct content_limits){.size_bytes = SIZE_BYTES, .depth = 8};
    CHECK(!machine_edit(arena, "bob", REQUEST_CREATE, key, splice(arena, 0, 0, BYTES("a\nb\n")))
               .code);
    struct clause steps[] = {
        {CLAUSE_EDIT, .request = op_on(key, splice(arena, 2, 0, BYTES("new")))},
        {CLAUSE_COUNT, BYTES("n"), .amount = 2},
        {CLAUSE_MESSAGE, BYTES("notes"), .payload = BYTES("\x01")}};
    CHECK(!outcome_of(arena, order_of(arena, VERB_PREPARE, "x", steps, COUNT_OF(steps))));

    struct request rival = op_on(key, splice(arena, 0, 0, BYTES("new")));
    CHECK(!machine_edit(arena, "bob", REQUEST_OP, key, splice(arena, 0, 0, filler)).code);
    CHECK(outcome_of(arena, rival) == ERR_LIMIT_EXCEEDED);
    cut_all_history(arena, key);
    disks_are_full = true;
    CHECK(outcome_of(arena, rival) == ERR_DISK_FULL);
    machine_restart();

    CHECK(!outcome_of(arena, order_of(arena, VERB_COMMIT, "x", NULL, 0)));
    disks_are_full = false;
    struct rope_cursor cursor = rope_seek(machine_text(key), filler.size);
    struct component tail;
    CHECK(rope_take(&cursor, SIZE_BYTES, &tail) && bytes_equal(tail.content, BYTES("a\nnewb\n")));
    CHECK(counter_get(machine.state, BYTES("n")) == 2 && !machine.state->locks);
}

static struct bytes create_json(struct test_case *test, struct buffer *text)
{
    struct request request = request_from("bob", REQUEST_CREATE, new_document_key(&test->arena));
    value data = parsed(test, text);
    request.type = TYPE_JSON0;
    CHECK(json0_type.parse_content(&test->arena, &data, &request.delta, &error));
    CHECK(!machine_submit(&test->arena, request).code);
    return request.document_key;
}

/* A few bytes, but each component reads a long text. */
static struct request heavy_op(struct test_case *test)
{
    struct bytes long_text = repeated(&test->arena, 'x', MIB);
    struct request request =
        op_on(create_json(test, TEXT("[{'ops':[{'insert':'%.*s'}]}]", BYTES_ARGS(long_text))),
              (struct delta){0});
    struct buffer packed = {0};
    value op =
        parsed(test, SERIES("[", 12, "]",
                            "{'p':[0],'t':'rich-text','o':{'ops':[{'retain':%zu},{'insert':'y'}]}}",
                            n + 1));
    pack_value(&packed, &op);
    request.sent_op = buffer_move(&packed, &test->arena);
    limits.content = roomy;
    return request;
}

EXAMPLE(an_op_is_not_carried_over_to_a_document_of_another_type)
{
    struct arena *arena = &test->arena;
    for (int is_step = 0; is_step < 2; is_step++) {
        struct clause step = {CLAUSE_EDIT, .request = heavy_op(test)};
        struct bytes key = step.request.document_key;
        struct request request = is_step ? order_of(arena, VERB_RUN, "", &step, 1) : step.request;
        CHECK(!take_turn(arena, &request, &(struct result){0}));
        CHECK(!machine_edit(arena, "bob", REQUEST_DELETE, key, (struct delta){0}).code);
        CHECK(!machine_edit(arena, "bob", REQUEST_CREATE, key, (struct delta){0}).code);
        CHECK(outcome_of(arena, request) == ERR_OT_OP_BADLY_FORMED);
        CHECK(!rope_length(machine_text(key)));
    }
}

EXAMPLE(the_commit_of_a_heavy_op_first_asks_for_time)
{
    struct arena *arena = &test->arena;
    struct clause step = {CLAUSE_EDIT, .request = heavy_op(test)};
    struct request requests[] = {order_of(arena, VERB_PREPARE, "heavy", &step, 1),
                                 order_of(arena, VERB_COMMIT, "heavy", NULL, 0)};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct result result;
        CHECK(!take_turn(arena, &requests[i], &result) && requests[i].is_heavy);
        CHECK(!outcome_of(arena, requests[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prepared_transaction_commits_where_the_same_steps_are_refused),
        cmocka_unit_test(an_op_is_not_carried_over_to_a_document_of_another_type),
        cmocka_unit_test(the_commit_of_a_heavy_op_first_asks_for_time),
    };
    return cmocka_run_group_tests(tests, machine_set_up, machine_tear_down);
}
