/* What the differential tests cannot see of json0: the rope beneath it, limits and reading. */
#include "ot/json0/tree.h"
#include "unit/json0_texts.h"
#include "unit/rope_image.h"

static enum error_code check_op(struct test_case *test, struct rope *rope, struct delta *op,
                                struct content_limits limits)
{
    struct bytes before = rope_image(&test->arena, rope);
    bool valid = json0_type.check(&test->arena, rope, op, &limits, &error);
    CHECK(bytes_equal(rope_image(&test->arena, rope), before));
    return valid ? NO_ERROR : error.code;
}

static void add_random_component(struct test_case *test, struct buffer *op)
{
    size_t index = below(test, 40), to = below(test, 50);
    int size = (int)below(test, chance(test, 30) ? 5000 : 10);
    switch (below(test, 6)) {
    case 0:
        buffer_printf(op, "{'p':[%zu],'li':['\\n%*s',1]}", index, size, "é");
        break;
    case 1:
        buffer_printf(op, "{'p':[%zu],'ld':0}", index);
        break;
    case 2:
        buffer_printf(op, "{'p':[%zu],'lm':%zu}", index, to);
        break;
    case 3:
        buffer_printf(op, "{'p':[%zu,1],'na':%zu}", index, to);
        break;
    default:
        buffer_printf(op, "{'p':[%zu,0,%zu],'si':'%*s'}", index, to, size,
                      chance(test, 20) ? "\\n" : "x");
    }
}

/* A follower never checks, and a snapshot may hold the leader's chunks. */
PROPERTY(checking_leaves_no_trace, 40)
{
    struct rope leader = rope_of(test, SERIES("[", 42, "]", "['%*s\\n',1]", (int)n * 9, ""));
    struct rope follower = rope_of(test, SERIES("[", 42, "]", "['%*s\\n',1]", (int)n * 9, ""));
    for (int step = 0; step < 25; step++) {
        struct buffer text = {0};
        for (size_t i = 0, count = 1 + below(test, 12); i < count; i++) {
            buffer_printf(&text, i ? "," : "[");
            add_random_component(test, &text);
        }
        buffer_printf(&text, chance(test, 20) ? ",{'p':['none'],'na':1}]" : "]");
        struct delta op = op_of(test, quoted(&text));
        struct chunk *held = chunk_hold(leader.tree.root->chunk);
        if (check_op(test, &leader, &op, roomy) == NO_ERROR) {
            CHECK(json0_type.apply(&leader, op, &(uint64_t){1}, &test->arena));
            CHECK(json0_type.apply(&follower, op, &(uint64_t){1}, &test->arena));
        }
        chunk_release(held);
        CHECK(bytes_equal(rope_image(&test->arena, &leader), rope_image(&test->arena, &follower)));
        if (chance(test, 30)) {
            chunk_tree_forget_changes(&leader.tree);
            chunk_tree_forget_changes(&follower.tree);
        }
    }
    chunk_tree_free(&leader.tree);
    chunk_tree_free(&follower.tree);
}

static size_t chunks_written(struct test_case *test, struct rope *rope, struct buffer *text)
{
    struct delta op = op_of(test, text);
    chunk_tree_forget_changes(&rope->tree);
    commit(test, rope, &op);
    size_t count = rope->tree.removed_ids.count;
    for (const struct chunk_node *node = rope->tree.changed; node; node = node->changed_next)
        count++;
    CHECK(count > 0);
    return count;
}

PROPERTY(a_small_edit_of_ten_megabytes_writes_few_chunks, 1)
{
    struct rope rope = rope_of(test, TEXT("{}"));
    chunks_written(test, &rope,
                   SERIES("[{'p':['list'],'oi':[", 20000, "]}]", "{'n':%zu,'s':'%250s'}", n, "é"));
    chunks_written(test, &rope,
                   SERIES("[{'p':['map'],'oi':{", 20000, "}}]", "'%zu':'%250s'", 2 * n, ""));
    chunks_written(test, &rope,
                   SERIES("[{'p':['rich'],'oi':{'ops':[", 500, "]}}]",
                          "{'insert':'%100s','attributes':{'n':%zu}}", "", n));
    CHECK(rope_measure(&rope).size_bytes > 10 * MIB);
    for (int step = 0; step < 30; step++) {
        size_t at = below(test, 19000);
        CHECK(chunks_written(test, &rope, TEXT("[{'p':['list',%zu,'s',9],'si':'x\\n'}]", at)) <= 3);
        CHECK(chunks_written(test, &rope, TEXT("[{'p':['list',%zu,'n'],'na':0.5}]", at)) <= 3);
        CHECK(chunks_written(test, &rope,
                             TEXT("[{'p':['list',%zu],'lm':%zu}]", at, 19000 + below(test, 999))) <=
              6);
        CHECK(chunks_written(test, &rope, TEXT("[{'p':['list',%zu],'li':{'n':1,'s':''}}]", at)) <=
              3);
        CHECK(chunks_written(test, &rope, TEXT("[{'p':['list',%zu],'ld':0}]", at + 1)) <= 3);
        CHECK(chunks_written(test, &rope, TEXT("[{'p':['map','%zu'],'oi':%d}]", at, step)) <= 3);
        CHECK(chunks_written(
                  test, &rope,
                  TEXT("[{'p':['rich'],'t':'rich-text','o':[{'retain':%zu},{'insert':'x'}]}]",
                       at + 1)) <= 3);
    }
    chunk_tree_free(&rope.tree);
}

