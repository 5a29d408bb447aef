/* Edits near locks, through decide and apply, against the rules in docs/protocol.md. A tiny
 * alphabet makes the cases common in which a change could be read in more than one way. */
#include "sim/queue_rules.h"
#include "unit/machine.h"
#include "unit/random_op.h"

#define MOST_LOCKS 6

static const char *const users[] = {"ada", "bob", "cy", "holds nothing"};

struct held {
    uint64_t fence;
    const char *user;
    struct range range;
};

/* A document at one version. */
struct scene {
    struct model text;
    uint64_t *row_ids; /* by position */
    struct held locks[MOST_LOCKS];
    size_t lock_count;
};

static const char *user_of(const struct session *session)
{
    size_t i = 0;
    while (!bytes_equal(session->user, bytes_of(users[i])))
        i++;
    return users[i];
}

/* The stretch runs from the first lock that ends in or after the range to the last that starts
 * before its end. */
static void check_search(const struct document *document, struct range range)
{
    struct lock_span near = locks_near(document, range);
    bool has_begun = false;
    VECTOR_EACH (lock, document->locks) {
        has_begun |= (*lock)->extent.range.end > range.start;
        CHECK((lock >= near.items && lock < near.items + near.count) ==
              (has_begun && (*lock)->extent.range.start < range.end));
    }
}

static struct scene observe(struct arena *arena, struct bytes key)
{
    const struct rope *rope = machine_text(key);
    struct scene scene = {.text = model_of_rope(arena, rope)};
    scene.row_ids = arena_allocate(arena, (scene.text.length + 1) * sizeof(uint64_t));
    for (size_t i = 0, row = 0; i <= scene.text.length; i++)
        scene.row_ids[i] =
            model_starts_row(scene.text, i) ? rope_row_id(rope, row++) : scene.row_ids[i - 1];
    const struct document *document = document_find(machine.state, key);
    VECTOR_EACH (lock, document->locks)
        scene.locks[scene.lock_count++] =
            (struct held){(*lock)->fence, user_of((*lock)->session), (*lock)->extent.range};
    VECTOR_EACH (lock, document->locks) {
        struct range range = (*lock)->extent.range;
        check_search(document, range);
        check_search(document, (struct range){range.end - 1, range.end});
        check_search(document, (struct range){range.end, range.end + 1});
    }
    return scene;
}

static const struct held *find_held(const struct scene *scene, uint64_t fence)
{
    for (size_t i = 0; i < scene->lock_count; i++)
        if (scene->locks[i].fence == fence)
            return &scene->locks[i];
    return NULL;
}

static void check_locks_are_sound(const struct scene *scene)
{
    for (const struct held *lock = scene->locks; lock < scene->locks + scene->lock_count; lock++) {
        CHECK(lock->range.start < lock->range.end);
        CHECK(model_starts_row(scene->text, lock->range.start));
        CHECK(model_starts_row(scene->text, lock->range.end));
        for (const struct held *earlier = scene->locks; earlier < lock; earlier++) {
            CHECK(earlier->range.start <= lock->range.start);
            CHECK(earlier->user == lock->user || earlier->range.end <= lock->range.start);
        }
    }
}

/* Whether `result` has the run's text and formats at `start`, as whole rows. */
static bool run_stands_at(struct model old, struct range run, struct model result, size_t start)
{
    size_t length = MIN(run.end, old.length) - run.start;
    return start <= result.length && length <= result.length - start &&
           cells_equal(old.cells + run.start, result.cells + start, length) &&
           model_starts_row(result, start) &&
           model_starts_row(result, start + (run.end - run.start));
}

static void check_foreign_lock(const struct scene *before, const struct scene *after,
                               const struct held *lock, const size_t *places)
{
    const struct held *now = find_held(after, lock->fence);
    struct range old = lock->range;
    CHECK(now && now->range.end - now->range.start == old.end - old.start);
    CHECK(run_stands_at(before->text, old, after->text, now->range.start));
    for (size_t i = old.start; i < old.end; i++) {
        size_t place = now->range.start + (i - old.start);
        CHECK(after->row_ids[place] == before->row_ids[i]);
        /* Equal text is not enough: the holder's concurrent edits would miss a copy. */
        CHECK(i == before->text.length || places[i] == place);
    }
}

