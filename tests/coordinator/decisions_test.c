/* The coordinator's decisions, under reports that are late, repeated or damaged, and over days. */
#include "state/alarms.h"
#include "state/coordination/coordination.h"
#include "state/coordination/destinations.h"
#include "unit/machine.h"

#define DAY_MS (24ULL * 3600 * 1000)
#define URL BYTES("http://participant.invalid/x")
#define MOST_STEPS 5

static struct result send_text(struct arena *arena, enum request_kind kind, struct buffer *text)
{
    struct request request = request_from("ada", kind, NO_BYTES);
    request.granted = RIGHT_OWN;
    request.text = buffer_move(text, arena);
    return machine_submit(arena, request);
}

static enum error_code ask(struct arena *arena, struct coordination_request request)
{
    struct buffer text = {0};
    coordination_request_pack(&text, &request);
    return send_text(arena, REQUEST_COORDINATE, &text).code;
}

static void pack_destination(struct buffer *out, struct bytes name, struct bytes url)
{
    destination_request_pack(out,
                             &(struct destination){.name = name,
                                                   .url = url,
                                                   .secret = BYTES("twenty-four secret bytes"),
                                                   .timeout_ms = 1,
                                                   .concurrency = 1,
                                                   .serves_participants = true},
                             false);
}

static struct coordination_request submission(struct arena *arena, enum pattern pattern,
                                              size_t step_count)
{
    static unsigned count;
    struct buffer text = {0};
    if (!count) {
        pack_destination(&text, BYTES("participant"), URL);
        CHECK(!send_text(arena, REQUEST_DESTINATION, &text).code);
    }
    buffer_printf(&text, "t%u", count++);
    struct coordination_request request = {.id = buffer_move(&text, arena), .pattern = pattern};
    pack_array(&text, step_count);
    for (size_t i = 0; i < step_count; i++)
        planned_step_pack(&text, &(struct planned_step){.urls = {URL, URL, URL}});
    request.plan = buffer_move(&text, arena);
    return request;
}

static bool look(struct arena *arena, struct bytes id, struct progress *out)
{
    struct bytes packed = coordination_find(machine.state, arena, id);
    if (packed.size)
        progress_unpack(arena, packed, out);
    return packed.size;
}

static struct coordination_request success_of(const struct progress *progress, size_t step)
{
    return (struct coordination_request){.verb = COORDINATE_SUCCEEDED,
                                         .id = progress->id,
                                         .serial = progress->serial,
                                         .step = step,
                                         .stage = progress->steps[step].stage};
}

static void pass_time(struct arena *arena, uint64_t ms)
{
    struct effects effects = {0};
    struct decision decision = {.state = machine.state,
                                .clock_ms = machine.state->meta.clock_ms += ms,
                                .effects = &effects};
    for (; alarms_ring_next(&decision); effects.count = 0)
        state_apply(machine.state, 1, entry_of(arena, NO_BYTES, &effects));
}

/* What the participants have been sent and have answered, by the stage that a call is for. */
struct wire {
    bool was_sent[MOST_STEPS][STAGE_SKIPPED], has_succeeded[MOST_STEPS][STAGE_SKIPPED];
    struct coordination_request calls[2 * MOST_STEPS];
    size_t call_count;
};

static void check_call(const struct wire *wire, const struct progress *progress, size_t step)
{
    enum stage stage = progress->steps[step].stage;
    CHECK(stage != STAGE_ABORTING || wire->was_sent[step][STAGE_RUNNING]);
    for (size_t i = 0; i < progress->step_count; i++) {
        const bool *sent = wire->was_sent[i], *succeeded = wire->has_succeeded[i];
        CHECK(stage == STAGE_ABORTING ? !sent[STAGE_COMMITTING] : !sent[STAGE_ABORTING]);
        if (stage == STAGE_COMMITTING || (stage == STAGE_RUNNING && i < step))
            CHECK(succeeded[STAGE_RUNNING]);
        if (stage == STAGE_ABORTING && progress->pattern == PATTERN_SAGA && i > step)
            CHECK(succeeded[STAGE_ABORTING] == sent[STAGE_RUNNING]);
    }
}

static void send_due_calls(struct wire *wire, const struct progress *progress)
{
    for (size_t i = 0; i < progress->step_count; i++) {
        enum stage stage = progress->steps[i].stage;
        if (!stage_has_call(stage) || wire->was_sent[i][stage])
            continue;
        check_call(wire, progress, i);
        wire->was_sent[i][stage] = true;
        wire->calls[wire->call_count++] = success_of(progress, i);
    }
}

static void disturb(struct test_case *test, struct wire *wire)
{
    static const enum coordination_verb verbs[] = {COORDINATE_REFUSED, COORDINATE_FAILED,
                                                   COORDINATE_RETRY, COORDINATE_ABORT};
    struct coordination_request report = wire->calls[below(test, wire->call_count)];
    if (chance(test, 10))
        report.verb = PICK(test, verbs);
    else
        wire->has_succeeded[report.step][report.stage] = true;
    enum error_code code = ask(&test->arena, report);
    CHECK(!code || (code == ERR_TRANSACTION_COMMITTED && report.verb == COORDINATE_ABORT));
}

