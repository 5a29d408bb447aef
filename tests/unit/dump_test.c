/* A dump copies a store exactly, and no series of parts but the true one passes for it. */
#include "store/dump.h"
#include "unit/scratch_store.h"

#define PART_BYTES 300
#define MOST_PARTS 64

struct dump {
    struct bytes items[MOST_PARTS];
    size_t count;
};

/* Any two of them fill a part. */
static void write_random_records(struct test_case *test, struct store *store, size_t count)
{
    struct batch batch = {0};
    while (count--) {
        struct bytes key = random_bytes(test, 8);
        batch_put(&batch, key, random_bytes(test, PART_BYTES / 2 + below(test, PART_BYTES)));
    }
    write_batch(store, &batch);
}

static struct bytes read_part(struct arena *arena, struct dump_reader *reader)
{
    struct buffer part = {0};
    CHECK(dump_read_part(reader, PART_BYTES, &part));
    return buffer_move(&part, arena);
}

/* Has at least three parts. */
static struct dump random_dump(struct test_case *test)
{
    struct scratch_store scratch = scratch_store_create();
    write_random_records(test, scratch.store, 6 + below(test, 10));
    struct dump dump = {0};
    struct dump_reader reader;
    for (dump_reader_open(&reader, scratch.store); !reader.finished;)
        dump.items[dump.count++] = read_part(&test->arena, &reader);
    dump_reader_close(&reader);
    scratch_store_remove(&scratch);
    CHECK(dump.count >= 3);
    return dump;
}

/* The number of parts that pass, before one is refused. */
static size_t count_accepted(const struct dump *dump)
{
    struct dump_checker checker = {0};
    struct bytes steps;
    size_t accepted = 0;
    while (accepted < dump->count && !dump_check_part(&checker, dump->items[accepted], &steps))
        accepted++;
    return accepted;
}

static size_t count_accepted_with(struct dump dump, size_t place, struct bytes part)
{
    dump.items[place] = part;
    dump.count = MAX(dump.count, place + 1);
    return count_accepted(&dump);
}

PROPERTY(a_copy_equals_the_store_as_it_was_when_the_dump_began, 30)
{
    struct scratch_store source = scratch_store_create(), copy = scratch_store_create();
    write_random_records(test, source.store, chance(test, 25) ? below(test, 2) : below(test, 20));
    struct bytes expected = list_records(&test->arena, source.store, NO_BYTES);

    struct dump_reader reader;
    struct dump_checker checker = {0};
    for (dump_reader_open(&reader, source.store); !reader.finished;) {
        write_random_records(test, source.store, 2);
        CHECK(!dump_write_part(&checker, read_part(&test->arena, &reader), copy.store));
        /* This is how a receiver knows that the last parts are lost. */
        CHECK(checker.finished == reader.finished);
    }
    dump_reader_close(&reader);
    CHECK(bytes_equal(list_records(&test->arena, copy.store, NO_BYTES), expected));
    scratch_store_remove(&source);
    scratch_store_remove(&copy);
}

/* A later part stands in a place when some are lost, and an earlier one when it is repeated. */
PROPERTY(a_lost_repeated_or_foreign_part_is_noticed, 30)
{
    struct dump dump = random_dump(test), other = random_dump(test);
    CHECK(count_accepted(&dump) == dump.count);
    for (size_t place = 0; place <= dump.count; place++) {
        for (size_t i = 0; i < dump.count; i++)
            CHECK(i == place || count_accepted_with(dump, place, dump.items[i]) == place);
        /* Any dump's first part is a good start, so there it is the second that gives it away. */
        for (size_t i = 0; i < other.count; i++)
            CHECK(count_accepted_with(dump, place, other.items[i]) == (place || i ? place : 1));
    }
}

PROPERTY(damage_to_any_byte_of_a_part_is_noticed, 10)
{
    struct dump dump = random_dump(test);
    for (size_t place = 0; place < dump.count; place++) {
        struct bytes part = dump.items[place];
        uint8_t *damaged = arena_allocate(&test->arena, part.size + 1);
        memcpy(damaged, part.data, part.size);
        damaged[part.size] = 0;
        CHECK(count_accepted_with(dump, place, (struct bytes){(char *)damaged, part.size + 1}) ==
              place);
        for (size_t i = 0; i < part.size; i++) {
            CHECK(count_accepted_with(dump, place, (struct bytes){part.data, i}) == place);
            damaged[i] ^= 1U << below(test, 8);
            CHECK(count_accepted_with(dump, place, (struct bytes){(char *)damaged, part.size}) ==
                  place);
            damaged[i] = (uint8_t)part.data[i];
        }
    }
}

EXAMPLE(a_refused_part_writes_nothing)
{
    struct dump dump = random_dump(test);
    struct scratch_store copy = scratch_store_create();
    struct dump_checker checker = {0};
    CHECK(!dump_write_part(&checker, dump.items[0], copy.store));
    struct bytes before = list_records(&test->arena, copy.store, NO_BYTES);
    CHECK(dump_write_part(&checker, dump.items[2], copy.store));
    CHECK(bytes_equal(list_records(&test->arena, copy.store, NO_BYTES), before));
    scratch_store_remove(&copy);
}

static void check_reading_fails(struct dump_reader *reader, const char *problem, bool is_damage)
{
    struct buffer part = {0};
    CHECK(!dump_read_part(reader, PART_BYTES, &part) && !part.size && !reader->finished);
    CHECK(strstr(buffer_string(&reader->problem), problem) && reader->found_damage == is_damage);
    dump_reader_close(reader);
}

EXAMPLE(a_damaged_record_is_not_passed_on)
{
    struct scratch_store scratch = scratch_store_create();
    struct batch batch = {0};
    batch_put(&batch, BYTES("a"), random_bytes(test, 10));
    batch_put(&batch, BYTES("b"), BYTES("damaged"));
    batch.steps.data[batch.steps.size - 1] = '!';
    write_batch(scratch.store, &batch);

    struct dump_reader reader;
    dump_reader_open(&reader, scratch.store);
    check_reading_fails(&reader, "record 62 is damaged", true);
    scratch_store_remove(&scratch);
}

EXAMPLE(a_dump_fails_if_the_store_grows_under_it)
{
    struct scratch_store scratch = scratch_store_create();
    write_random_records(test, scratch.store, 6);
    struct dump_reader reader;
    dump_reader_open(&reader, scratch.store);
    read_part(&test->arena, &reader);
    write_record(scratch.store, BYTES("large"), random_bytes(test, 2 * MIB));
    check_reading_fails(&reader, "the store grew", false);
    scratch_store_remove(&scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_equals_the_store_as_it_was_when_the_dump_began),
        cmocka_unit_test(a_lost_repeated_or_foreign_part_is_noticed),
        cmocka_unit_test(damage_to_any_byte_of_a_part_is_noticed),
        cmocka_unit_test(a_refused_part_writes_nothing),
        cmocka_unit_test(a_damaged_record_is_not_passed_on),
        cmocka_unit_test(a_dump_fails_if_the_store_grows_under_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
