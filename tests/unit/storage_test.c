/* What a merge writes to the store, and what a restart reads back. */
#include "unit/machine.h"
#include "unit/random_op.h"

EXAMPLE(an_edit_to_one_huge_row_writes_little)
{
    struct arena *arena = &test->arena;
    struct bytes key = new_document_key(arena);
    size_t length = 10 * MIB;
    machine_edit(arena, "ada", REQUEST_CREATE, key,
                 splice(arena, 0, 0, repeated(arena, 'a', length)));
    machine_restart();
    const char *const typed[] = {"x", "\n", "y"};
    const size_t positions[] = {0, length / 2, length};
    for (size_t i = 0; i < COUNT_OF(typed); i++) {
        struct delta op = splice(arena, positions[i], 0, bytes_of(typed[i]));
        CHECK(machine_edit(arena, "ada", REQUEST_OP, key, op).code == NO_ERROR);
        CHECK(machine_merge() < 6 * KIB);
    }
    machine_restart();
    CHECK(rope_length(machine_text(key)) == length + COUNT_OF(typed));
    CHECK(rope_row_start(machine_text(key), 1) == length / 2 + 1);
}

/* The map opens at about twice what is in use, and doubles. The first batch outgrows two steps. */
EXAMPLE(the_store_grows_by_itself)
{
    struct arena *arena = &test->arena;
    struct bytes keys[3];
    CHECK(machine.disk.store->size_bytes(machine.disk.store) < MIB);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        keys[i] = new_document_key(arena);
        struct bytes text = repeated(arena, (char)('a' + i), 2 * MIB);
        machine_edit(arena, "ada", REQUEST_CREATE, keys[i], splice(arena, 0, 0, text));
        machine_merge();
    }
    CHECK(machine.disk.store->size_bytes(machine.disk.store) > 12 * MIB);
    machine_restart();
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        CHECK(rope_length(machine_text(keys[i])) == 2 * MIB);
        CHECK(machine_history(keys[i], 0)->delta.items[0].content.data[MIB] == (char)('a' + i));
    }
}

static struct bytes describe_version(struct arena *arena, struct bytes key, uint64_t version)
{
    struct buffer description = {0};
    describe_edit(&description, machine_history(key, version));
    return buffer_move(&description, arena);
}

/* Returns whether a lock refused part of the edit. */
static bool write_next(struct test_case *test, struct bytes key, uint64_t version)
{
    static const char *const users[] = {"ada", "bob", "cy"};
    struct op_shape shape = {u"ab\n", 3, chance(test, 2) ? 6000 : 20, 40, 20, 5, 30};
    const char *user = PICK(test, users);
    struct request request = request_from(user, version ? REQUEST_OP : REQUEST_CREATE, key);
    request.author.source = random_text(test, u"st", 3);
    request.delta = version ? random_op(test, &shape, rope_length(machine_text(key)))
                            : splice(&test->arena, 0, 0, repeated(&test->arena, 'a', 300));
    /* A new leader's clock may be behind. */
    machine.time_ms = 1800000000000 + below(test, 100000);
    struct result result = machine_submit(&test->arena, request);

    const struct edit *edit = machine_history(key, version);
    CHECK(result.code == NO_ERROR && result.version == version);
    CHECK(edit->time_ms == machine.time_ms && edit->log_index == machine.state->meta.index);
    CHECK(authorship_equal(&edit->author, &request.author));
    return result.amended;
}

PROPERTY(history_reads_back_across_packs, 12)
{
    struct bytes key = new_document_key(&test->arena);
    struct bytes written[400];
    size_t amended = 0, merge_percent = 1 + below(test, 10);
    for (size_t version = 0; version < COUNT_OF(written); version++) {
        amended += write_next(test, key, version);
        written[version] = describe_version(&test->arena, key, version);
        if (!version)
            machine_lock(&test->arena, "holder", key, (struct range){0, 0});
        if (chance(test, merge_percent))
            machine_merge();
        size_t earlier = below(test, version + 1);
        CHECK(bytes_equal(describe_version(&test->arena, key, earlier), written[earlier]));
    }
    CHECK(amended > 0);

    machine_restart();
    struct model replayed = {0};
    for (size_t version = 0; version < COUNT_OF(written); version++) {
        CHECK(bytes_equal(describe_version(&test->arena, key, version), written[version]));
        replayed = model_apply(&test->arena, replayed, 0, machine_history(key, version)->delta);
    }
    CHECK(models_equal(replayed, model_of_rope(&test->arena, machine_text(key))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_store_grows_by_itself),
        cmocka_unit_test(an_edit_to_one_huge_row_writes_little),
        cmocka_unit_test(history_reads_back_across_packs),
    };
    return cmocka_run_group_tests(tests, machine_set_up, machine_tear_down);
}
