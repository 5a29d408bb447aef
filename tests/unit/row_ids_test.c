/* Row ids against their rule: an id follows its row's first surviving character, the earlier id
 * stays where rows merge, and no id is given out twice. */
#include "unit/random_op.h"

/* For a row that no id has followed into. */
#define NEW_ROW 0

struct rows {
    struct model text;
    uint64_t *ids; /* of each cell's row, and one more for the end of the text */
};

static struct rows rows_of_rope(struct arena *arena, const struct rope *rope)
{
    struct model text = model_of_rope(arena, rope);
    uint64_t *ids = arena_allocate(arena, (text.length + 1) * sizeof *ids);
    for (size_t i = 0, row = 0; i <= text.length; i++)
        ids[i] = model_starts_row(text, i) ? rope_row_id(rope, row++) : ids[i - 1];
    return (struct rows){text, ids};
}

static struct rows after_one_change(struct arena *arena, struct rows old,
                                    const struct change *change)
{
    size_t start = change->new_position, end = start + change->old_length;
    struct model text = model_apply(arena, old.text, start, change->components);
    uint64_t *ids = arena_allocate(arena, (text.length + 1) * sizeof *ids);

    /* First only each row's first survivor bears its id, and a mark if the row is new. */
    const uint64_t no_claim = UINT64_MAX;
    memset(ids, 0xff, (text.length + 1) * sizeof *ids);
    bool has_survivor = false;
    for (size_t i = 0; i <= old.text.length; i++) {
        has_survivor &= !model_starts_row(old.text, i);
        if (has_survivor || (i >= start && i < end))
            continue;
        has_survivor = true;
        ids[i < start ? i : i - end + start + change->new_length] = old.ids[i];
    }
    for (size_t row_start = 0, row_end; row_start <= text.length; row_start = row_end) {
        uint64_t id = no_claim;
        row_end = row_start;
        do
            id = id == no_claim ? ids[row_end] : id;
        while (!model_starts_row(text, ++row_end));
        for (size_t i = row_start; i < row_end; i++)
            ids[i] = id == no_claim ? NEW_ROW : id;
    }
    return (struct rows){text, ids};
}

static void check_edits(struct test_case *test, const struct op_shape *shape)
{
    struct arena *arena = &test->arena;
    struct rope rope = {.last_row_id = 1};
    uint64_t next_id = 2;
    for (int step = 0; step < 15; step++) {
        struct delta op =
            step ? random_op(test, shape, rope_length(&rope)) : random_document(test, shape, 6);
        struct rows expected = rows_of_rope(arena, &rope);
        for (struct change change = {0}; delta_next_change(op, false, &change);)
            expected = after_one_change(arena, expected, &change);

        uint64_t first_new_id = next_id;
        rope_apply(&rope, op, &next_id, arena);
        struct rows actual = rows_of_rope(arena, &rope);
        bool *taken = memset(arena_allocate(arena, next_id), false, next_id);
        CHECK(actual.text.length == expected.text.length);
        for (size_t i = 0; i <= actual.text.length; i++) {
            uint64_t id = actual.ids[i];
            if (!model_starts_row(actual.text, i))
                continue;
            CHECK(expected.ids[i] == NEW_ROW ? id >= first_new_id : id == expected.ids[i]);
            CHECK(id < next_id && !taken[id]);
            taken[id] = true;
        }
    }
    chunk_tree_free(&rope.tree);
}

PROPERTY(ids_follow_the_rule_in_short_rows, 3000)
{
    check_edits(test, &(struct op_shape){u"ab\n", 6, 3, 4, 15, 5, 3});
}

PROPERTY(ids_follow_the_rule_across_chunks, 60)
{
    const char16_t *alphabet =
        chance(test, 50) ? u"한\n" : u"한한한한한한한한한한한한한한한한한한한\n";
    check_edits(test, &(struct op_shape){alphabet, 6, 700, 900, 15, 25, 3000});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_follow_the_rule_in_short_rows),
        cmocka_unit_test(ids_follow_the_rule_across_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
