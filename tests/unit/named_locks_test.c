/* Named locks through decide and apply, against a plain model of docs/named-locks.md. */
#include "state/named_locks.h"

#include "sim/queue_rules.h"
#include "unit/machine.h"

#define NAMES 2
#define MOST_ENTRIES 12 /* each holder in each kind */

static const char *const users[] = {"ada", "bob", "cy"};
static const char *const owners[] = {"", "thread"};
static const char *const names[NAMES] = {"job", "job 2"};

static struct request request_about(struct arena *arena, const char *user, enum request_kind kind,
                                    struct name_claim claim)
{
    struct request request = request_from(user, kind, NO_BYTES);
    request.granted = RIGHT_OWN;
    request.text = name_claim_pack(arena, &claim);
    return request;
}

static struct result take(struct arena *arena, const char *user, struct name_claim claim,
                          uint64_t wait_ms)
{
    struct request request = request_about(arena, user, REQUEST_LOCK_NAME, claim);
    request.lock.wait_ms = wait_ms;
    return machine_submit(arena, request);
}

static struct result release(struct arena *arena, const char *user, struct name_claim claim,
                             uint64_t fence)
{
    struct request request = request_about(arena, user, REQUEST_UNLOCK_NAME, claim);
    request.fence = fence;
    return machine_submit(arena, request);
}

struct entry_model {
    const char *user, *owner;
    bool is_shared;
    uint64_t holds, deadline_ms;
};

struct entries {
    struct entry_model items[MOST_ENTRIES];
    size_t count;
};

struct name_model {
    struct entries held, waiting;
};

static bool has_same_holder(struct entry_model a, struct entry_model b)
{
    return a.user == b.user && a.owner == b.owner;
}

static struct entry_model *find_entry(struct entries *entries, struct entry_model wanted)
{
    VECTOR_EACH (entry, *entries)
        if (has_same_holder(*entry, wanted) && entry->is_shared == wanted.is_shared)
            return entry;
    return NULL;
}

static bool may_have(const struct name_model *model, struct entry_model wanted, size_t ahead)
{
    bool holds_it = false;
    VECTOR_EACH (held, model->held) {
        holds_it |= has_same_holder(*held, wanted);
        if (!has_same_holder(*held, wanted) && !(held->is_shared && wanted.is_shared))
            return false;
    }
    return holds_it || !ahead;
}

static void grant_in_model(struct name_model *model)
{
    for (size_t i = 0; i < model->waiting.count; i++) {
        struct entry_model entry = model->waiting.items[i];
        if (!may_have(model, entry, i))
            continue;
        entry.deadline_ms = 0;
        model->held.items[model->held.count++] = entry;
        VECTOR_REMOVE(model->waiting, i, 1);
        i = SIZE_MAX;
    }
}

static void take_and_check(struct test_case *test, struct name_model *model, const char *name)
{
    static const uint64_t statements[] = {UNSTATED_HOLDS, UNSTATED_HOLDS, 1, 1, 2};
    struct entry_model wanted = {.user = PICK(test, users), .holds = 1};
    wanted.owner = PICK(test, owners);
    wanted.is_shared = chance(test, 60);
    uint64_t stated = PICK(test, statements), wait_ms = below(test, 4) * 100;
    struct result result = take(&test->arena, wanted.user,
                                (struct name_claim){bytes_of(name), bytes_of(wanted.owner), stated,
                                                    wanted.is_shared, false},
                                wait_ms);

    struct entry_model *held = find_entry(&model->held, wanted);
    if (held) {
        held->holds = stated == UNSTATED_HOLDS ? held->holds + 1 : MAX(held->holds, stated);
        CHECK(result.fence && lock_find(machine.state, result.fence)->holds == held->holds);
    } else if (stated == 2) {
        CHECK(result.code == ERR_STALE_FENCE);
    } else if (may_have(model, wanted, model->waiting.count)) {
        model->held.items[model->held.count++] = wanted;
        CHECK(result.fence);
    } else if (wait_ms) {
        wanted.deadline_ms = machine.state->meta.clock_ms + wait_ms;
        if (!find_entry(&model->waiting, wanted))
            model->waiting.items[model->waiting.count++] = wanted;
        CHECK(result.number && !result.fence);
    } else {
        CHECK(result.code == ERR_LOCKED);
    }
}

