/* The diff behind rich_text_replace: that it is right, what it leaves alone, and its bounds. */
#include "ot/rich_text.h"
#include "unit/random_op.h"

/* Neighbours share their first or last bytes, which tempts a cut inside a character. */
static const uint32_t points[] = {'a',   'b',    ' ',    '\n',    '\n',    0xe8,   0xe9,
                                  0x129, 0xfffc, 0xd55c, 0x1f600, 0x1f601, 0x1f200};

static struct delta plain(struct arena *arena, struct bytes text)
{
    return splice(arena, 0, 0, text);
}

static struct rope rope_of(struct arena *arena, struct delta content)
{
    struct rope rope = {.last_row_id = 1};
    rope_apply(&rope, content, &(uint64_t){2}, arena);
    return rope;
}

static struct bytes text_of(struct arena *arena, struct delta content)
{
    struct buffer text = {0};
    for (size_t i = 0; i < content.count; i++)
        buffer_add(&text, component_text(&content.items[i]));
    return buffer_move(&text, arena);
}

#define FIRST_NEW_ID (1ULL << 40)

/* Replaces the rope's text, and checks the result. */
static struct delta put(struct arena *arena, struct rope *rope, struct bytes text)
{
    struct delta op = rich_text_replace(arena, rope, plain(arena, text), false);
    CHECK(rope_fits(rope, op));
    rope_apply(rope, op, &(uint64_t){FIRST_NEW_ID}, arena);
    struct rope_cursor cursor = rope_seek(rope, 0);
    for (struct component piece; rope_take(&cursor, SIZE_MAX, &piece);) {
        CHECK(bytes_start_with(text, component_text(&piece)));
        text = bytes_from(text, component_text(&piece).size);
    }
    CHECK(!text.size);
    return op;
}

static size_t changed_units(struct delta op)
{
    size_t units = 0;
    for (size_t i = 0; i < op.count; i++)
        units += op.items[i].kind == RETAIN ? 0 : op.items[i].length;
    return units;
}

static struct component random_run(struct test_case *test, size_t longest, bool in_points)
{
    struct buffer text = {0};
    for (size_t count = 1 + below(test, longest); count; count--)
        (in_points ? utf8_add_point : text_add_point)(&text, PICK(test, points));
    struct component run = text_insert(buffer_move(&text, &test->arena));
    if (chance(test, 10))
        run = (struct component){INSERT_EMBED, 1, repeated(&test->arena, 'e', 1 + below(test, 3)),
                                 NO_BYTES};
    run.attributes = pack_restyle((struct restyle){below(test, ALL_FORMATS + 1), 0});
    return run;
}

struct versions {
    struct delta old, new;
};

static struct versions random_versions(struct test_case *test, bool in_points)
{
    struct delta_builder old = {.arena = &test->arena}, new = {.arena = &test->arena};
    size_t longest = chance(test, 3) ? 700 : 4;
    for (size_t runs = below(test, chance(test, 10) ? 60 : 8); runs; runs--) {
        struct component run = random_run(test, longest, in_points);
        if (chance(test, 90))
            delta_append(&old, run);
        if (chance(test, 15))
            run.attributes = pack_restyle((struct restyle){below(test, ALL_FORMATS + 1), 0});
        if (chance(test, 90))
            delta_append(&new, chance(test, 80) ? run : random_run(test, longest, in_points));
    }
    return (struct versions){delta_finish(&old), delta_finish(&new)};
}

static bool splits_pair(struct model model, size_t position)
{
    return position < model.length && !model.cells[position].is_embed &&
           unit_is_low_surrogate(model.cells[position].content);
}

static void check_cuts(struct model old, struct model new, struct delta op)
{
    for (struct change change = {0}; delta_next_change(op, true, &change);) {
        CHECK(!splits_pair(old, change.position));
        CHECK(!splits_pair(old, change.position + change.old_length));
        CHECK(!splits_pair(new, change.new_position));
        CHECK(!splits_pair(new, change.new_position + change.new_length));
    }
}

