/* The rope and its chunk tree against a plain array. */
#include "unit/random_op.h"
#include "unit/rope_image.h"

#define WIDE_ALPHABET u"aaab\né한\xd83d\xde00"

static const struct op_shape shapes[] = {
    {WIDE_ALPHABET, 4, 5, 5, 30, 5, 40},      {WIDE_ALPHABET, 6, 1500, 2500, 40, 15, 4000},
    {u"a", 3, 3000, 3000, 0, 0, 0},           {u"\n", 5, 400, 800, 50, 0, 0},
    {WIDE_ALPHABET, 60, 4, 20, 80, 20, 1000},
};

static uint64_t next_row_id = 1;

static void apply(struct test_case *test, struct rope *rope, struct delta op)
{
    CHECK(rope_fits(rope, op));
    rope_apply(rope, op, &next_row_id, &test->arena);
}

static struct rope random_rope(struct test_case *test, const struct op_shape *shape)
{
    struct rope rope = {0};
    apply(test, &rope, random_document(test, shape, below(test, 3 * shape->most_components)));
    return rope;
}

static size_t weight_of(const struct chunk *chunk)
{
    size_t weight = 0;
    for (size_t i = 0; i < chunk->run_count; i++)
        weight += chunk_run_weight(i ? &chunk->runs[i - 1] : NULL, &chunk->runs[i]);
    return weight;
}

/* Returns the height. */
static int check_subtree(const struct chunk_node *node, const struct chunk_node *parent)
{
    if (!node)
        return 0;
    const struct chunk *chunk = node->chunk;
    CHECK(node->parent == parent);
    CHECK(chunk->measure.units > 0);
    CHECK(chunk->weight == weight_of(chunk));
    CHECK(weight_of(chunk) <= CHUNK_MAX_WEIGHT || chunk->measure.units == 1);

    int left = check_subtree(node->children[0], node);
    int right = check_subtree(node->children[1], node);
    CHECK(abs(left - right) <= 1);
    CHECK(node->height == 1 + MAX(left, right));
    struct measure sum = chunk->measure;
    for (size_t side = 0; side < 2; side++)
        if (node->children[side])
            measure_add(&sum, &node->children[side]->total);
    CHECK(!memcmp(&sum, &node->total, sizeof sum));
    return node->height;
}

/* A pair is one code point of four bytes, which the halves share so that chunks can part them. */
static void check_measure(const struct rope *rope, struct model model)
{
    struct measure expected = {.units = model.length}, actual = rope_measure(rope);
    for (size_t i = 0; i < model.length; i++) {
        struct cell cell = model.cells[i];
        bool is_low = !cell.is_embed && unit_is_low_surrogate(cell.content);
        expected.newlines += cell_is_newline(cell);
        expected.size_bytes += cell.is_embed ? cell.content
                               : is_low      ? 1
                                        : 1U + (cell.content >= 0x80) + (cell.content >= 0x800);
    }
    for (struct chunk_node *node = chunk_tree_first(&rope->tree); node;
         node = chunk_tree_next(node))
        for (size_t i = 0; i < node->chunk->run_count; i++)
            expected.size_bytes += node->chunk->runs[i].attributes.size;
    CHECK(!memcmp(&actual, &expected, sizeof actual));
}

static void check_position(const struct rope *rope, struct model model, size_t position)
{
    size_t row = 0, start = 0, end = position + 1;
    for (size_t i = 0; i < position; i++) {
        row += cell_is_newline(model.cells[i]);
        start = cell_is_newline(model.cells[i]) ? i + 1 : start;
    }
    while (!model_starts_row(model, end))
        end++;
    CHECK(rope_row_at(rope, position) == row);
    CHECK(rope_row_start(rope, row) == start);
    CHECK(rope_row_start(rope, row + 1) == end);

    struct rope_cursor cursor = rope_seek(rope, position);
    struct component piece;
    struct cell cell;
    CHECK(rope_take(&cursor, 1, &piece) == (position < model.length));
    if (position < model.length) {
        model_add(&(struct model){&cell, 0}, &piece);
        CHECK(cells_equal(&cell, &model.cells[position], 1));
    }
}

PROPERTY(edits_match_a_plain_array, 150)
{
    const struct op_shape *shape = &PICK(test, shapes);
    struct rope rope = {0};
    struct model model = {0};
    for (int step = 0; step < 30; step++) {
        struct delta op = !step             ? random_document(test, shape, 12)
                          : chance(test, 2) ? splice(&test->arena, 0, model.length, NO_BYTES)
                                            : random_op(test, shape, model.length);
        apply(test, &rope, op);
        model = model_apply(&test->arena, model, 0, op);
        CHECK(models_equal(model_of_rope(&test->arena, &rope), model));
        check_subtree(rope.tree.root, NULL);
        check_measure(&rope, model);
        check_position(&rope, model, below(test, model.length + 1));
        check_position(&rope, model, step % 2 ? 0 : model.length);
    }
    chunk_tree_free(&rope.tree);
}