static void release_and_check(struct test_case *test, struct name_model *model, const char *name)
{
    static const uint64_t statements[] = {UNSTATED_HOLDS, UNSTATED_HOLDS, 0, 1};
    const struct document *document = lock_name_find(machine.state, bytes_of(name));
    bool is_wait = model->waiting.count && chance(test, 20);
    struct entries *entries = is_wait ? &model->waiting : &model->held;
    if (!entries->count)
        return;
    size_t place = below(test, entries->count);
    struct entry_model *entry = &entries->items[place];
    struct name_claim claim = {.name = bytes_of(name), .holds = PICK(test, statements)};
    claim.breaks = chance(test, 10);
    const char *user = chance(test, 80) ? entry->user : PICK(test, users);
    uint64_t fence = (is_wait ? document->waiters.items : document->locks.items)[place]->fence;
    struct result result = release(&test->arena, user, claim, fence);
    CHECK(result.code == (user == entry->user || claim.breaks ? NO_ERROR : ERR_FORBIDDEN));
    if (result.code)
        return;
    entry->holds =
        claim.holds == UNSTATED_HOLDS ? entry->holds - 1 : MIN(entry->holds, claim.holds);
    if (!entry->holds || claim.breaks)
        VECTOR_REMOVE(*entries, place, 1);
}

/* Those of that user, and waits that have run out. */
static void drop_entries(struct entries *entries, const char *user)
{
    for (size_t i = entries->count; i-- > 0;) {
        uint64_t deadline_ms = entries->items[i].deadline_ms;
        if (entries->items[i].user == user ||
            (deadline_ms && deadline_ms <= machine.state->meta.clock_ms))
            VECTOR_REMOVE(*entries, i, 1);
    }
}

static void compare(struct lock *const *locks, size_t count, const struct entries *entries)
{
    CHECK(count == entries->count);
    for (size_t i = 0; i < count; i++) {
        const struct entry_model *entry = &entries->items[i];
        CHECK(bytes_equal(locks[i]->session->user, bytes_of(entry->user)) &&
              bytes_equal(locks[i]->owner, bytes_of(entry->owner)));
        CHECK(locks[i]->is_shared == entry->is_shared && locks[i]->holds == entry->holds &&
              locks[i]->deadline_ms == entry->deadline_ms);
        CHECK(!i || locks[i]->fence > locks[i - 1]->fence);
    }
}

static void settle_and_compare(struct name_model *model, const char *name, const char *ended)
{
    drop_entries(&model->held, ended);
    drop_entries(&model->waiting, ended);
    grant_in_model(model);
    const struct document *document = lock_name_find(machine.state, bytes_of(name));
    CHECK(!document == !model->held.count);
    if (!document)
        return;
    compare(document->locks.items, document->locks.count, &model->held);
    compare(document->waiters.items, document->waiters.count, &model->waiting);
}

static void pass_time(struct arena *arena, uint64_t duration_ms)
{
    struct effects effects = {0};
    effect_clock(&effects, machine.state->meta.clock_ms + duration_ms);
    state_apply(machine.state, 1, entry_of(arena, NO_BYTES, &effects));
}

static void play(struct test_case *test, unsigned storing_percent)
{
    struct name_model models[NAMES] = {0};
    machine_end_sessions(&test->arena);
    for (int step = 0; step < 60; step++) {
        size_t choice = below(test, 100), chosen = chance(test, 25);
        const char *ended = choice >= 95 ? PICK(test, users) : NULL;
        if (ended)
            machine_submit(&test->arena, request_from(ended, REQUEST_END, NO_BYTES));
        else if (choice >= 88)
            pass_time(&test->arena, 100);
        else
            (choice < 50 ? take_and_check : release_and_check)(test, &models[chosen],
                                                               names[chosen]);
        if (chance(test, storing_percent))
            machine_restart();
        for (size_t i = 0; i < NAMES; i++)
            settle_and_compare(&models[i], names[i], ended);
        queue_rules_check(machine.state);
    }
}

PROPERTY(named_locks_follow_the_model, 600)
{
    play(test, 0);
}

PROPERTY(named_locks_survive_restarts, 20)
{
    play(test, 15);
}

static struct name_claim numbered_name(struct arena *arena, size_t number)
{
    struct buffer name = {0};
    buffer_printf(&name, "%zu", number);
    return (struct name_claim){.name = buffer_move(&name, arena), .holds = UNSTATED_HOLDS};
}

static bool count_record(void *count, struct record record)
{
    (void)record;
    ++*(size_t *)count;
    return true;
}

