/* Strict mode and locks on whole documents, where an author may add no rows at either end. */
#include "unit/machine.h"
#include "unit/random_op.h"

static const char *const users[] = {"ada", "bob", "holds nothing"};

/* By position, with one more for the end. */
static bool *find_editable(struct arena *arena, const struct document *document, const char *user)
{
    size_t length = rope_length(&document->rope);
    bool *editable = memset(arena_allocate(arena, length + 1), !document->is_strict, length + 1);
    VECTOR_EACH (lock, document->locks)
        for (size_t i = (*lock)->extent.range.start; i < (*lock)->extent.range.end; i++)
            editable[i] = bytes_equal((*lock)->session->user, bytes_of(user));
    return editable;
}

/* Whether every change lies in editable rows, and stops short of their last newline. */
static bool keeps_clear(struct delta op, const bool *editable)
{
    for (struct change change = {0}; delta_next_change(op, true, &change);)
        if (memchr(editable + change.position, false, change.old_length + 1))
            return false;
    return true;
}

static void edit_and_check(struct test_case *test, struct bytes key, const struct op_shape *shape)
{
    struct arena *arena = &test->arena;
    const char *user = PICK(test, users);
    struct model before = model_of_rope(arena, machine_text(key));
    const bool *editable = find_editable(arena, document_find(machine.state, key), user);
    struct delta op = random_op(test, shape, before.length);
    struct result result = machine_edit(arena, user, REQUEST_OP, key, op);
    CHECK(!result.code && !(result.amended && keeps_clear(op, editable)));

    struct model after = model_of_rope(arena, machine_text(key));
    struct model authors_view = model_apply(arena, before, 0, op);
    const struct edit *edit = machine_history(key, result.version);
    if (result.amended) {
        struct amendment amendment;
        amendment_unpack(arena, edit->amendment, &amendment);
        authors_view = model_apply(arena, authors_view, 0, amendment.fixup);
    }
    CHECK(models_equal(authors_view, after));

    const size_t *places = trace_positions(arena, before.length, edit->delta);
    CHECK(editable[0] || places[0] == 0);
    for (size_t i = 0; i <= before.length; i++) {
        if (editable[i])
            continue;
        CHECK(places[i] != DELETED &&
              (i == before.length || cells_equal(&before.cells[i], &after.cells[places[i]], 1)));
        CHECK(i && !editable[i - 1] ? places[i] == places[i - 1] + 1
                                    : model_starts_row(after, places[i]));
    }
}

static const struct op_shape shapes[] = {
    {u"a\n", 2, 3, 4, 0, 0, 0}, {u"a\n\n", 5, 2, 3, 0, 0, 0}, {u"ab\n", 4, 3, 6, 30, 5, 2}};

static struct bytes create(struct test_case *test, const struct op_shape *shape)
{
    struct bytes key = new_document_key(&test->arena);
    machine_end_sessions(&test->arena);
    machine_edit(&test->arena, users[0], REQUEST_CREATE, key,
                 random_document(test, shape, below(test, 7)));
    return key;
}

PROPERTY(in_strict_mode_only_held_rows_and_their_neighbourhood_change, 2500)
{
    const struct op_shape *shape = &PICK(test, shapes);
    struct bytes key = create(test, shape);
    struct request strict = request_from(users[0], REQUEST_SET_MODE, key);
    strict.is_strict = true;
    CHECK(!machine_submit(&test->arena, strict).code);
    for (int step = 0; step < 12; step++) {
        size_t position = below(test, rope_length(machine_text(key)) + 1);
        if (chance(test, 30))
            machine_lock(&test->arena, users[below(test, 2)], key,
                         (struct range){position, position});
        edit_and_check(test, key, shape);
    }
}

PROPERTY(a_whole_lock_keeps_others_out_and_outlasts_its_rows, 1000)
{
    const struct op_shape *shape = &PICK(test, shapes);
    struct bytes key = create(test, shape);
    struct request whole = request_from(users[0], REQUEST_LOCK, key);
    whole.lock.target = LOCK_WHOLE;
    uint64_t fence = machine_submit(&test->arena, whole).fence;
    for (int step = 0; step < 12; step++) {
        edit_and_check(test, key, shape);
        const struct lock *lock = lock_find(machine.state, fence);
        CHECK(lock && !lock->extent.range.start &&
              lock->extent.range.end == rope_length(machine_text(key)) + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_strict_mode_only_held_rows_and_their_neighbourhood_change),
        cmocka_unit_test(a_whole_lock_keeps_others_out_and_outlasts_its_rows),
    };
    return cmocka_run_group_tests(tests, machine_set_up, machine_tear_down);
}
