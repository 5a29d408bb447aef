/* Sessions and fences: how long a lock lasts, and what it refuses outright. */
#include "unit/machine.h"
#include "unit/random_op.h"

static const char *const users[] = {"ada", "bob", "cy"};

struct lock_holder {
    uint64_t fence; /* 0 without a session */
    uint64_t ttl_ms, deadline_ms;
    bool had_grace;
};

/* Each user's row starts at twice its number. */
static struct bytes create_rows(struct arena *arena)
{
    struct bytes key = new_document_key(arena);
    machine_edit(arena, users[0], REQUEST_CREATE, key, splice(arena, 0, 0, BYTES("a\nb\nc\n")));
    return key;
}

static void pass_time(struct test_case *test, struct lock_holder *holders)
{
    uint64_t now_ms = machine.state->meta.clock_ms;
    const struct lock_holder *chosen = &holders[below(test, COUNT_OF(users))];
    /* Often to a deadline exactly, or to just before it. */
    now_ms = chosen->fence && chance(test, 30) ? chosen->deadline_ms - below(test, 2)
                                               : now_ms + below(test, 500);
    struct effects effects = {0};
    effect_clock(&effects, now_ms);
    state_apply(machine.state, 1, entry_of(&test->arena, NO_BYTES, &effects));
    for (size_t i = 0; i < COUNT_OF(users); i++)
        if (holders[i].deadline_ms <= now_ms)
            holders[i].fence = 0;
}

static void elect(struct arena *arena, struct lock_holder *holders)
{
    struct effects effects = {0};
    effect_new_leader(&effects);
    state_apply(machine.state, 1, entry_of(arena, NO_BYTES, &effects));
    uint64_t until_ms = machine.state->meta.clock_ms + SESSION_GRACE_MS;
    for (struct lock_holder *holder = holders; holder < holders + COUNT_OF(users); holder++) {
        if (!holder->had_grace && holder->deadline_ms < until_ms) {
            holder->deadline_ms = until_ms;
            holder->had_grace = true;
        }
    }
}

static void make_request(struct test_case *test, struct bytes key, struct lock_holder *holders,
                         uint64_t *highest_fence)
{
    static const enum request_kind kinds[] = {REQUEST_LOCK,  REQUEST_LOCK,  REQUEST_LOCK,
                                              REQUEST_RENEW, REQUEST_RENEW, REQUEST_END};
    size_t number = below(test, COUNT_OF(users));
    struct lock_holder *holder = &holders[number];
    struct request request = request_from(users[number], PICK(test, kinds), key);
    request.range = (struct range){2 * number, 2 * number};
    request.ttl_ms = SESSION_MIN_TTL_MS + below(test, 4000);
    struct result result = machine_submit(&test->arena, request);

    uint64_t now_ms = machine.state->meta.clock_ms;
    bool too_late = request.kind == REQUEST_RENEW && !holder->fence;
    CHECK(result.code == (too_late ? ERR_SESSION_EXPIRED : NO_ERROR));
    if (request.kind == REQUEST_END) {
        holder->fence = 0;
    } else if (request.kind == REQUEST_RENEW) {
        *holder =
            (struct lock_holder){holder->fence, holder->ttl_ms, now_ms + holder->ttl_ms, false};
    } else if (holder->fence) {
        CHECK(result.fence == holder->fence && !result.created);
    } else {
        CHECK(result.fence > *highest_fence && result.fence <= MAX_SAFE_INTEGER && result.created);
        *highest_fence = result.fence;
        *holder =
            (struct lock_holder){result.fence, request.ttl_ms, now_ms + request.ttl_ms, false};
    }
}

PROPERTY(a_lock_lasts_exactly_as_long_as_its_session, 200)
{
    struct bytes key = create_rows(&test->arena);
    struct lock_holder holders[COUNT_OF(users)] = {0};
    uint64_t highest_fence = 0;
    machine_end_sessions(&test->arena);
    for (int step = 0; step < 100; step++) {
        if (chance(test, 45))
            make_request(test, key, holders, &highest_fence);
        else if (chance(test, 75))
            pass_time(test, holders);
        else if (chance(test, 95))
            elect(&test->arena, holders);
        else
            machine_restart();
        size_t held = 0;
        for (size_t i = 0; i < COUNT_OF(users); i++) {
            CHECK(!holders[i].fence || lock_find(machine.state, holders[i].fence));
            held += holders[i].fence > 0;
        }
        CHECK(document_find(machine.state, key)->locks.count == held);
    }
}

static void check_refused(struct arena *arena, struct request request, enum error_code code)
{
    const struct document *document = document_find(machine.state, request.document_key);
    uint64_t version = document->version;
    size_t lock_count = document->locks.count;
    CHECK(machine_submit(arena, request).code == code);
    CHECK(document->version == version && document->locks.count == lock_count);
}

EXAMPLE(some_writes_are_all_or_nothing)
{
    struct arena *arena = &test->arena;
    struct bytes key = create_rows(arena);
    uint64_t fence = machine_lock(arena, "ada", key, (struct range){0, 0}).fence;
    struct request typing = request_from("bob", REQUEST_OP, key);
    typing.delta = splice(arena, 1, 0, BYTES("x"));
    struct request fenced = typing, without_source = typing;
    fenced.fence = fence; /* a condition, which gives no rights */
    without_source.author.source = NO_BYTES;

    check_refused(arena, fenced, ERR_ROW_LOCKED);
    check_refused(arena, without_source, ERR_ROW_LOCKED);
    check_refused(arena, request_from("bob", REQUEST_DELETE, key), ERR_ROW_LOCKED);
    CHECK(machine_submit(arena, typing).amended);
    CHECK(machine_submit(arena, request_from("ada", REQUEST_DELETE, key)).code == NO_ERROR);
    CHECK(!lock_find(machine.state, fence));
}

EXAMPLE(a_fence_holds_until_its_own_session_frees_it)
{
    struct arena *arena = &test->arena;
    struct bytes key = create_rows(arena);
    struct request write = request_from("ada", REQUEST_OP, key);
    struct request unlock = request_from("ada", REQUEST_UNLOCK, key), borrowed_secret = unlock;
    write.delta = splice(arena, 1, 0, BYTES("x"));
    write.fence = unlock.fence = borrowed_secret.fence =
        machine_lock(arena, "ada", key, (struct range){0, 0}).fence;
    borrowed_secret.author.user = BYTES("bob");

    check_refused(arena, borrowed_secret, ERR_FORBIDDEN);
    CHECK(machine_submit(arena, write).code == NO_ERROR);
    CHECK(machine_submit(arena, unlock).code == NO_ERROR);
    CHECK(machine_lock(arena, "ada", key, (struct range){0, 0}).fence > write.fence);
    write.author.sequence = ++machine.last_sequence;
    check_refused(arena, write, ERR_STALE_FENCE);
    check_refused(arena, unlock, ERR_STALE_FENCE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_lasts_exactly_as_long_as_its_session),
        cmocka_unit_test(some_writes_are_all_or_nothing),
        cmocka_unit_test(a_fence_holds_until_its_own_session_frees_it),
    };
    return cmocka_run_group_tests(tests, machine_set_up, machine_tear_down);
}