PROPERTY(new_text_is_reached_with_whole_characters_and_no_change_of_formats, 4000)
{
    struct arena *arena = &test->arena;
    struct versions versions = random_versions(test, chance(test, 30));
    struct rope rope = rope_of(arena, versions.old);
    struct model old = model_of_rope(arena, &rope);
    CHECK(!put(arena, &rope, text_of(arena, versions.old)).count);
    struct delta op = put(arena, &rope, text_of(arena, versions.new));
    check_cuts(old, model_of_rope(arena, &rope), op);
    for (size_t i = 0; i < op.count; i++)
        CHECK(!op.items[i].attributes.size);
    chunk_tree_free(&rope.tree);
}

PROPERTY(new_content_is_reached_with_its_formats_and_embeds, 4000)
{
    struct arena *arena = &test->arena;
    struct versions versions = random_versions(test, chance(test, 30));
    struct rope rope = rope_of(arena, versions.old);
    struct model old = model_of_rope(arena, &rope);
    struct model new = model_apply(arena, (struct model){0}, 0, versions.new);
    struct delta op = rich_text_replace(arena, &rope, versions.new, true);
    CHECK(models_equal(model_apply(arena, old, 0, op), new));
    check_cuts(old, new, op);
    CHECK(!rich_text_replace(arena, &rope, versions.old, true).count);
    chunk_tree_free(&rope.tree);
}

PROPERTY(a_change_of_formats_alone_is_retained, 1000)
{
    struct arena *arena = &test->arena;
    struct delta old = random_versions(test, false).old;
    struct delta_builder new = {.arena = arena};
    for (size_t i = 0; i < old.count; i++) {
        struct component run = old.items[i];
        run.attributes = pack_restyle((struct restyle){below(test, ALL_FORMATS + 1), 0});
        delta_append(&new, run);
    }
    struct rope rope = rope_of(arena, old);
    struct delta op = rich_text_replace(arena, &rope, delta_finish(&new), true);
    CHECK(!changed_units(op));
    CHECK(models_equal(model_apply(arena, model_of_rope(arena, &rope), 0, op),
                       model_apply(arena, (struct model){0}, 0, delta_finish(&new))));
    chunk_tree_free(&rope.tree);
}

EXAMPLE(a_null_format_is_inserted_since_no_retain_gives_one)
{
    struct rope rope = rope_of(&test->arena, plain(&test->arena, BYTES("ab")));
    struct component new[] = {text_insert(BYTES("a")), text_insert(BYTES("b"))};
    new[1].attributes = pack_restyle((struct restyle){0, BOLD});
    struct delta op = rich_text_replace(&test->arena, &rope, (struct delta){new, 2}, true);
    CHECK(op.count == 3 && components_equal(&op.items[1], &new[1]) && changed_units(op) == 2);
    chunk_tree_free(&rope.tree);
}

static void add_words(struct test_case *test, struct buffer *text, size_t count)
{
    while (count--) {
        buffer_add(text, random_text(test, u"abcdefghijklmnopqrstuvwxyz", 5 + below(test, 4)));
        buffer_add_char(text, ' ');
    }
}