static void check_chunks_are_well_filled(const struct rope *rope)
{
    size_t count = 0, weight = 0;
    for (struct chunk_node *node = chunk_tree_first(&rope->tree); node;
         node = chunk_tree_next(node)) {
        count++;
        weight += weight_of(node->chunk);
    }
    CHECK(count <= 2 + weight / (CHUNK_MAX_WEIGHT / 5));
    check_subtree(rope->tree.root, NULL);
}

PROPERTY(tiny_chunks_do_not_build_up, 6)
{
    struct rope rope = {0};
    size_t length = 100 * KIB;
    apply(test, &rope, splice(&test->arena, 0, 0, repeated(&test->arena, 'a', length)));
    struct op_shape typing = {WIDE_ALPHABET, 1, 3, 1, 30, 5, 20};
    for (int step = 0; step < 500; step++)
        apply(test, &rope, random_op(test, &typing, rope_length(&rope)));
    check_chunks_are_well_filled(&rope);

    while ((length = rope_length(&rope)) > 2 * KIB) {
        size_t deleted = 1 + below(test, 300);
        apply(test, &rope, splice(&test->arena, below(test, length - deleted), deleted, NO_BYTES));
        check_chunks_are_well_filled(&rope);
    }
    chunk_tree_free(&rope.tree);
}

EXAMPLE(thinning_out_every_chunk_joins_them)
{
    for (size_t backwards = 0; backwards < 2; backwards++) {
        struct rope rope = {0};
        apply(test, &rope, splice(&test->arena, 0, 0, repeated(&test->arena, 'a', 200 * KIB)));
        for (size_t i = 0; i < 200; i++) {
            size_t position = backwards ? (199 - i) * KIB : i;
            apply(test, &rope, splice(&test->arena, position, KIB - 1, NO_BYTES));
        }
        check_chunks_are_well_filled(&rope);
        chunk_tree_free(&rope.tree);
    }
}

static bool chunks_equal(const struct chunk *a, const struct chunk *b)
{
    bool equal = a->run_count == b->run_count &&
                 !memcmp(&a->measure, &b->measure, sizeof a->measure) &&
                 !memcmp(a->row_ids, b->row_ids, a->measure.newlines * sizeof(uint64_t));
    for (size_t i = 0; equal && i < a->run_count; i++)
        equal =
            components_equal(&a->runs[i], &b->runs[i]) && a->runs[i].length == b->runs[i].length;
    return equal;
}

static struct chunk *copy_by_packing(struct arena *arena, const struct chunk *chunk)
{
    struct buffer out = {0};
    chunk_pack(&out, chunk);
    struct bytes packed = buffer_move(&out, arena);
    value unpacked;
    CHECK(value_unpack_next(arena, &packed, &unpacked));
    struct chunk *copy = chunk_unpack(arena, &unpacked);
    CHECK(copy && chunks_equal(copy, chunk));
    return copy;
}

PROPERTY(held_chunks_stay_equal_to_their_packed_copies, 150)
{
    const struct op_shape *shape = &PICK(test, shapes);
    struct rope rope = random_rope(test, shape);
    VECTOR(struct chunk *) held = {0}, copies = {0};
    for (int step = 0; step < 6; step++) {
        for (struct chunk_node *node = chunk_tree_first(&rope.tree); node;
             node = chunk_tree_next(node)) {
            VECTOR_PUSH(held, chunk_hold(node->chunk));
            VECTOR_PUSH(copies, copy_by_packing(&test->arena, node->chunk));
        }
        apply(test, &rope, random_op(test, shape, rope_length(&rope)));
        rope_set_row_id(&rope, below(test, rope_measure(&rope).newlines + 1),
                        random_next(&test->random));
    }
    chunk_tree_free(&rope.tree);
    for (size_t i = 0; i < held.count; i++) {
        CHECK(chunks_equal(held.items[i], copies.items[i]));
        chunk_release(held.items[i]);
        chunk_release(copies.items[i]);
    }
    VECTOR_FREE(held);
    VECTOR_FREE(copies);
}

