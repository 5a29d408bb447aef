/* The LMDB store against a sorted array. */
#include "unit/scratch_store.h"

/* All keys of one to three letters, in order, so that most are prefixes of others. */
#define LETTERS "\0a\xff"
#define KEY_COUNT (3 + 9 + 27)

struct slot {
    struct record record;
    bool present;
};

static struct slot *add_keys(struct arena *arena, struct slot *slot, struct bytes prefix)
{
    for (size_t i = 0; prefix.size < 3 && i < 3; i++) {
        struct buffer key = {0};
        buffer_add(&key, prefix);
        buffer_add_char(&key, LETTERS[i]);
        *slot = (struct slot){.record.key = buffer_move(&key, arena)};
        slot = add_keys(arena, slot + 1, slot->record.key);
    }
    return slot;
}

static void add_random_step(struct test_case *test, struct slot *slots, struct batch *batch)
{
    struct slot *slot = &slots[below(test, KEY_COUNT)];
    struct bytes key = slot->record.key;
    if (chance(test, 70)) {
        slot->record.value = random_bytes(test, below(test, chance(test, 10) ? 20 * KIB : 40));
        slot->present = true;
        batch_put(batch, key, slot->record.value);
    } else if (chance(test, 70)) {
        slot->present = false;
        batch_delete(batch, key);
    } else {
        for (size_t i = 0; i < KEY_COUNT; i++)
            slots[i].present &= !bytes_start_with(slots[i].record.key, key);
        batch_delete_prefix(batch, key);
    }
}

static void check_scan(struct arena *arena, struct store *store, const struct slot *slots,
                       struct bytes prefix)
{
    struct buffer expected = {0};
    for (size_t i = 0; i < KEY_COUNT; i++)
        if (slots[i].present && bytes_start_with(slots[i].record.key, prefix))
            list_record(&expected, slots[i].record);
    CHECK(bytes_equal(buffer_move(&expected, arena), list_records(arena, store, prefix)));
}

static void check_floor(struct test_case *test, struct store *store, const struct slot *slots,
                        size_t wanted)
{
    struct bytes key = slots[wanted].record.key, prefix = {key.data, below(test, key.size + 1)};
    struct record expected = {0}, found;
    for (size_t i = 0; i <= wanted; i++)
        if (slots[i].present && bytes_start_with(slots[i].record.key, prefix))
            expected = slots[i].record;
    CHECK(store_floor(store, key, prefix.size, &test->arena, &found) == (expected.key.size > 0));
    CHECK(bytes_equal(found.key, expected.key) && bytes_equal(found.value, expected.value));
    CHECK(store_get(store, key, &test->arena, &found) == slots[wanted].present);
}

PROPERTY(reads_match_a_sorted_array, 30)
{
    struct scratch_store scratch = scratch_store_create();
    struct slot slots[KEY_COUNT];
    add_keys(&test->arena, slots, NO_BYTES);
    for (int round = 0; round < 20; round++) {
        struct batch batch = {0};
        for (size_t steps = below(test, 12); steps; steps--)
            add_random_step(test, slots, &batch);
        write_batch(scratch.store, &batch);
        if (chance(test, 10))
            scratch_store_reopen(&scratch);
        check_scan(&test->arena, scratch.store, slots, NO_BYTES);
        for (size_t i = 0; i < KEY_COUNT; i++) {
            check_scan(&test->arena, scratch.store, slots, slots[i].record.key);
            check_floor(test, scratch.store, slots, i);
        }
    }
    scratch_store_remove(&scratch);
}

/* An empty store's map is 1 MiB, and about doubles, so the large batch outgrows it twice. */
EXAMPLE(the_map_grows_in_the_middle_of_a_batch)
{
    struct scratch_store scratch = scratch_store_create();
    struct store *store = scratch.store;
    write_record(store, BYTES("a"), BYTES("small"));
    struct store_view *view = store->open_view(store);

    struct buffer expected = {0};
    struct batch batch = {0};
    batch_delete(&batch, BYTES("a"));
    for (const char *letter = "bcdefg"; *letter; letter++) {
        struct record record = {{letter, 1}, random_bytes(test, MIB)};
        batch_put(&batch, record.key, record.value);
        list_record(&expected, record);
    }
    write_batch(store, &batch);
    CHECK(store->size_bytes(store) > 6 * MIB);
    CHECK(bytes_equal(list_records(&test->arena, store, NO_BYTES), buffer_bytes(&expected)));

    /* The view's pages have moved. */
    struct buffer seen = {0};
    CHECK(!store->scan_view(view, NO_BYTES, list_record, &seen) && !seen.size);
    store->close_view(view);

    scratch_store_reopen(&scratch);
    CHECK(
        bytes_equal(list_records(&test->arena, scratch.store, NO_BYTES), buffer_bytes(&expected)));
    buffer_free(&expected);
    scratch_store_remove(&scratch);
}

EXAMPLE(a_successor_replaces_all_or_nothing)
{
    struct scratch_store scratch = scratch_store_create();
    write_record(scratch.store, BYTES("old"), BYTES("1"));
    for (int takes_over = false; takes_over <= true; takes_over++) {
        struct store *store = scratch.store, *successor = store->open_successor(store);
        CHECK(!list_records(&test->arena, successor, NO_BYTES).size);
        write_record(successor, BYTES("new"), BYTES("2"));
        struct bytes expected =
            list_records(&test->arena, takes_over ? successor : store, NO_BYTES);
        store->close_successor(store, successor, takes_over);
        CHECK(bytes_equal(list_records(&test->arena, store, NO_BYTES), expected));
        scratch_store_reopen(&scratch);
        CHECK(bytes_equal(list_records(&test->arena, scratch.store, NO_BYTES), expected));
    }
    scratch_store_remove(&scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_match_a_sorted_array),
        cmocka_unit_test(the_map_grows_in_the_middle_of_a_batch),
        cmocka_unit_test(a_successor_replaces_all_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