PROPERTY(rows_that_stay_are_untouched_and_edited_ones_keep_their_ids, 1500)
{
    struct buffer old = {0}, new = {0};
    struct {
        struct range old;
        size_t new_row;
        enum {
            DELETED_ROW,
            KEPT_ROW,
            EDITED_ROW
        } fate;
    } rows[40];
    size_t count = 1 + below(test, COUNT_OF(rows)), new_count = 0;
    bool deletes = chance(test, 50);
    for (size_t i = 0; i < count; i++) {
        for (; !deletes && chance(test, 20); new_count++) {
            add_words(test, &new, below(test, 2) * 8);
            buffer_add_char(&new, '\n');
        }
        size_t start = old.size;
        add_words(test, &old, 8);
        struct bytes row = bytes_from(buffer_bytes(&old), start);
        rows[i].fate = deletes && chance(test, 20) ? DELETED_ROW
                       : chance(test, 50)          ? KEPT_ROW
                                                   : EDITED_ROW;
        rows[i].new_row = new_count;
        if (rows[i].fate != DELETED_ROW) {
            size_t at = rows[i].fate == EDITED_ROW ? below(test, row.size) : row.size;
            buffer_add(&new, (struct bytes){row.data, at});
            if (at < row.size)
                buffer_printf(&new, "X%.*s", BYTES_ARGS(bytes_from(row, at + 1)));
            buffer_add_char(&new, '\n');
            new_count++;
        }
        buffer_add_char(&old, '\n');
        rows[i].old = (struct range){start, old.size};
    }

    struct rope rope = rope_of(&test->arena, plain(&test->arena, buffer_bytes(&old)));
    struct delta op = put(&test->arena, &rope, buffer_move(&new, &test->arena));
    const size_t *places = trace_positions(&test->arena, old.size, op);
    for (size_t i = 0; i < count; i++) {
        size_t lost = 0, row;
        for (size_t at = rows[i].old.start; at < rows[i].old.end; at++)
            lost += places[at] == DELETED;
        CHECK(rope_find_row(&rope, 2 + i, &row) == (rows[i].fate != DELETED_ROW));
        if (rows[i].fate == DELETED_ROW)
            continue;
        CHECK(row == rows[i].new_row);
        CHECK(lost == (rows[i].fate == EDITED_ROW));
    }
    buffer_free(&old);
    chunk_tree_free(&rope.tree);
}

static void add_filler(struct test_case *test, struct buffer *text)
{
    static const char *const rows[] = {"\n", "\n", "x\n", "é a\n", "é b\n", "lock\n", "a lock 1\n"};
    for (size_t count = below(test, 5); count; count--)
        buffer_add(text, bytes_of(PICK(test, rows)));
}

PROPERTY(locked_rows_stay_whatever_moves_past_them, 3000)
{
    struct arena *arena = &test->arena;
    struct buffer old = {0}, new = {0};
    struct range locked[6];
    size_t count = 0;
    for (int lock = 0; lock < 3; lock++) {
        add_filler(test, &old);
        add_filler(test, &new);
        size_t start = old.size, start_units = text_count(buffer_bytes(&old)).units;
        buffer_printf(&old, "lock %d\n", lock);
        if (chance(test, 30)) {
            locked[count++] = (struct range){start_units, text_count(buffer_bytes(&old)).units};
            add_filler(test, &old);
        }
        locked[count++] = (struct range){start_units, text_count(buffer_bytes(&old)).units};
        buffer_add(&new, bytes_from(buffer_bytes(&old), start));
    }
    add_filler(test, &old);
    add_filler(test, &new);
    struct rope rope = rope_of(arena, plain(arena, buffer_move(&old, arena)));
    struct delta content = plain(arena, buffer_move(&new, arena));
    struct delta op = rich_text_replace_around(arena, &rope, content, false, locked, count);
    CHECK(models_equal(model_apply(arena, model_of_rope(arena, &rope), 0, op),
                       model_apply(arena, (struct model){0}, 0, content)));
    for (struct change change = {0}; delta_next_change(op, true, &change);)
        for (size_t i = 0; i < count; i++)
            CHECK(change.position >= locked[i].end ||
                  change.position + change.old_length <= locked[i].start);
    chunk_tree_free(&rope.tree);
}