static void check_formats_stay_outside(struct delta op, struct range run)
{
    size_t position = 0;
    for (const struct component *step = op.items; step != op.items + op.count; step++) {
        if (step->kind == RETAIN && step->attributes.size)
            CHECK(position + step->length <= run.start || position >= run.end);
        position += component_inserts(step) ? 0 : step->length;
    }
}

/* The lock covers the rows with what is left of its text, or with what its holder put into it. */
static void check_own_lock(const struct scene *after, const struct held *lock, const size_t *places,
                           struct delta op)
{
    struct range old = lock->range, expected = {SIZE_MAX, 0};
    for (size_t i = old.start; i < old.end; i++)
        if (places[i] != DELETED)
            expected = (struct range){MIN(expected.start, places[i]), places[i] + 1};
    const struct held *now = find_held(after, lock->fence);
    CHECK(!now == !expected.end);
    if (!now)
        return;
    for (struct change change = {0}; delta_next_change(op, false, &change);) {
        if (change.new_length && change.position >= old.start && change.position < old.end) {
            expected.start = MIN(expected.start, change.new_position);
            expected.end = MAX(expected.end, change.new_position + change.new_length);
        }
    }
    while (!model_starts_row(after->text, expected.start))
        expected.start--;
    while (!model_starts_row(after->text, expected.end))
        expected.end++;
    CHECK(now->range.start == expected.start && now->range.end == expected.end);
}

/* Others' locks, with overlapping ones joined. */
static size_t foreign_runs(const struct scene *scene, const char *user, struct range *runs)
{
    size_t count = 0;
    for (const struct held *lock = scene->locks; lock < scene->locks + scene->lock_count; lock++) {
        if (lock->user == user)
            continue;
        if (count && lock->range.start < runs[count - 1].end)
            runs[count - 1].end = MAX(runs[count - 1].end, lock->range.end);
        else
            runs[count++] = lock->range;
    }
    return count;
}

/* Whether the result of this change alone has all runs, in order, each at its old distance from
 * the start or the end. With `untouched`, a run counts only as itself, and not as equal text. */
static bool change_is_allowed(struct arena *arena, const struct scene *scene, const char *user,
                              const struct change *change, bool untouched)
{
    struct model old = scene->text;
    struct model result = model_apply(arena, old, change->position, change->components);
    struct range runs[MOST_LOCKS];
    size_t count = foreign_runs(scene, user, runs), lowest = 0;
    for (const struct range *run = runs; run < runs + count; run++) {
        /* An empty last row has no character to keep its id in front of the new rows. */
        bool appends = change->position == old.length && !model_starts_row(old, old.length);
        bool may_stay =
            appends || (untouched ? run->end <= change->position : run->end <= old.length);
        bool may_move = !untouched || run->start >= change->position + change->old_length;
        size_t moved = run->start + result.length - old.length;
        size_t start = SIZE_MAX;
        if (may_stay && run->start >= lowest && run_stands_at(old, *run, result, run->start))
            start = run->start;
        if (may_move && moved >= lowest && run_stands_at(old, *run, result, moved))
            start = MIN(start, moved);
        if (start == SIZE_MAX)
            return false;
        lowest = start + (run->end - run->start);
    }
    return true;
}

/* Among several changes, one that reaches into a run may be refused for lack of room to move it
 * out. So only a lone change is held to the whole rule. */
static void check_verdict(struct arena *arena, const struct scene *before, const char *user,
                          struct delta op, bool amended)
{
    size_t count = 0, allowed = 0, clear_of_runs = 0;
    for (struct change change = {0}; delta_next_change(op, true, &change); count++) {
        allowed += change_is_allowed(arena, before, user, &change, false);
        clear_of_runs += change_is_allowed(arena, before, user, &change, true);
    }
    if (allowed < count)
        CHECK(amended);
    else if (count == 1 || clear_of_runs == count)
        CHECK(!amended);
}

static void check_conflict(const struct scene *before, const char *user,
                           const struct lock_conflict *conflict)
{
    CHECK(conflict->row_count && !bytes_equal(conflict->holder, bytes_of(user)));
    for (size_t row = 0; row < conflict->row_count; row++) {
        bool is_locked = false;
        for (const struct held *lock = before->locks; lock < before->locks + before->lock_count;
             lock++)
            for (size_t i = lock->range.start; lock->user != user && i < lock->range.end; i++)
                is_locked |= before->row_ids[i] == conflict->row_ids[row] &&
                             (row || bytes_equal(conflict->holder, bytes_of(lock->user)));
        CHECK(is_locked);
    }
}

