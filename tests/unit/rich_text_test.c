/* The parts of rich_text that npm's package has no equal of. tests/differential has the rest,
 * and replace_test.c the diff. */
#include "ot/rich_text.h"
#include "unit/random_op.h"

PROPERTY(a_followed_range_holds_its_survivors_and_no_other_old_text, 30000)
{
    size_t length = below(test, 12), start = below(test, length + 1);
    struct range range = {start, start + below(test, length - start + 1)};
    struct delta op = random_op(test, &(struct op_shape){u"a", 5, 3, 4, 20, 0, 0}, length);
    const size_t *places = trace_positions(&test->arena, length, op);

    struct range moved = rich_text_follow(op, range);
    CHECK(moved.start <= moved.end && moved.end <= places[length]);
    for (size_t i = 0; i < length; i++) {
        if (places[i] == DELETED)
            continue;
        CHECK((places[i] < moved.start) == (i < range.start));
        CHECK((places[i] < moved.end) == (i < range.end));
    }
    /* What is typed at either edge stays outside. */
    CHECK(places[start] == DELETED || moved.start == places[start]);
    if (range.start == range.end)
        CHECK(moved.start == moved.end);
    else if (places[range.end - 1] != DELETED)
        CHECK(moved.end == places[range.end - 1] + 1);
}

EXAMPLE(transform_gives_up_when_its_work_runs_out)
{
    struct delta op = splice(&test->arena, 5, 0, BYTES("a"));
    struct delta other = splice(&test->arena, 0, 2, BYTES("b"));
    CHECK(!rich_text_transform(&test->arena, &op, other, OTHER_WINS, &(size_t){1}));
    CHECK(op.items[0].length == 5);
    CHECK(rich_text_transform(&test->arena, &op, other, OTHER_WINS, &(size_t){KIB}));
    CHECK(op.items[0].length == 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_followed_range_holds_its_survivors_and_no_other_old_text),
        cmocka_unit_test(transform_gives_up_when_its_work_runs_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
