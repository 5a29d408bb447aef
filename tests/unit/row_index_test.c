/* Finding rows by id, against a scan of the rope. */
#include "unit/random_op.h"

#define ROWS_OF_20 u"한한한한한한한한한한한한한한한한한한한\n"

static const struct op_shape shapes[] = {
    {ROWS_OF_20, 8, 3, 4, 10, 5, 40},
    {ROWS_OF_20, 4, 9000, 14000, 10, 10, 3000},
    {u"한한\n", 30, 5, 600, 10, 0, 0},
};

static struct rope large_rope(struct test_case *test, const char16_t *alphabet, uint64_t *next_id)
{
    struct rope rope = {.last_row_id = (*next_id)++};
    struct bytes text = random_text(test, alphabet, 70000);
    rope_apply(&rope, splice(&test->arena, 0, 0, text), next_id, &test->arena);
    return rope;
}

/* Looks for all ids from `first_new_id` on, and for a sample of the older ones. */
static void check_ids(struct test_case *test, struct rope *rope, uint64_t first_new_id,
                      uint64_t next_id)
{
    size_t *rows =
        memset(allocate((next_id + 1) * sizeof *rows), 0xff, (next_id + 1) * sizeof *rows);
    size_t count = 0;
    for (struct chunk_node *node = chunk_tree_first(&rope->tree); node;
         node = chunk_tree_next(node))
        for (size_t i = 0; i < node->chunk->measure.newlines; i++)
            rows[node->chunk->row_ids[i]] = count++;
    rows[rope->last_row_id] = count;

    for (uint64_t id = 0; id <= next_id; id += id < first_new_id ? 1 + below(test, 20) : 1) {
        size_t row;
        CHECK((rope_find_row(rope, id, &row) ? row : SIZE_MAX) == rows[id]);
    }
    free(rows);
}

PROPERTY(rows_are_found_where_a_scan_finds_them, 12)
{
    const struct op_shape *shape = &PICK(test, shapes);
    uint64_t next_id = 1;
    struct rope rope = large_rope(test, shape->alphabet, &next_id);
    check_ids(test, &rope, 0, next_id);
    CHECK(rope_index_size_bytes(&rope));
    for (int step = 0; step < 40; step++) {
        /* Other documents take ids too. */
        uint64_t first_new_id = next_id += below(test, 200);
        struct delta op = random_op(test, shape, rope_length(&rope));
        struct chunk_trial trial;
        bool is_trial = chance(test, 15);
        if (is_trial)
            chunk_tree_begin_trial(&rope.tree, &trial);
        rope_apply(&rope, op, is_trial ? NULL : &next_id, &test->arena);
        if (is_trial)
            chunk_tree_roll_back(&rope.tree);
        if (chance(test, 30))
            rope_set_row_id(&rope, below(test, rope_measure(&rope).newlines + 1), next_id++);
        check_ids(test, &rope, first_new_id, next_id);
    }
    check_ids(test, &rope, 0, next_id);
    chunk_tree_free(&rope.tree);
}

EXAMPLE(the_index_grows_and_shrinks_with_the_text_however_ids_are_scattered)
{
    uint64_t next_id = 1;
    struct rope rope = large_rope(test, ROWS_OF_20, &next_id);
    CHECK(!rope_index_size_bytes(&rope));
    check_ids(test, &rope, 0, next_id);
    size_t size_bytes = rope_index_size_bytes(&rope);
    CHECK(size_bytes < rope_measure(&rope).size_bytes / 10);

    for (size_t row = 0; row < rope_measure(&rope).newlines; row++)
        rope_set_row_id(&rope, row, next_id += 64);
    check_ids(test, &rope, next_id - 5000, next_id + 1);
    CHECK(rope_index_size_bytes(&rope) == size_bytes);

    next_id++;
    rope_apply(&rope, splice(&test->arena, 0, rope_length(&rope), NO_BYTES), &next_id,
               &test->arena);
    CHECK(rope_index_size_bytes(&rope) < 200);
    check_ids(test, &rope, next_id, next_id);
    chunk_tree_free(&rope.tree);
}

EXAMPLE(a_small_rope_gets_no_index)
{
    uint64_t next_id = 2;
    struct rope rope = {.last_row_id = 1};
    rope_apply(&rope, splice(&test->arena, 0, 0, random_text(test, ROWS_OF_20, 5000)), &next_id,
               &test->arena);
    check_ids(test, &rope, 0, next_id);
    CHECK(!rope_index_size_bytes(&rope));
    chunk_tree_free(&rope.tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_are_found_where_a_scan_finds_them),
        cmocka_unit_test(the_index_grows_and_shrinks_with_the_text_however_ids_are_scattered),
        cmocka_unit_test(a_small_rope_gets_no_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