/* Returns whether part of the op was refused. */
static bool edit_and_check(struct arena *arena, struct bytes key, const char *user, struct delta op)
{
    struct scene before = observe(arena, key);
    size_t ended_before = machine.lock_events[LOCK_ROWS_DELETED];
    struct result result = machine_edit(arena, user, REQUEST_OP, key, op);
    CHECK(result.code == NO_ERROR);
    struct scene after = observe(arena, key);
    const struct edit *edit = machine_history(key, result.version);
    CHECK(models_equal(model_apply(arena, before.text, 0, edit->delta), after.text));

    struct model authors_view = model_apply(arena, before.text, 0, op);
    if (result.amended) {
        struct amendment amendment;
        amendment_unpack(arena, edit->amendment, &amendment);
        CHECK(models_equal(model_apply(arena, before.text, 0, amendment.attempted), authors_view));
        check_conflict(&before, user, &amendment.conflict);
        authors_view = model_apply(arena, authors_view, 0, amendment.fixup);
    }
    CHECK(models_equal(authors_view, after.text));

    const size_t *places = trace_positions(arena, before.text.length, edit->delta);
    check_locks_are_sound(&after);
    for (const struct held *lock = before.locks; lock < before.locks + before.lock_count; lock++) {
        if (lock->user == user) {
            check_own_lock(&after, lock, places, edit->delta);
        } else {
            check_foreign_lock(&before, &after, lock, places);
            check_formats_stay_outside(edit->delta, lock->range);
        }
    }
    CHECK(machine.lock_events[LOCK_ROWS_DELETED] - ended_before ==
          before.lock_count - after.lock_count);
    check_verdict(arena, &before, user, op, result.amended);
    return result.amended;
}

static void lock_and_check(struct test_case *test, struct bytes key)
{
    struct scene scene = observe(&test->arena, key);
    if (scene.lock_count == MOST_LOCKS)
        return;
    const char *user = users[below(test, COUNT_OF(users) - 1)];
    size_t start = below(test, scene.text.length + 1);
    struct range asked = {start, start + below(test, MIN(4, scene.text.length - start) + 1)};
    struct range rows = {start, MAX(asked.end, start + 1)};
    while (!model_starts_row(scene.text, rows.start))
        rows.start--;
    while (!model_starts_row(scene.text, rows.end))
        rows.end++;
    bool taken = false;
    for (const struct held *lock = scene.locks; lock < scene.locks + scene.lock_count; lock++)
        taken |= lock->user != user && lock->range.start < rows.end && rows.start < lock->range.end;

    struct result result = machine_lock(&test->arena, user, key, asked);
    CHECK(result.code == (taken ? ERR_ROW_LOCKED : NO_ERROR));
    CHECK(taken ||
          !memcmp(&lock_find(machine.state, result.fence)->extent.range, &rows, sizeof rows));
}

static void unlock_one(struct test_case *test, struct bytes key)
{
    struct scene scene = observe(&test->arena, key);
    if (!scene.lock_count)
        return;
    const struct held *lock = &scene.locks[below(test, scene.lock_count)];
    struct request request = request_from(lock->user, REQUEST_UNLOCK, key);
    request.fence = lock->fence;
    CHECK(!machine_submit(&test->arena, request).code);
}

static void restart_and_check(struct arena *arena, struct bytes key)
{
    struct scene before = observe(arena, key);
    machine_restart();
    struct scene after = observe(arena, key);
    CHECK(models_equal(before.text, after.text));
    CHECK(!memcmp(before.row_ids, after.row_ids, (after.text.length + 1) * sizeof(uint64_t)));
    CHECK(!memcmp(before.locks, after.locks, sizeof after.locks));
}