static struct delta random_keystroke(struct test_case *test, const struct op_shape *shape,
                                     size_t length)
{
    struct delta_builder op = {.arena = &test->arena};
    size_t position = below(test, length + 1);
    delta_push_skip(&op, position);
    if (chance(test, 60))
        delta_push(&op, random_insert(test, shape));
    if (chance(test, 50))
        delta_push_delete(&op, below(test, MIN(length - position, shape->longest_cover) + 1));
    return delta_finish(&op);
}

/* A skip of nothing is no part of a keystroke, so the op goes through a window. */
static struct delta the_long_way(struct arena *arena, struct delta op)
{
    struct delta_builder longer = {.arena = arena};
    for (size_t i = 0; i < 2 + op.count; i++)
        delta_append(&longer, i < 2 ? (struct component){.kind = RETAIN} : op.items[i - 2]);
    return delta_finish(&longer);
}

PROPERTY(editing_in_place_gives_the_same_chunks_whoever_holds_them, 40)
{
    const struct op_shape *shape = &PICK(test, shapes);
    struct op_shape typing = {shape->alphabet,
                              1,
                              chance(test, 50) ? 2 : 90,
                              chance(test, 50) ? 2 : 120,
                              shape->format_percent / 2,
                              0,
                              0};
    struct delta document = random_document(test, shape, 4);
    struct rope ropes[3] = {0}; /* edited in place, while held, and the long way */
    uint64_t row_ids[3] = {1, 1, 1};
    for (int step = 0; step < 200; step++) {
        struct delta op = step ? random_keystroke(test, &typing, rope_length(ropes)) : document;
        VECTOR(struct chunk *) held = {0};
        for (struct chunk_node *node = chunk_tree_first(&ropes[1].tree); node;
             node = chunk_tree_next(node))
            VECTOR_PUSH(held, chunk_hold(node->chunk));
        for (size_t i = 0; i < 3; i++) {
            rope_apply(&ropes[i], i == 2 ? the_long_way(&test->arena, op) : op, &row_ids[i],
                       &test->arena);
            check_subtree(ropes[i].tree.root, NULL);
            CHECK(rope_measure(&ropes[i]).size_bytes == rope_measure(ropes).size_bytes);
            CHECK(!i || bytes_equal(rope_image(&test->arena, &ropes[i]),
                                    rope_image(&test->arena, ropes)));
        }
        VECTOR_EACH (chunk, held)
            chunk_release(*chunk);
        VECTOR_FREE(held);
    }
    for (size_t i = 0; i < 3; i++)
        chunk_tree_free(&ropes[i].tree);
}

/* The lowest limit under which `op` is let in. */
static size_t room_asked_for(const struct rope *rope, struct delta op)
{
    size_t low = 0, high = 16 * MIB;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (rope_has_room(rope, op, middle))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

PROPERTY(the_size_limit_is_never_passed_by_much, 600)
{
    const struct op_shape *shape = &PICK(test, shapes);
    struct rope rope = random_rope(test, shape);
    struct delta op = random_op(test, shape, rope_length(&rope));
    size_t before = rope_measure(&rope).size_bytes, asked = room_asked_for(&rope, op);
    apply(test, &rope, op);
    size_t after = rope_measure(&rope).size_bytes;
    /* Where chunks are cut anew, a run's formats are stored once more. */
    size_t slack = shape->format_percent ? (size_t)2 * LINK_BYTES + after / 20 : 0;
    CHECK(after <= MAX(before, asked) + slack);
    CHECK(shape->format_percent || asked == (after > before ? after : 0));
    chunk_tree_free(&rope.tree);
}

EXAMPLE(only_a_skip_may_reach_past_the_end)
{
    struct rope rope = {0};
    apply(test, &rope, splice(&test->arena, 0, 0, BYTES("abc")));
    struct component skip = {.kind = RETAIN, .length = 4}, format = skip;
    format.attributes = pack_restyle((struct restyle){BOLD, 0});
    CHECK(rope_fits(&rope, (struct delta){&skip, 1}));
    CHECK(!rope_fits(&rope, (struct delta){&format, 1}));
    CHECK(!rope_fits(&rope, splice(&test->arena, 4, 0, BYTES("x"))));
    CHECK(!rope_fits(&rope, splice(&test->arena, 3, 1, NO_BYTES)));
    chunk_tree_free(&rope.tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_match_a_plain_array),
        cmocka_unit_test(tiny_chunks_do_not_build_up),
        cmocka_unit_test(thinning_out_every_chunk_joins_them),
        cmocka_unit_test(held_chunks_stay_equal_to_their_packed_copies),
        cmocka_unit_test(editing_in_place_gives_the_same_chunks_whoever_holds_them),
        cmocka_unit_test(the_size_limit_is_never_passed_by_much),
        cmocka_unit_test(only_a_skip_may_reach_past_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