PROPERTY(any_order_of_reports_ends_fully_done_or_fully_undone, 300)
{
    struct coordination_request request =
        submission(&test->arena, below(test, 2), 1 + below(test, MOST_STEPS));
    request.retries_refusals = request.pattern == PATTERN_SAGA && chance(test, 30);
    request.timeout_ms = chance(test, 30) ? below(test, 10) : 0;
    CHECK(!ask(&test->arena, request));
    struct wire wire = {0};
    struct progress progress;
    for (unsigned round = 0;; round++) {
        CHECK(round < 1000 && look(&test->arena, request.id, &progress));
        if (progress_has_ended(&progress))
            break;
        send_due_calls(&wire, &progress);
        if (chance(test, 20))
            pass_time(&test->arena, 3);
        else
            disturb(test, &wire);
    }
    enum stage last = request.pattern == PATTERN_SAGA ? STAGE_RUNNING : STAGE_COMMITTING;
    for (size_t i = 0; i < progress.step_count; i++)
        CHECK(progress.stage == STAGE_COMMITTED
                  ? wire.has_succeeded[i][last] && !wire.was_sent[i][STAGE_ABORTING]
                  : wire.has_succeeded[i][STAGE_ABORTING] == wire.was_sent[i][STAGE_RUNNING]);
    CHECK(!coordination_usage_of(machine.state, BYTES("ada")).count);
}

EXAMPLE(a_record_lasts_a_day_from_its_end_and_leaves_nothing)
{
    struct arena *arena = &test->arena;
    struct coordination_request request = submission(arena, PATTERN_SAGA, 1);
    struct progress first, second;
    struct buffer text = {0};
    CHECK(!ask(arena, request));
    pass_time(arena, 2 * DAY_MS);
    CHECK(look(arena, request.id, &first));
    coordination_add_step_id(&text, first.id, first.serial, 0);
    struct bytes step_id = buffer_move(&text, arena);
    CHECK(coordination_needs(machine.state, step_id));
    CHECK(!ask(arena, success_of(&first, 0)) && !coordination_needs(machine.state, step_id));

    machine_restart();
    pass_time(arena, DAY_MS - 1);
    CHECK(look(arena, request.id, &second) && second.stage == STAGE_COMMITTED);
    pass_time(arena, 1);
    CHECK(!ledger_list(machine.state->ledger, arena, BYTES("B"), NO_BYTES, 1).count);
    CHECK(!ledger_list(machine.state->ledger, arena, BYTES("W"), NO_BYTES, 1).count);

    /* A report about the first must not count for another with its id. */
    CHECK(!ask(arena, request) && !ask(arena, success_of(&first, 0)));
    CHECK(look(arena, request.id, &second) && second.stage == STAGE_RUNNING);
    CHECK(!ask(arena, success_of(&second, 0)));
}

EXAMPLE(full_disks_refuse_a_submission_but_no_report)
{
    struct coordination_request begun = submission(&test->arena, PATTERN_SAGA, 1);
    struct progress progress;
    CHECK(!ask(&test->arena, begun) && look(&test->arena, begun.id, &progress));
    const struct coordination_request requests[] = {submission(&test->arena, PATTERN_SAGA, 1),
                                                    success_of(&progress, 0)};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        struct buffer text = {0};
        struct effects effects = {0};
        coordination_request_pack(&text, &requests[i]);
        struct decision decision = {
            .state = machine.state,
            .request = {.granted = RIGHT_OWN, .text = buffer_move(&text, &test->arena)},
            .clock_ms = machine.state->meta.clock_ms,
            .disks_are_full = true,
            .effects = &effects};
        decide_coordination(&decision);
        CHECK(decision.result.code == (i ? NO_ERROR : ERR_DISK_FULL));
        state_apply(machine.state, 1, entry_of(&test->arena, NO_BYTES, &effects));
    }
    CHECK(!coordination_usage_of(machine.state, BYTES("ada")).count);
}

EXAMPLE(a_user_can_have_ten_thousand_unfinished)
{
    struct coordination_request request;
    enum error_code code;
    uint64_t count = 0;
    while (!(code = ask(&test->arena, request = submission(&test->arena, PATTERN_SAGA, 1))))
        CHECK(++count <= 10000);
    CHECK(code == ERR_QUOTA_EXCEEDED && count == 10000);

    struct progress progress;
    struct coordination_page page =
        coordination_list(machine.state, &test->arena, NO_BYTES, count, false);
    CHECK(page.count == count && !page.next.size);
    VECTOR_EACH (packed, page) {
        progress_unpack(&test->arena, *packed, &progress);
        CHECK(!ask(&test->arena, success_of(&progress, 0)));
    }
    CHECK(!ask(&test->arena, request));
}

PROPERTY(a_damaged_request_that_is_refused_changes_nothing, 2000)
{
    struct coordination_request request = submission(&test->arena, below(test, 2), 2);
    struct progress progress;
    struct buffer text = {0};
    bool is_destination = chance(test, 20);
    if (chance(test, 50) && !ask(&test->arena, request) &&
        look(&test->arena, request.id, &progress))
        request = success_of(&progress, 0);
    if (is_destination)
        pack_destination(&text, BYTES("other"), BYTES("http://other.invalid"));
    else
        coordination_request_pack(&text, &request);
    for (size_t left = 1 + below(test, 3); left; left--)
        text.data[below(test, text.size)] = (char)below(test, chance(test, 50) ? 8 : 256);
    uint64_t weight_bytes = ledger_weight_bytes(machine.state->ledger);
    if (send_text(&test->arena, is_destination ? REQUEST_DESTINATION : REQUEST_COORDINATE, &text)
            .code)
        CHECK(ledger_weight_bytes(machine.state->ledger) == weight_bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_of_reports_ends_fully_done_or_fully_undone),
        cmocka_unit_test(a_record_lasts_a_day_from_its_end_and_leaves_nothing),
        cmocka_unit_test(full_disks_refuse_a_submission_but_no_report),
        cmocka_unit_test(a_user_can_have_ten_thousand_unfinished),
        cmocka_unit_test(a_damaged_request_that_is_refused_changes_nothing),
    };
    return cmocka_run_group_tests(tests, machine_set_up, machine_tear_down);
}