static void play(struct test_case *test, const struct op_shape *shape, unsigned restart_percent)
{
    struct arena *arena = &test->arena;
    struct bytes key = new_document_key(arena);
    machine_end_sessions(arena);
    machine_edit(arena, users[0], REQUEST_CREATE, key,
                 random_document(test, shape, below(test, 7)));
    for (int step = 0; step < 16; step++) {
        if (step < 2 || chance(test, 15))
            lock_and_check(test, key);
        if (chance(test, 5))
            unlock_one(test, key);
        const char *user = PICK(test, users);
        edit_and_check(arena, key, user, random_op(test, shape, rope_length(machine_text(key))));
        if (chance(test, restart_percent))
            restart_and_check(arena, key);
    }
}

PROPERTY(edits_near_locks_follow_the_rules, 5000)
{
    static const struct op_shape shapes[] = {
        {u"a\n", 2, 3, 4, 0, 0, 0},   {u"a\n\n", 5, 2, 3, 0, 0, 0}, {u"\n", 4, 3, 3, 20, 0, 0},
        {u"ab\n", 4, 3, 6, 30, 5, 2}, {u"a\n", 3, 8, 12, 10, 0, 0},
    };
    play(test, &PICK(test, shapes), 0);
}

PROPERTY(text_rows_and_locks_survive_restarts, 40)
{
    size_t longest = chance(test, 50) ? 4 : 600;
    play(test, &(struct op_shape){u"a한한\n", 4, longest, longest, 20, 10, 2000}, 25);
}

EXAMPLE(documented_edits_around_a_locked_row)
{
    static const struct {
        size_t locked, position, deleted;
        const char *inserted;
        bool refused;
    } edits[] = {
        {4, 5, 0, "x", true},
        {4, 4, 0, "x", true},
        {4, 3, 1, "", true},
        {4, 7, 1, "", true},
        {4, 7, 0, "x\n", true},
        {4, 4, 0, "x\n", false},
        {4, 7, 0, "\nx", false},
        {4, 8, 0, "x", false},
        {4, 0, 4, "", false},
        {4, 4, 3, "two", false},
        {4, 3, 6, "\n\ntwo\n\n\n", true},
        {8, 11, 0, "\nx", false},
        {8, 11, 0, "x", true},
    };
    struct arena *arena = &test->arena;
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        struct bytes key = new_document_key(arena);
        machine_edit(arena, users[0], REQUEST_CREATE, key,
                     splice(arena, 0, 0, BYTES("one\ntwo\nend")));
        machine_lock(arena, users[0], key, (struct range){edits[i].locked, edits[i].locked});
        struct delta op =
            splice(arena, edits[i].position, edits[i].deleted, bytes_of(edits[i].inserted));
        CHECK(edit_and_check(arena, key, users[1], op) == edits[i].refused);
    }
}

/* Ada holds the rows at `first` and Bob those at `second`. */
static struct bytes create_with_locks(struct arena *arena, struct bytes text, struct range first,
                                      struct range second)
{
    struct bytes key = new_document_key(arena);
    machine_edit(arena, users[0], REQUEST_CREATE, key, splice(arena, 0, 0, text));
    CHECK(machine_lock(arena, users[0], key, first).fence);
    CHECK(machine_lock(arena, users[1], key, second).fence);
    return key;
}

/* An editor that sends a diff reports the deletion of the first row as that of the third. */
EXAMPLE(a_deletion_in_repeated_text_may_move_an_earlier_run)
{
    struct arena *arena = &test->arena;
    struct bytes key =
        create_with_locks(arena, BYTES("a\na\na\nend"), (struct range){2, 2}, (struct range){4, 4});
    CHECK(!edit_and_check(arena, key, users[2], splice(arena, 4, 2, NO_BYTES)));
}

/* Bob's row could be the first or the third of the result, but Ada's can only be the second. */
EXAMPLE(a_run_leaves_the_next_one_its_only_place)
{
    struct arena *arena = &test->arena;
    struct bytes key =
        create_with_locks(arena, BYTES("a\nb\nend"), (struct range){2, 2}, (struct range){0, 0});
    CHECK(!edit_and_check(arena, key, users[2], splice(arena, 0, 4, BYTES("a\nb\na\nc\n"))));
}

/* Alone, the deletion reads as that of the first row. But then Bob's run would follow the "x". */
EXAMPLE(two_harmless_changes_do_not_join_text_to_a_run)
{
    struct arena *arena = &test->arena;
    struct bytes key =
        create_with_locks(arena, BYTES("a\na\na"), (struct range){0, 0}, (struct range){2, 5});
    struct delta_builder op = {.arena = arena};
    delta_push(&op, text_insert(BYTES("x")));
    delta_push_skip(&op, 3);
    delta_push_delete(&op, 2);
    CHECK(edit_and_check(arena, key, users[0], delta_finish(&op)));
}

