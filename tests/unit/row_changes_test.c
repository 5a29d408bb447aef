/* What row notices say against the rows before and after each op. */
#include "ot/delta_codec.h"
#include "state/row_changes.h"
#include "unit/random_op.h"

struct row {
    uint64_t id;
    struct bytes contents;
};

struct rows {
    struct row *items;
    size_t count;
};

static struct rows rows_of(struct arena *arena, const struct rope *rope)
{
    size_t count = rope_measure(rope).newlines + 1;
    struct rows rows = {arena_allocate(arena, count * sizeof(struct row)), count};
    struct rope_cursor cursor = rope_seek(rope, 0);
    for (size_t row = 0; row < count; row++) {
        struct buffer contents = {0};
        struct component unit;
        for (size_t left = rope_row_start(rope, row + 1) - rope_row_start(rope, row);
             left && rope_take(&cursor, 1, &unit); left--)
            delta_pack(&contents, (struct delta){&unit, 1});
        rows.items[row] = (struct row){rope_row_id(rope, row), buffer_move(&contents, arena)};
    }
    return rows;
}

static const struct row *find(struct rows rows, uint64_t id)
{
    VECTOR_EACH (row, rows)
        if (row->id == id)
            return row;
    return NULL;
}

static void check_row(const struct row_changes *changes, const struct row *old,
                      const struct row *new)
{
    size_t times = 0;
    VECTOR_EACH (change, changes->list) {
        if (change->id != (old ? old : new)->id)
            continue;
        CHECK(change->kind == (!old ? ROW_INSERTED : new ? ROW_CHANGED : ROW_DELETED));
        times++;
    }
    CHECK(times == 1 || (!times && old && new &&bytes_equal(old->contents, new->contents)));
}

PROPERTY(each_row_that_differs_is_told_once, 1500)
{
    const struct op_shape shape = {u"ab\n", 6, 3, 4, 15, 5, 3};
    struct arena *arena = &test->arena;
    struct rope rope = {.last_row_id = 1};
    uint64_t next_id = 2;
    for (int step = 0; step < 10; step++) {
        struct delta op = random_op(test, &shape, rope_length(&rope));
        struct row_changes changes = {0};
        struct rows before = rows_of(arena, &rope);
        row_changes_begin(&changes, &rope, op);
        rope_apply(&rope, op, &next_id, arena);
        row_changes_finish(&changes, &rope, op);
        struct rows after = rows_of(arena, &rope);
        VECTOR_EACH (old, before)
            check_row(&changes, old, find(after, old->id));
        VECTOR_EACH (new, after)
            check_row(&changes, find(before, new->id), new);
        row_changes_free(&changes);
    }
    chunk_tree_free(&rope.tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_row_that_differs_is_told_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