EXAMPLE(an_edited_lock_does_not_jump_to_an_equal_row_but_a_deleted_one_slides)
{
    struct arena *arena = &test->arena;
    struct rope rope = rope_of(arena, plain(arena, BYTES("a\n}\n}\nb\n}\n")));
    struct range locked = {4, 6};
    struct delta edit = rich_text_replace_around(
        arena, &rope, plain(arena, BYTES("a\n}\n};\nb\n}\n")), false, &locked, 1);
    CHECK(edit.count == 2 && edit.items[0].length == 5 && changed_units(edit) == 1);
    struct delta deletion = rich_text_replace_around(
        arena, &rope, plain(arena, BYTES("a\n}\nc\n}\n")), false, &locked, 1);
    const size_t *places = trace_positions(arena, rope_length(&rope), deletion);
    CHECK(places[4] == 2 && places[5] == 3);
    chunk_tree_free(&rope.tree);
}

/* `rows` says which old row each new one is, as a digit, or + for one that is new. */
static const struct {
    const char *old, *new, *rows;
    size_t changed_units;
} examples[] = {
    {"one\ntwo\nthree", "ONE\ntwo\nTHREE", "012", 16},
    {"a\nb", "a\nb\nc", "01+", 2},
    {"a\nb", "a\nb\n", "01+", 1},
    {"a\nb\nc", "a\nb", "01", 2},
    {"a\n", "a\nb\n", "0+1", 2},
    {"x\nx\nx\nx\nx", "y\nx\nz\nx\ny", "01234", 6},
    {"\n\n\n\n", "a\n\nb\n\n", "01234", 2},
    {"moved\nsame\nsame\nsame\nend", "same\nsame\nsame\nmoved\nend", "123+4", 12},
    {"a\n\nb\n\nthe row\n", "the row\n\nc\n\nd\n", "4++++5", 12},
    {"- [ ] wash up\n", "- [ ] buy milk\n- [x] wash up\n", "+01", 17},
    {"first half and second half\nend", "first half\nand second half\nend", "0+1", 2},
    {"first half\nand second half\nend", "first half and second half\nend", "02", 2},
    {"a\r\nb\r\nc\r\n", "a\nb\nc\n", "0123", 3},
    {"the cat sat on the mat", "a cat sat on the old mat", "0", 8},
};

EXAMPLE(everyday_edits_keep_the_expected_rows)
{
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct rope rope = rope_of(&test->arena, plain(&test->arena, bytes_of(examples[i].old)));
        size_t last_row = rope_measure(&rope).newlines;
        struct delta op = put(&test->arena, &rope, bytes_of(examples[i].new));
        char rows[16] = "";
        for (size_t row = 0; row <= rope_measure(&rope).newlines; row++) {
            uint64_t id = rope_row_id(&rope, row);
            rows[row] = (char)(id >= FIRST_NEW_ID ? '+' : '0' + (id == 1 ? last_row : id - 2));
        }
        assert_string_equal(rows, examples[i].rows);
        assert_int_equal(changed_units(op), examples[i].changed_units);
        chunk_tree_free(&rope.tree);
    }
}

static struct bytes repeat_text(struct arena *arena, struct bytes unit, size_t count)
{
    char *data = arena_allocate(arena, unit.size * count), *place = data;
    for (size_t i = 0; i < count; i++)
        bytes_place(&place, unit);
    return (struct bytes){data, unit.size * count};
}

/* Overwrites `count` bytes that are no newlines, from the first to near the last. */
static void check_scattered_edits(struct test_case *test, struct bytes text, size_t count)
{
    struct rope rope = rope_of(&test->arena, plain(&test->arena, text));
    char *edited = (char *)arena_clone(&test->arena, text).data;
    for (size_t i = 0; i < count; i++) {
        size_t at = (text.size - 2) * i / (count - 1);
        edited[at + (edited[at] == '\n')] = 'Z';
    }
    CHECK(changed_units(put(&test->arena, &rope, (struct bytes){edited, text.size})) == 2 * count);
    for (size_t row = 0; row < rope_measure(&rope).newlines; row += 997)
        CHECK(rope_row_id(&rope, row) == 2 + row);
    chunk_tree_free(&rope.tree);
}