static uint64_t wait_for_rows(struct arena *arena, const char *user, struct bytes key,
                              struct range range)
{
    struct request request = request_from(user, REQUEST_LOCK, key);
    request.range = range;
    request.lock.wait_ms = LOCK_MAX_WAIT_MS;
    return machine_submit(arena, request).number;
}

/* Ada holds "a" and "b", and Bob waits for "b" and "c". She deletes "b", and both runs get back the
 * length that they had. Returns whether Bob still waits. */
static bool waits_after_overlap_ends(struct arena *arena)
{
    struct bytes key = new_document_key(arena);
    machine_edit(arena, users[0], REQUEST_CREATE, key, splice(arena, 0, 0, BYTES("a\nb\nc\nend")));
    CHECK(machine_lock(arena, users[0], key, (struct range){0, 4}).fence);
    uint64_t ticket = wait_for_rows(arena, users[1], key, (struct range){2, 6});
    struct delta_builder op = {.arena = arena};
    delta_push(&op, text_insert(BYTES("xx")));
    delta_push_skip(&op, 2);
    delta_push_delete(&op, 2);
    delta_push_skip(&op, 1);
    delta_push(&op, text_insert(BYTES("yy")));
    CHECK(ticket && !machine_edit(arena, users[0], REQUEST_OP, key, delta_finish(&op)).code);
    return lock_find(machine.state, ticket);
}

EXAMPLE(an_edit_that_ends_an_overlap_grants_the_waiter)
{
    CHECK(!waits_after_overlap_ends(&test->arena));
}

/* A grant takes a fence, which the entries after it were decided without. */
EXAMPLE(a_log_of_cluster_version_1_replays_without_that_grant)
{
    machine.state->charter.cluster_version = 1;
    bool waits = waits_after_overlap_ends(&test->arena);
    machine.state->charter.cluster_version = CLUSTER_VERSION;
    CHECK(waits);
}

/* It deletes about as much as it inserts, so that runs often move and keep their length. */
static struct delta scattered_op(struct test_case *test, size_t length)
{
    struct delta_builder op = {.arena = &test->arena};
    for (size_t i = 0; i < length; i++) {
        if (chance(test, 30))
            delta_push(&op, text_insert(chance(test, 50) ? BYTES("a") : BYTES("\n")));
        (chance(test, 30) ? delta_push_delete : delta_push_skip)(&op, 1);
    }
    return delta_finish(&op);
}

PROPERTY(no_edit_leaves_a_waiter_without_a_reason, 1000)
{
    struct arena *arena = &test->arena;
    struct bytes key = new_document_key(arena);
    machine_end_sessions(arena);
    machine_edit(arena, users[0], REQUEST_CREATE, key, splice(arena, 0, 0, BYTES("\n\n\n\n\n\n")));
    for (size_t i = 0; i < 2; i++) {
        size_t start = below(test, 3);
        wait_for_rows(arena, users[i], key, (struct range){start, start + 2 + below(test, 2)});
    }
    for (int step = 0; step < 3; step++) {
        machine_edit(arena, users[0], REQUEST_OP, key,
                     scattered_op(test, rope_length(machine_text(key))));
        queue_rules_check(machine.state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(documented_edits_around_a_locked_row),
        cmocka_unit_test(a_deletion_in_repeated_text_may_move_an_earlier_run),
        cmocka_unit_test(a_run_leaves_the_next_one_its_only_place),
        cmocka_unit_test(two_harmless_changes_do_not_join_text_to_a_run),
        cmocka_unit_test(an_edit_that_ends_an_overlap_grants_the_waiter),
        cmocka_unit_test(a_log_of_cluster_version_1_replays_without_that_grant),
        cmocka_unit_test(no_edit_leaves_a_waiter_without_a_reason),
        cmocka_unit_test(text_rows_and_locks_survive_restarts),
        cmocka_unit_test(edits_near_locks_follow_the_rules),
    };
    return cmocka_run_group_tests(tests, machine_set_up, machine_tear_down);
}