PROPERTY(a_large_object_agrees_with_a_table, 12)
{
    enum {
        KEYS = 1500
    };
    int lengths[KEYS]; /* of each key's string, or -1 */
    size_t count = below(test, KEYS), stride = 7;
    memset(lengths, -1, sizeof lengths);
    for (size_t n = 0; n < count; n++)
        lengths[n * stride % KEYS] = 0;
    struct rope rope =
        rope_of(test, SERIES("[0,{", count, "},{'é1':0}]", "'é%zu':['']", n * stride % KEYS));
    for (int step = 0; step < 600; step++) {
        size_t key = below(test, KEYS), position = 0;
        CHECK(json0_element(&rope, &position, 1) && json0_count(&rope, position) == count);
        bool found = json0_member(&rope, &position, buffer_move(TEXT("é%zu", key), &test->arena));
        CHECK(found == (lengths[key] >= 0));
        CHECK(!found || (json0_element(&rope, &position, 0) &&
                         json0_end(&rope, position) - position == 1 + (size_t)lengths[key]));

        lengths[key] = chance(test, 40) ? -1 : (int)below(test, chance(test, 5) ? 6000 : 9);
        count = count - found + (lengths[key] >= 0);
        struct delta op =
            op_of(test, lengths[key] < 0 ? TEXT("[{'p':[1,'é%zu'],'od':0}]", key)
                                         : TEXT("[{'p':[1,'é%zu'],'oi':['%*s',{'é1':0}]}]", key,
                                                lengths[key], ""));
        commit(test, &rope, &op);
    }
    chunk_tree_free(&rope.tree);
}

EXAMPLE(values_are_read_where_they_stand)
{
    static const enum json0_kind kinds[] = {JSON0_NULL,   JSON0_BOOLEAN, JSON0_NUMBER,
                                            JSON0_STRING, JSON0_ARRAY,   JSON0_OBJECT};
    static const char *const texts[] = {"null", "false", "-1.5", "'é'", "[[]]", "{'b':3,'':2}"};
    struct rope rope = rope_of(test, TEXT("[null,false,-1.5,'é',[[]],{'b':1,'':2,'b':3}]"));
    size_t position = 0;
    CHECK(json0_end(&rope, 0) == rope_length(&rope));
    CHECK(!json0_member(&rope, &position, BYTES("0")) && !json0_element(&rope, &position, 6));
    CHECK(json0_element(&rope, &position, 0));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        CHECK(json0_kind_at(&rope, position) == kinds[i]);
        CHECK(bytes_equal(written(test, json0_read(&test->arena, &rope, position)),
                          buffer_move(TEXT("%s", texts[i]), &test->arena)));
        CHECK(json0_next_element(&rope, &position) == (i + 1 < COUNT_OF(kinds)));
    }
    chunk_tree_free(&rope.tree);
}

static enum error_code verdict(struct test_case *test, struct rope *rope, struct buffer *text,
                               struct content_limits limits)
{
    struct delta op = op_of(test, text);
    return check_op(test, rope, &op, limits);
}

