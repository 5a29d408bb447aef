/* Paths into JSON documents, against a model that finds a value by its id. */
#include "ot/json0/path.h"
#include "ot/json0/tree.h"
#include "unit/json0_texts.h"

/* The model for paths: each value is an object whose `id` no other has had. It has a number `n`,
 * a list `l` of such values, and more of them under the keys "0" and "1". */
struct search {
    uint64_t id;
    struct buffer path; /* as JSON, each step with a comma after it */
    const value *found;
};

static bool find_id(struct search *search, const value *node)
{
    if (!node)
        return false;
    search->found = node;
    if (value_get(node, "id")->via.u64 == search->id)
        return true;
    size_t size = search->path.size;
    msgpack_object_array list = value_get(node, "l")->via.array;
    for (size_t i = 0; i < list.size + 2; i++, search->path.size = size) {
        buffer_printf(&search->path, i < 2 ? "'%zu'," : "'l',%zu,", i < 2 ? i : i - 2);
        if (find_id(search, i < 2 ? value_get(node, i ? "1" : "0") : &list.ptr[i - 2]))
            return true;
    }
    return false;
}

struct located {
    const value *node; /* NULL if it is gone */
    struct bytes steps;
};

static struct located locate(struct test_case *test, const struct rope *rope, uint64_t id)
{
    value *root = arena_allocate(&test->arena, sizeof *root);
    *root = json0_read(&test->arena, rope, 0);
    struct search search = {.id = id};
    bool found = find_id(&search, root);
    return (struct located){found ? search.found : NULL, buffer_move(&search.path, &test->arena)};
}

static struct bytes path_of(struct test_case *test, struct bytes steps)
{
    struct bytes path;
    steps.size -= steps.size > 0;
    value array = parsed(test, TEXT("[%.*s]", BYTES_ARGS(steps)));
    CHECK(json0_path_parse(&test->arena, &array, &path, &error));
    return path;
}

/* With numbers as strings, and the other way round. */
static struct bytes respelled(struct test_case *test, struct bytes steps)
{
    struct buffer text = {0};
    while (steps.size) {
        struct bytes step = bytes_split(&steps, ',');
        if (step.data[1] == 'l' || chance(test, 60))
            buffer_printf(&text, "%.*s,", BYTES_ARGS(step));
        else if (step.data[0] == '\'')
            buffer_printf(&text, "%c,", step.data[1]);
        else
            buffer_printf(&text, "'%.*s',", BYTES_ARGS(step));
    }
    return buffer_move(&text, &test->arena);
}

static struct located random_node(struct test_case *test, const struct rope *rope, uint64_t ids)
{
    struct located located;
    do
        located = locate(test, rope, below(test, ids));
    while (!located.node);
    return located;
}

#define NODE "{'id':%" PRIu64 ",'n':0,'l':[]}"

/* Always changes something. `*replaced` is the value that gives way to the new one, if any. */
static struct delta random_change(struct test_case *test, struct located at, uint64_t new_id,
                                  const value **replaced)
{
    msgpack_object_array list = value_get(at.node, "l")->via.array;
    size_t index = below(test, list.size + 1), key = below(test, 2), kind = below(test, 9);
    const value *member = value_get(at.node, key ? "1" : "0");
    bool in_list = kind < 7;
    *replaced = NULL;
    buffer_printf(&spare, "[{'p':[");
    buffer_add(&spare, respelled(test, at.steps));
    if (!kind)
        return op_of(test, TEXT("'n'],'na':1}]"));
    buffer_printf(&spare, in_list ? "'l'," : " ");
    buffer_printf(&spare, chance(test, 30) ? "'%zu']," : "%zu],", in_list ? index : key);
    if (kind == 1 && index < list.size)
        return op_of(test, TEXT("'ld':0}]"));
    if (kind == 2 && index < list.size) {
        *replaced = &list.ptr[index];
        return op_of(test, TEXT("'ld':0,'li':" NODE "}]", new_id));
    }
    size_t to = below(test, list.size + 2);
    if (kind < 5 && index < list.size && MIN(to, list.size - 1) != index)
        return op_of(test, TEXT("'lm':%zu}]", to));
    if (in_list)
        return op_of(test, TEXT("'li':" NODE "}]", new_id));
    if (kind == 7 && member)
        return op_of(test, TEXT("'od':0}]"));
    *replaced = member;
    return op_of(test, TEXT("'oi':" NODE "}]", new_id));
}

