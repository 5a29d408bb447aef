/* A sketch may fail to tell two paths apart, but must never part those that meet. */
#include "state/path_sketch.h"

#include "ot/json0/path.h"
#include "ot/json0/step.h"
#include "unit/property.h"

#define DEEPEST 11

/* Each row is one step in its two spellings. */
static const struct {
    double number;
    const char *key;
} steps[] = {{0, "0"},
             {1, "1"},
             {257, "257"},
             {-1, "-1"},
             {9007199254740991, "9007199254740991"},
             {9007199254740992, "9007199254740992"}};

static struct bytes spell(struct test_case *test, const size_t *choices, size_t depth)
{
    struct buffer packed = {0};
    for (size_t i = 0; i < depth; i++)
        step_pack(&packed, chance(test, 50) ? step_of_number(steps[choices[i]].number)
                                            : step_of_key(bytes_of(steps[choices[i]].key)));
    return buffer_move(&packed, &test->arena);
}

PROPERTY(paths_that_meet_are_never_parted, 2000)
{
    size_t choices[DEEPEST];
    for (size_t i = 0; i < DEEPEST; i++)
        choices[i] = below(test, COUNT_OF(steps));
    struct bytes inner = spell(test, choices, DEEPEST);
    struct bytes outer = spell(test, choices, below(test, DEEPEST + 1));
    CHECK(json0_path_contains(outer, inner));
    CHECK(!path_sketches_part(path_sketch_make(outer), path_sketch_make(inner)));
}

PROPERTY(neighbours_in_a_list_are_parted, 100)
{
    size_t first[DEEPEST] = {0}, second[DEEPEST] = {0};
    second[below(test, 8)] = 1;
    CHECK(path_sketches_part(path_sketch_make(spell(test, first, DEEPEST)),
                             path_sketch_make(spell(test, second, DEEPEST))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_that_meet_are_never_parted),
        cmocka_unit_test(neighbours_in_a_list_are_parted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