EXAMPLE(size_depth_and_work_are_limited)
{
    struct rope rope = rope_of(test, TEXT("{'s':'abc','l':[]}"));
    struct content_limits tight = {.size_bytes = rope_measure(&rope).size_bytes + 2, .depth = 3},
                          passed = {.size_bytes = 1, .depth = 3};
    CHECK(!verdict(test, &rope, TEXT("[{'p':['s',0],'si':'é'}]"), tight));
    CHECK(verdict(test, &rope, TEXT("[{'p':['s',0],'si':'é'},{'p':['s',0],'si':'x'}]"), tight) ==
          ERR_LIMIT_EXCEEDED);
    CHECK(
        !verdict(test, &rope, TEXT("[{'p':['s',0],'si':'xyz'},{'p':['s',3],'sd':'abc'}]"), passed));
    CHECK(verdict(test, &rope, TEXT("[{'p':['s',0],'si':'x'}]"), passed) == ERR_LIMIT_EXCEEDED);

    struct content_limits shallow = {.size_bytes = MIB, .depth = 3};
    CHECK(!verdict(test, &rope, TEXT("[{'p':['l',0],'li':[1]},{'p':[],'oi':[[[]]]}]"), shallow));
    CHECK(verdict(test, &rope, TEXT("[{'p':['l',0],'li':[]},{'p':['l',0,0],'li':{}}]"), shallow) ==
          ERR_LIMIT_EXCEEDED);
    CHECK(verdict(test, &rope, TEXT("[{'p':['r'],'t':'rich-text','o':[{'insert':'x'}]}]"),
                  shallow) == ERR_LIMIT_EXCEEDED);
    CHECK(!verdict(test, &rope, SERIES("[", 20000, "]", "{'p':['l',%zu],'li':0}", n), roomy));
    chunk_tree_free(&rope.tree);

    rope = rope_of(test, SERIES("[", 2, "]", "'%1000000s'", ""));
    CHECK(!verdict(test, &rope, SERIES("[", 2, "]", "{'p':[0],'lm':1}"), roomy));
    CHECK(verdict(test, &rope, SERIES("[", 1000, "]", "{'p':[0],'lm':1}"), roomy) ==
          ERR_LIMIT_EXCEEDED);
    chunk_tree_free(&rope.tree);

    rope = rope_of(test, SERIES("[", 2000, "]", "{'insert':'a','attributes':{'n':%zu}}", n));
    CHECK(verdict(test, &rope,
                  TEXT("[{'p':[],'t':'rich-text','o':[{'retain':2000,'attributes':{'link':'%"
                       "1000000s'}}]}]",
                       ""),
                  roomy) == ERR_LIMIT_EXCEEDED);
    chunk_tree_free(&rope.tree);
}

/* Each insert splits the delete again, which the package meets with recursion. */
EXAMPLE(a_long_transform_runs_out_of_work_and_not_of_stack)
{
    struct delta op = op_of(test, SERIES("[", 20000, "]", "{'p':[%zu],'si':'x'}", 2 * n + 1));
    struct delta committed = op_of(test, TEXT("[{'p':[0],'sd':'%20001s'}]", ""));
    CHECK(!json0_type.transform(&test->arena, &op, committed, &(size_t){256 * MIB}, &error));
    CHECK(error.code == ERR_LIMIT_EXCEEDED);
}

EXAMPLE(a_keystroke_is_small_and_untouched_by_edits_elsewhere)
{
    struct delta op = op_of(test, TEXT("[{'p':['body',50000],'si':'x'}]")), moved = op;
    CHECK(op.items[0].content.size <= strlen("body") + 8);
    CHECK(json0_type.transform(&test->arena, &moved,
                               op_of(test, TEXT("[{'p':['title',0],'si':'x'}]")), &(size_t){1024},
                               &error));
    CHECK(moved.items == op.items);
}

EXAMPLE(a_restore_leaves_alone_what_is_the_same)
{
    struct rope rope = rope_of(test, TEXT("{'a':[1,2,{'b':3,'c':4},5,6],'d':'x','e':0}"));
    struct delta content;
    value old = parsed(test, TEXT("{'e':0,'a':[1,2,{'b':7,'c':4},6],'f':[]}"));
    CHECK(json0_type.parse_content(&test->arena, &old, &content, &error));
    struct buffer text = {0};
    json0_type.write_op(&(struct json){.out = &text},
                        json0_type.diff(&test->arena, &rope, content));
    CHECK(bytes_equal(buffer_move(&text, &test->arena),
                      buffer_move(TEXT("[{'p':['a',2,'b'],'od':3,'oi':7},{'p':['a',3],'ld':5},{'p':"
                                       "['f'],'oi':[]},{'p':['d'],'od':'x'}]"),
                                  &test->arena)));
    chunk_tree_free(&rope.tree);

    /* Too many differences to make one by one. */
    rope = rope_of(test, SERIES("{'l':[", 200000, "]}", "%zu", n));
    old = parsed(test, SERIES("{'l':[", 200000, "]}", "%zu", n + 1));
    CHECK(json0_type.parse_content(&test->arena, &old, &content, &error));
    struct delta op = json0_type.diff(&test->arena, &rope, content);
    commit(test, &rope, &op);
    CHECK(bytes_equal(written(test, json0_read(&test->arena, &rope, 0)), written(test, old)));
    chunk_tree_free(&rope.tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checking_leaves_no_trace),
        cmocka_unit_test(a_small_edit_of_ten_megabytes_writes_few_chunks),
        cmocka_unit_test(a_large_object_agrees_with_a_table),
        cmocka_unit_test(values_are_read_where_they_stand),
        cmocka_unit_test(size_depth_and_work_are_limited),
        cmocka_unit_test(a_long_transform_runs_out_of_work_and_not_of_stack),
        cmocka_unit_test(a_keystroke_is_small_and_untouched_by_edits_elsewhere),
        cmocka_unit_test(a_restore_leaves_alone_what_is_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
