/* Counters and leases of Snowflake ids, through decide and apply. The simulator has their faults.
 */
#include "state/counters.h"
#include "state/id_leases.h"
#include "unit/machine.h"

#define DAY_MS (24ULL * 3600 * 1000)
#define USUAL_TIME_MS 1800000000000ULL

static enum error_code count(struct arena *arena, struct bytes name, enum count_deed deed,
                             int64_t amount)
{
    struct request request = request_from("ada", REQUEST_COUNT, NO_BYTES);
    request.granted = RIGHT_OWN;
    request.text = count_pack(arena, name, deed, amount);
    return machine_submit(arena, request).code;
}

static struct bytes numbered_name(struct arena *arena, int64_t number)
{
    struct buffer name = {0};
    buffer_printf(&name, "%" PRId64, number);
    return buffer_move(&name, arena);
}

EXAMPLE(a_jump_raises_each_counter_once_whether_it_is_stored_or_not)
{
    const int64_t total = 2500;
    for (int64_t i = 0; i < total; i++) {
        CHECK(!count(&test->arena, numbered_name(&test->arena, i), COUNT_ADD, i));
        if (i == total / 2)
            machine_merge();
    }
    counters_jump(machine.state, 10);
    machine_restart();
    CHECK(counters_count(machine.state) == (uint64_t)total);
    for (int64_t i = 0; i < total; i++)
        CHECK(counter_get(machine.state, numbered_name(&test->arena, i)) == i + 10);
}

EXAMPLE(a_cluster_has_room_for_so_many_counters)
{
    struct arena *arena = &test->arena;
    struct record_key key;
    struct buffer packed = {0};
    pack_array(&packed, 1);
    pack_uint(&packed, COUNTERS_MAX - 1);
    ledger_set(machine.state->ledger, record_key_named(&key, RECORD_IDS, BYTES("counters")),
               buffer_move(&packed, arena));
    CHECK(!count(arena, BYTES("last"), COUNT_ADD, 1) && !count(arena, BYTES("last"), COUNT_SET, 0));
    CHECK(!count(arena, BYTES("never used"), COUNT_DELETE, 0));
    CHECK(count(arena, BYTES("more"), COUNT_ADD, 1) == ERR_LIMIT_EXCEEDED);
    CHECK(!count(arena, BYTES("last"), COUNT_DELETE, 0));
    CHECK(!count(arena, BYTES("more"), COUNT_ADD, 1));
}

static struct result ask_for_lease(struct arena *arena, uint64_t member_id)
{
    return machine_submit(
        arena, (struct request){.kind = REQUEST_LEASE_IDS, .cluster.member_id = member_id});
}

static struct id_lease lease_for(struct arena *arena, uint64_t member_id)
{
    struct result result = ask_for_lease(arena, member_id);
    CHECK(!result.code);
    return id_lease_unpack(result.body);
}

static void add_member(struct arena *arena, uint64_t id)
{
    struct buffer address = {0};
    buffer_printf(&address, "host%" PRIu64 ":7800", id);
    CHECK(members_add(&machine.state->charter.members, id, buffer_move(&address, arena), false));
}

/* All slots are in use, so each new member takes over that of the one whom it replaces. */
PROPERTY(no_time_of_a_worker_is_leased_twice, 20)
{
    static uint64_t leased_until_ms[1 << SNOWFLAKE_WORKER_BITS], last_id;
    struct members *members = &machine.state->charter.members;
    while (members->count < MEMBERS_MAX)
        add_member(&test->arena, ++last_id);
    for (int step = 0; step < 100; step++) {
        machine.time_ms = chance(test, 5) ? 0 : USUAL_TIME_MS + below(test, DAY_MS);
        uint64_t id = members->items[below(test, members->count)].id;
        if (chance(test, 20)) {
            members_remove(members, id);
            add_member(&test->arena, id = ++last_id);
        }
        struct id_lease lease = lease_for(&test->arena, id);
        CHECK(lease.from_ms >= leased_until_ms[lease.worker] && lease.until_ms > lease.from_ms);
        leased_until_ms[lease.worker] = lease.until_ms;
        if (chance(test, 5))
            machine_merge();
    }
    bool is_taken[1 << SNOWFLAKE_WORKER_BITS] = {0};
    VECTOR_EACH (member, *members) {
        uint64_t worker = lease_for(&test->arena, member->id).worker;
        CHECK(!is_taken[worker]);
        is_taken[worker] = true;
    }
}

/* The property above leaves them. */
static uint64_t first_member(void)
{
    return machine.state->charter.members.items[0].id;
}

EXAMPLE(a_removed_member_gets_no_lease)
{
    uint64_t id = first_member();
    lease_for(&test->arena, id);
    members_remove(&machine.state->charter.members, id);
    CHECK(ask_for_lease(&test->arena, id).code == ERR_NO_QUORUM);
}

EXAMPLE(a_clock_past_the_end_of_ids_does_no_lasting_harm)
{
    machine.time_ms = SNOWFLAKE_EPOCH_MS + (1ULL << SNOWFLAKE_TIME_BITS);
    CHECK(ask_for_lease(&test->arena, first_member()).code == ERR_LIMIT_EXCEEDED);
    machine.time_ms = USUAL_TIME_MS + 2 * DAY_MS;
    CHECK(lease_for(&test->arena, first_member()).from_ms == machine.time_ms - SNOWFLAKE_EPOCH_MS);
}

PROPERTY(a_restore_changes_the_worker_numbers_whatever_its_clock_says, 100)
{
    uint64_t before = lease_for(&test->arena, first_member()).worker;
    id_leases_begin_generation(machine.state, below(test, USUAL_TIME_MS));
    CHECK(lease_for(&test->arena, first_member()).worker / MEMBERS_MAX != before / MEMBERS_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_jump_raises_each_counter_once_whether_it_is_stored_or_not),
        cmocka_unit_test(a_cluster_has_room_for_so_many_counters),
        cmocka_unit_test(no_time_of_a_worker_is_leased_twice),
        cmocka_unit_test(a_removed_member_gets_no_lease),
        cmocka_unit_test(a_clock_past_the_end_of_ids_does_no_lasting_harm),
        cmocka_unit_test(a_restore_changes_the_worker_numbers_whatever_its_clock_says),
    };
    return cmocka_run_group_tests(tests, machine_set_up, machine_tear_down);
}