EXAMPLE(more_equal_rows_than_one_window_stay_in_place)
{
    check_scattered_edits(test, repeat_text(&test->arena, BYTES("x\n"), 1100000), 7);
    check_scattered_edits(test, repeat_text(&test->arena, BYTES("x\n"), 100000), 3000);
}

EXAMPLE(one_long_row_is_diffed_by_words_and_one_long_word_by_characters)
{
    struct buffer words = {0};
    add_words(test, &words, 50000);
    check_scattered_edits(test, buffer_move(&words, &test->arena), 500);
    check_scattered_edits(test, random_text(test, u"abcdefghijklmnop", 300000), 20);
}

EXAMPLE(past_the_bound_on_changes_rows_that_stay_are_still_left_alone)
{
    struct buffer old = {0}, new = {0};
    for (int row = 0; row < 60000; row++) {
        buffer_printf(&old, "a and b %d\n", row);
        buffer_printf(&new, row == 59000 ? "a and b %d\n" : "c and d %d\n", row);
    }
    struct rope rope = rope_of(&test->arena, plain(&test->arena, buffer_bytes(&old)));
    struct delta op = put(&test->arena, &rope, buffer_move(&new, &test->arena));
    CHECK(op.count < 160000);
    CHECK(rope_row_id(&rope, 20000) == 20002 && rope_row_id(&rope, 59000) == 59002);
    buffer_free(&old);
    chunk_tree_free(&rope.tree);
}

PROPERTY(texts_that_share_only_by_chance_are_still_reached, 3)
{
    const char16_t *alphabet = chance(test, 50) ? u"ab\n" : u"ab ";
    struct rope rope =
        rope_of(&test->arena, plain(&test->arena, random_text(test, alphabet, 60000)));
    put(&test->arena, &rope, random_text(test, alphabet, 40000 + below(test, 40000)));
    chunk_tree_free(&rope.tree);
}

EXAMPLE(one_large_format_is_not_repeated_for_each_old_run)
{
    struct delta_builder old = {.arena = &test->arena};
    for (unsigned i = 0; i < 20000; i++)
        delta_append(&old, (struct component){INSERT_TEXT, 1, BYTES("a"),
                                              pack_restyle((struct restyle){i % 2, 0})});
    struct buffer format = {0};
    pack_map(&format, 1);
    pack_string(&format, BYTES("link"));
    pack_string(&format, repeated(&test->arena, 'x', MIB));
    struct component new = text_insert(repeated(&test->arena, 'a', old.count));
    new.attributes = buffer_move(&format, &test->arena);

    struct rope rope = rope_of(&test->arena, delta_finish(&old));
    struct delta op = rich_text_replace(&test->arena, &rope, (struct delta){&new, 1}, true);
    CHECK(op.count == 2 && components_equal(op.items, &new) && op.items[1].length == new.length);
    chunk_tree_free(&rope.tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_text_is_reached_with_whole_characters_and_no_change_of_formats),
        cmocka_unit_test(new_content_is_reached_with_its_formats_and_embeds),
        cmocka_unit_test(a_change_of_formats_alone_is_retained),
        cmocka_unit_test(a_null_format_is_inserted_since_no_retain_gives_one),
        cmocka_unit_test(rows_that_stay_are_untouched_and_edited_ones_keep_their_ids),
        cmocka_unit_test(locked_rows_stay_whatever_moves_past_them),
        cmocka_unit_test(an_edited_lock_does_not_jump_to_an_equal_row_but_a_deleted_one_slides),
        cmocka_unit_test(everyday_edits_keep_the_expected_rows),
        cmocka_unit_test(more_equal_rows_than_one_window_stay_in_place),
        cmocka_unit_test(one_long_row_is_diffed_by_words_and_one_long_word_by_characters),
        cmocka_unit_test(past_the_bound_on_changes_rows_that_stay_are_still_left_alone),
        cmocka_unit_test(texts_that_share_only_by_chance_are_still_reached),
        cmocka_unit_test(one_large_format_is_not_repeated_for_each_old_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
