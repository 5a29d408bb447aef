/* The parts of rich_text that npm's package has no equal of. tests/differential has the rest. */
#include "ot/rich_text.h"
#include "unit/random_op.h"

/* Neighbours share their first or last bytes, which tempts a cut inside a character. */
static const uint32_t points[] = {'a',    '\n',   0xe8,    0xe9,    0x129,
                                  0xfffc, 0xd55c, 0x1f600, 0x1f601, 0x1f200};

static struct bytes random_points(struct test_case *test, size_t most)
{
    struct buffer text = {0};
    for (size_t count = below(test, most + 1); count; count--)
        text_add_point(&text, PICK(test, points));
    return buffer_move(&text, &test->arena);
}

static struct model model_of_text(struct arena *arena, struct bytes text)
{
    return model_apply(arena, (struct model){0}, 0, splice(arena, 0, 0, text));
}

static uint32_t plain_unit(struct model model, size_t position)
{
    return model.cells[position].is_embed ? 0xfffc : model.cells[position].content;
}

static bool splits_pair(struct model model, size_t position)
{
    return position < model.length && unit_is_low_surrogate(plain_unit(model, position));
}

/* Keeps each run of `content` or swaps it for other text, so that the two have much in common. */
static struct bytes reworded(struct test_case *test, struct delta content)
{
    struct buffer text = {0};
    for (size_t i = 0; i < content.count; i++)
        buffer_add(&text,
                   chance(test, 75) ? component_text(&content.items[i]) : random_points(test, 2));
    buffer_add(&text, random_points(test, chance(test, 25)));
    return buffer_move(&text, &test->arena);
}

PROPERTY(replace_changes_only_what_differs, 6000)
{
    struct arena *arena = &test->arena;
    struct delta_builder builder = {.arena = arena};
    for (size_t runs = below(test, 6), longest = chance(test, 3) ? 1500 : 2; runs; runs--) {
        struct component run = text_insert(random_points(test, longest));
        if (chance(test, 10))
            run = (struct component){INSERT_EMBED, 1, BYTES("embed"), NO_BYTES};
        run.attributes = pack_restyle((struct restyle){below(test, BOLD + 1), 0});
        if (run.length)
            delta_append(&builder, run);
    }
    struct delta content = delta_finish(&builder);
    struct rope rope = {0};
    rope_apply(&rope, content, &(uint64_t){1}, arena);
    struct bytes text = reworded(test, content);
    struct model old = model_of_rope(arena, &rope), wanted = model_of_text(arena, text);

    size_t shorter = MIN(old.length, wanted.length), prefix = 0, suffix = 0;
    while (prefix < shorter && plain_unit(old, prefix) == plain_unit(wanted, prefix))
        prefix++;
    prefix -= splits_pair(wanted, prefix);
    while (prefix + suffix < shorter && plain_unit(old, old.length - 1 - suffix) ==
                                            plain_unit(wanted, wanted.length - 1 - suffix))
        suffix++;
    suffix -= splits_pair(wanted, wanted.length - suffix);
    memcpy(wanted.cells, old.cells, prefix * sizeof(struct cell));
    memcpy(wanted.cells + wanted.length - suffix, old.cells + old.length - suffix,
           suffix * sizeof(struct cell));

    struct component insert = {INSERT_TEXT, (uint32_t)text_count(text).units, text, NO_BYTES};
    struct delta op =
        rich_text_replace(arena, &rope, (struct delta){&insert, text.size > 0}, false);
    CHECK(models_equal(model_apply(arena, old, 0, op), wanted));
    struct change change = {0};
    if (delta_next_change(op, true, &change))
        CHECK(change.position == prefix && change.old_length == old.length - prefix - suffix);
    CHECK(!delta_next_change(op, true, &change));
    chunk_tree_free(&rope.tree);
}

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
        cmocka_unit_test(replace_changes_only_what_differs),
        cmocka_unit_test(a_followed_range_holds_its_survivors_and_no_other_old_text),
        cmocka_unit_test(transform_gives_up_when_its_work_runs_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