PROPERTY(a_path_follows_its_value, 150)
{
    struct rope rope = rope_of(test, TEXT(NODE, (uint64_t)0));
    for (uint64_t ids = 1; ids < 60; ids++) {
        struct located before = random_node(test, &rope, ids);
        struct bytes exact = path_of(test, before.steps),
                     path = path_of(test, respelled(test, before.steps));
        CHECK(json0_path_contains(path, exact) && json0_path_contains(exact, path));
        struct bytes resolved = path;
        CHECK(json0_path_resolve(&test->arena, &rope, &resolved) && bytes_equal(resolved, exact));

        const value *replaced;
        struct located at = random_node(test, &rope, chance(test, 50) ? MIN(ids, 3) : ids);
        struct delta op = random_change(test, at, ids, &replaced);
        commit(test, &rope, &op);
        uint64_t id = value_get(before.node, "id")->via.u64;
        bool is_replaced = replaced && value_get(replaced, "id")->via.u64 == id;
        struct located after = locate(test, &rope, is_replaced ? ids : id);
        bool covered = json0_path_covers(path, op.items);
        enum json0_fate fate = json0_path_follow(&test->arena, &path, op.items);
        CHECK((fate == JSON0_REMOVED) == !after.node);
        if (!after.node)
            continue;
        bool same = bytes_equal(written(test, *before.node), written(test, *after.node));
        CHECK(fate == (same ? JSON0_UNTOUCHED : JSON0_CHANGED) && covered == !same);
        CHECK(json0_path_resolve(&test->arena, &rope, &path) &&
              bytes_equal(path, path_of(test, after.steps)));
    }
    chunk_tree_free(&rope.tree);
}

EXAMPLE(paths_at_the_edges)
{
    struct bytes member = path_of(test, BYTES("'a',")), element = path_of(test, BYTES("'a',0,")),
                 root = NO_BYTES;
    CHECK(json0_path_contains(member, element) && !json0_path_contains(element, member));
    CHECK(!json0_path_contains(element, path_of(test, BYTES("'a','00',"))));
    CHECK(json0_path_covers(member, op_of(test, TEXT("[{'p':['a'],'od':0}]")).items));
    CHECK(!json0_path_covers(element, op_of(test, TEXT("[{'p':['a',0],'ld':0}]")).items));
    CHECK(!json0_path_covers(element, op_of(test, TEXT("[{'p':['a',0],'si':'x'}]")).items));

    const struct component *whole = op_of(test, TEXT("[{'p':[],'oi':0}]")).items;
    const struct component *rich = op_of(test, TEXT("[{'p':['a'],'t':'rich-text','o':[]}]")).items;
    CHECK(json0_path_covers(root, whole) && !json0_path_covers(member, whole));
    CHECK(json0_path_follow(&test->arena, &root, whole) == JSON0_CHANGED);
    CHECK(json0_path_follow(&test->arena, &member, whole) == JSON0_REMOVED);
    CHECK(json0_path_follow(&test->arena, &member, rich) == JSON0_CHANGED);
    CHECK(json0_path_follow(&test->arena, &element, rich) == JSON0_REMOVED);

    struct rope rope = rope_of(test, TEXT("{'a':'text'}"));
    CHECK(!json0_path_resolve(&test->arena, &rope, &element));
    chunk_tree_free(&rope.tree);

    struct buffer text = {0};
    json0_path_write(&(struct json){.out = &text},
                     path_of(test, BYTES("'é',-70000,9007199254740992,")));
    CHECK(bytes_equal(buffer_move(&text, &test->arena), BYTES("[\"é\",-70000,9007199254740992]")));
    static const char *const bad[] = {"'a'", "[0.5]", "[null]", "['toString']"};
    for (size_t i = 0; i <= COUNT_OF(bad); i++) {
        value steps = parsed(test, i < COUNT_OF(bad) ? TEXT("%s", bad[i]) : TEXT("['%5000s']", ""));
        CHECK(!json0_path_parse(&test->arena, &steps, &root, &error));
        CHECK(error.code == (i < COUNT_OF(bad) ? ERR_MESSAGE_BADLY_FORMED : ERR_LIMIT_EXCEEDED));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_follows_its_value),
        cmocka_unit_test(paths_at_the_edges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
