/* What would take a real cluster too long to reach: the sweep of containers, and the bounds. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "zookeeper/bare_tree.h"

static struct bare_tree tree;

static int set_up(void **context)
{
    (void)context;
    bare_open(&tree);
    return bare_act(&tree, 'a', ZNODES_OPEN, NULL, 0);
}

static int tear_down(void **context)
{
    (void)context;
    bare_close(&tree);
    return 0;
}

static enum zk_code take(enum znode_step_kind kind, const char *path, const char *data, int number)
{
    struct znode_step step = {kind, bytes_of(path), bytes_of(data), false, number};
    return bare_act(&tree, 'a', ZNODES_WRITE, &step, 1);
}

#define CREATE(path, flags) take(STEP_CREATE, path, "", flags)
#define SET(path, data) take(STEP_SET_DATA, path, data, ANY_VERSION)
#define DELETE(path) take(STEP_DELETE, path, "", ANY_VERSION)

static bool exists(const char *path)
{
    return tree_find(tree.state, bytes_of(path), &(struct znode){0});
}

static void wait_in_session(uint64_t duration_ms)
{
    bare_pass_time(&tree, duration_ms);
    assert_false(bare_act(&tree, 'a', ZNODES_RENEW, NULL, 0));
    bare_check(&tree);
}

static void only_emptied_containers_are_swept(void **context)
{
    (void)context;
    assert_false(CREATE("/unused", ZNODE_CONTAINER) || CREATE("/outer", ZNODE_CONTAINER) ||
                 CREATE("/outer/inner", ZNODE_CONTAINER) || CREATE("/outer/inner/a", 0) ||
                 DELETE("/outer/inner/a") || CREATE("/outer/inner/b", 0));
    wait_in_session(CONTAINER_SWEEP_MS);
    assert_false(DELETE("/outer/inner/b"));
    wait_in_session(CONTAINER_SWEEP_MS - 1);
    assert_true(exists("/outer/inner"));
    bare_restart(&tree);
    wait_in_session(1);
    assert_true(!exists("/outer/inner") && exists("/outer"));
    wait_in_session(CONTAINER_SWEEP_MS);
    assert_true(!exists("/outer") && exists("/unused"));
}

static void a_container_that_an_expiry_empties_is_swept(void **context)
{
    (void)context;
    assert_false(CREATE("/lock", ZNODE_CONTAINER) || CREATE("/lock/mine", ZNODE_EPHEMERAL));
    bare_pass_time(&tree, BARE_TTL_MS);
    assert_true(!exists("/lock/mine") && exists("/lock"));
    bare_pass_time(&tree, CONTAINER_SWEEP_MS);
    assert_false(exists("/lock"));
    bare_check(&tree);
}

static void pretend_root(struct znode root)
{
    struct record_key key;
    struct buffer packed = {0};
    znode_pack(&packed, &root);
    effect_record(&tree.effects, tree_key(&key, TREE_ZNODE, ROOT_PATH), &packed);
    bare_apply(&tree);
}

static void pretend_totals(struct tree_totals totals)
{
    struct record_key key;
    struct buffer packed = {0};
    tree_totals_pack(&packed, &totals);
    effect_record(&tree.effects, tree_key(&key, TREE_TOTALS, NO_BYTES), &packed);
    bare_apply(&tree);
}

static void a_parent_is_bounded(void **context)
{
    (void)context;
    pretend_root((struct znode){.creations = INT32_MAX});
    assert_false(CREATE("/n", ZNODE_SEQUENTIAL));
    assert_true(exists("/n2147483647"));
    assert_int_equal(CREATE("/n", ZNODE_SEQUENTIAL), ZK_SYSTEM_ERROR);

    pretend_root((struct znode){.child_count = ZNODE_MAX_CHILDREN - 1});
    assert_false(CREATE("/a", 0));
    assert_int_equal(CREATE("/b", 0), ZK_SYSTEM_ERROR);

    pretend_root((struct znode){.listing_bytes = ZNODE_MAX_LISTING_BYTES - 6});
    assert_int_equal(CREATE("/ccc", 0), ZK_SYSTEM_ERROR);
    assert_false(CREATE("/cc", 0));
}

static void the_tree_is_bounded(void **context)
{
    (void)context;
    pretend_totals((struct tree_totals){.znodes = TREE_MAX_ZNODES - 2,
                                        .ephemerals = TREE_MAX_EPHEMERALS - 1,
                                        .data_bytes = TREE_MAX_DATA_BYTES - 3});
    assert_false(CREATE("/a", ZNODE_EPHEMERAL));
    assert_int_equal(CREATE("/b", ZNODE_EPHEMERAL), ZK_SYSTEM_ERROR);
    assert_false(CREATE("/b", 0) || SET("/b", "12") || SET("/b", "123"));
    assert_int_equal(CREATE("/c", 0), ZK_SYSTEM_ERROR);
    assert_int_equal(SET("/a", "4"), ZK_SYSTEM_ERROR);
    assert_false(DELETE("/b") || SET("/a", "4") || CREATE("/c", 0));
}

static void full_disks_take_only_what_adds_nothing(void **context)
{
    (void)context;
    assert_false(take(STEP_CREATE, "/a", "12", 0));
    tree.disks_are_full = true;
    assert_int_equal(CREATE("/b", 0), ZK_SYSTEM_ERROR);
    assert_int_equal(SET("/a", "123"), ZK_SYSTEM_ERROR);
    assert_false(SET("/a", "13") || DELETE("/a"));
}

static void a_new_epoch_ends_sessions_and_lifts_zxids(void **context)
{
    (void)context;
    assert_false(CREATE("/kept", 0) || CREATE("/mine", ZNODE_EPHEMERAL));
    uint64_t zxid = tree_totals(tree.state).zxid;
    struct charter charter = tree.state->charter;
    cluster_refound(tree.state, meta_next_epoch(&tree.state->meta), 2, &charter);
    bare_restart(&tree);
    assert_true(exists("/kept") && !exists("/mine"));
    assert_false(bare_act(&tree, 'a', ZNODES_OPEN, NULL, 0) || SET("/kept", ""));
    assert_true(tree_totals(tree.state).zxid > zxid + 1000000);
    bare_check(&tree);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(only_emptied_containers_are_swept),
                                       TEST(a_container_that_an_expiry_empties_is_swept),
                                       TEST(a_parent_is_bounded),
                                       TEST(the_tree_is_bounded),
                                       TEST(full_disks_take_only_what_adds_nothing),
                                       TEST(a_new_epoch_ends_sessions_and_lifts_zxids)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