static size_t count_stored_records(void)
{
    size_t count = 0;
    machine_merge();
    store_scan(machine.disk.store, NO_BYTES, count_record, &count);
    return count;
}

EXAMPLE(names_that_were_used_once_leave_nothing_behind)
{
    struct arena *arena = &test->arena;
    machine_end_sessions(arena);
    machine_submit(arena, request_from("ada", REQUEST_OPEN_SESSION, NO_BYTES));
    size_t records = count_stored_records(), cached_bytes = machine.state->cached_bytes;
    uint64_t next_document_number = machine.state->meta.next_document_number;
    for (size_t i = 0; i < number_from_environment("NAMES", 5000); i++) {
        struct name_claim claim = numbered_name(arena, i);
        uint64_t fence = take(arena, "ada", claim, 0).fence;
        CHECK(take(arena, "bob", claim, 0).code == ERR_LOCKED);
        if (i % 1000 == 0)
            CHECK(count_stored_records() == records + 1);
        CHECK(!release(arena, "ada", claim, fence).code);
        CHECK(machine.state->cached_bytes == cached_bytes);
        arena_clear(arena);
    }
    CHECK(count_stored_records() == records);
    CHECK(machine.state->meta.next_document_number == next_document_number);
}

/* A restart loads a session's locks by name, and not in the order that it took them. */
EXAMPLE(names_that_one_entry_frees_are_granted_in_their_own_order)
{
    static const size_t taken[] = {2, 0, 3, 1};
    struct arena *arena = &test->arena;
    machine_end_sessions(arena);
    for (size_t i = 0; i < COUNT_OF(taken); i++) {
        CHECK(take(arena, "ada", numbered_name(arena, taken[i]), 0).fence);
        CHECK(take(arena, "bob", numbered_name(arena, taken[i]), 100).number);
    }
    uint64_t fence = machine.state->meta.next_serial;
    machine_submit(arena, request_from("ada", REQUEST_END, NO_BYTES));
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        CHECK(lock_find(machine.state, fence + i)->document ==
              lock_name_find(machine.state, numbered_name(arena, i).name));
}

EXAMPLE(a_name_has_room_for_so_many_holders_and_waiters)
{
    struct arena *arena = &test->arena;
    machine_end_sessions(arena);
    struct name_claim claim = {.name = BYTES("crowded"), .holds = 1, .is_shared = true};
    uint64_t first = 0;
    for (size_t i = 0; i <= HOLDERS_PER_NAME_MAX; i++) {
        claim.owner = numbered_name(arena, i).name;
        struct result result = take(arena, "ada", claim, 100);
        CHECK(result.code == (i < HOLDERS_PER_NAME_MAX ? NO_ERROR : ERR_LIMIT_EXCEEDED));
        first = first ? first : result.fence;
    }
    uint64_t writer = take(arena, "bob", (struct name_claim){.name = claim.name}, 100).number;
    for (size_t i = 1; i <= WAITERS_PER_DOCUMENT_MAX; i++) {
        claim.owner = numbered_name(arena, i).name;
        CHECK(take(arena, "cy", claim, 100).code ==
              (i < WAITERS_PER_DOCUMENT_MAX ? NO_ERROR : ERR_LIMIT_EXCEEDED));
    }

    const struct document *document = lock_name_find(machine.state, claim.name);
    claim.holds = 0;
    release(arena, "bob", claim, writer);
    release(arena, "ada", claim, first);
    CHECK(document->locks.count == HOLDERS_PER_NAME_MAX &&
          document->waiters.count == WAITERS_PER_DOCUMENT_MAX - 2);

    claim = (struct name_claim){.name = BYTES("deep"), .holds = 1};
    CHECK(take(arena, "ada", claim, 0).fence);
    claim.holds = LOCK_MAX_HOLDS;
    CHECK(take(arena, "ada", claim, 0).fence);
    claim.holds = UNSTATED_HOLDS;
    CHECK(take(arena, "ada", claim, 0).code == ERR_LIMIT_EXCEEDED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_that_were_used_once_leave_nothing_behind),
        cmocka_unit_test(names_that_one_entry_frees_are_granted_in_their_own_order),
        cmocka_unit_test(a_name_has_room_for_so_many_holders_and_waiters),
        cmocka_unit_test(named_locks_survive_restarts),
        cmocka_unit_test(named_locks_follow_the_model),
    };
    return cmocka_run_group_tests(tests, machine_set_up, machine_tear_down);
}
