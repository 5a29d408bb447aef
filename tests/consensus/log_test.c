/* The log's files: what a crash may leave is repaired, and anything else stops the node. */
#include "consensus/instant_log.h"
#include "sim/child.h"
#include "sim/testing.h"

#define RECORDS 8 /* of one entry each: three segments, the last with two */
#define PAYLOAD "a payload of some size"

static void open_and_close(void *disk)
{
    log_close(open_at(disk, 0, 0));
}

static void write_entry(struct log *log, uint64_t index, uint64_t term)
{
    log_put(log, index, (struct entry){term, ENTRY_COMMAND, BYTES(PAYLOAD)});
    log_flush(log);
}

struct fixture {
    struct memory_disk disk;
    struct record_place records[RECORDS + 1]; /* by index */
};

/* Each entry's term equals its index. */
static int write_log(void **state)
{
    struct fixture *fixture = *state = NEW(struct fixture);
    logging_configure("test", LOG_ERROR, LOG_AS_TEXT);
    memory_disk_init(&fixture->disk);
    consensus_prepare_disk(&fixture->disk.disk);
    struct log *log = open_at(&fixture->disk, 0, 0);
    for (uint64_t index = 1; index <= RECORDS; index++) {
        size_t before = log_disk_bytes(log);
        write_entry(log, index, index);
        struct segment_range written = log_written_segments(log);
        size_t size = log_disk_bytes(log) - before;
        fixture->records[index] =
            (struct record_place){written.last, written.end_offset - size, size};
    }
    log_close(log);
    assert_true(fixture->records[RECORDS].segment == 3 && fixture->records[RECORDS].offset);
    return 0;
}

static int free_log(void **state)
{
    struct fixture *fixture = *state;
    memory_disk_free(&fixture->disk);
    free(fixture);
    return 0;
}

static struct buffer *file_of(struct memory_disk *disk, uint64_t segment)
{
    return memory_disk_file(disk, segment_name(segment).text);
}

static void expect_entries(struct log *log, uint64_t last)
{
    assert_int_equal(log_last_index(log), last);
    for (uint64_t index = log_first_index(log); index <= last; index++) {
        struct entry entry = log_get(log, index);
        assert_int_equal(entry.term, index);
        assert_true(bytes_equal(entry.payload, BYTES(PAYLOAD)));
    }
}

enum tear {
    FILE_ENDS_THERE,
    ZEROS_FROM_THERE,
    ZEROS_UP_TO_THERE,
    TEARS
};

/* Makes the disk as it was during the write of entry `index`. */
static void tear(struct memory_disk *disk, struct record_place place, enum tear how, size_t byte)
{
    for (uint64_t later = place.segment + 1; file_of(disk, later); later++)
        disk->disk.remove(&disk->disk, segment_name(later).text);
    segment_note_newest(&disk->disk, MAX(1, place.segment - !place.offset));
    struct buffer *file = file_of(disk, place.segment);
    file->size = place.offset + (how == FILE_ENDS_THERE ? byte : place.size);
    if (how == ZEROS_FROM_THERE)
        memset(file->data + place.offset + byte, 0, place.size - byte);
    if (how == ZEROS_UP_TO_THERE) /* the high bytes of its size are zeros anyway */
        memset(file->data + place.offset, 0, MAX(byte, sizeof(uint32_t)));
}

static void expect_tear_to_be_cut(struct fixture *fixture, uint64_t index, enum tear how,
                                  size_t byte)
{
    struct memory_disk disk;
    memory_disk_copy(&disk, &fixture->disk);
    tear(&disk, fixture->records[index], how, byte);
    struct log *log = open_at(&disk, 0, 0);
    expect_entries(log, index - 1);
    for (uint64_t again = index; again <= RECORDS; again++)
        write_entry(log, again, again);
    log_close(log);
    log = open_at(&disk, 0, 0);
    expect_entries(log, RECORDS);
    log_close(log);
    memory_disk_free(&disk);
}

static void a_write_torn_at_any_byte_is_cut(void **state)
{
    struct fixture *fixture = *state;
    for (uint64_t index = 1; index <= RECORDS; index++)
        for (size_t byte = 0; byte < fixture->records[index].size; byte++)
            for (enum tear how = 0; how < TEARS; how++)
                expect_tear_to_be_cut(fixture, index, how, byte);
}

static void expect_damage_to_stop(struct memory_disk *disk, uint64_t segment, size_t offset)
{
    uint8_t *byte = (uint8_t *)file_of(disk, segment)->data + offset;
    *byte ^= 1U << offset % 8;
    child_expect_failure(open_and_close, disk, segment_name(segment).text);
    *byte ^= 1U << offset % 8;
}

static void damage_to_any_byte_before_the_last_write_stops_the_node(void **state)
{
    struct fixture *fixture = *state;
    struct record_place last = fixture->records[RECORDS];
    for (uint64_t segment = 1; segment <= last.segment; segment++) {
        size_t size =
            segment == last.segment ? last.offset : file_of(&fixture->disk, segment)->size;
        for (size_t offset = 0; offset < size; offset++)
            expect_damage_to_stop(&fixture->disk, segment, offset);
    }
}

static void a_segment_that_is_short_or_missing_stops_the_node(void **state)
{
    struct fixture *fixture = *state;
    struct memory_disk *disk = &fixture->disk;
    struct record_place record = fixture->records[5];
    file_of(disk, record.segment)->size = record.offset + 1 + sizeof(uint32_t);
    child_expect_failure(open_and_close, disk, "segment-000000000002 is damaged");
    file_of(disk, record.segment)->size = record.offset;
    child_expect_failure(open_and_close, disk, "lacks entries before 7, in segment-000000000003");
    disk->disk.remove(&disk->disk, segment_name(2).text);
    child_expect_failure(open_and_close, disk, "segment-000000000002 is missing");
    disk->disk.remove(&disk->disk, segment_name(1).text);
    child_expect_failure(open_and_close, disk, "part of the log is missing");
}

static void a_lost_newest_segment_stops_the_node(void **state)
{
    struct memory_disk *disk = &((struct fixture *)*state)->disk;
    disk->disk.remove(&disk->disk, segment_name(3).text);
    child_expect_failure(open_and_close, disk, "segment-000000000003 is missing");
    disk->disk.remove(&disk->disk, "newest");
    child_expect_failure(open_and_close, disk, "'newest' is missing");
}

static void a_segment_that_was_begun_just_before_a_crash_is_noted(void **state)
{
    struct memory_disk *disk = &((struct fixture *)*state)->disk;
    segment_note_newest(&disk->disk, 2);
    struct log *log = open_at(disk, 0, 0);
    expect_entries(log, RECORDS);
    log_close(log);
    a_lost_newest_segment_stops_the_node(state);
}

static void a_record_in_the_wrong_place_stops_the_node(void **state)
{
    struct memory_disk *disk = &((struct fixture *)*state)->disk;
    disk->disk.write(&disk->disk, segment_name(2).text, 0, buffer_bytes(file_of(disk, 1)));
    child_expect_failure(open_and_close, disk, "segment-000000000002 is damaged");
}

static void replaced_entries_stay_replaced(void **state)
{
    struct memory_disk *disk = &((struct fixture *)*state)->disk;
    struct log *log = open_at(disk, 0, 0);
    write_entry(log, 2, 20);
    write_entry(log, 3, 20);
    /* The next segment has only replaced entries, which must not come back as the first. */
    assert_int_equal(log_oldest_segment_end(log), 1);
    log_discard_oldest_segment(log);
    log_close(log);

    log = open_at(disk, 2, 20);
    assert_true(log_first_index(log) == 2 && log_last_index(log) == 3);
    assert_true(log_get(log, 2).term == 20 && log_get(log, 3).term == 20);
    log_close(log);
}

static void expect_fresh_start(struct fixture *fixture, uint64_t index, uint64_t term)
{
    struct memory_disk disk;
    memory_disk_copy(&disk, &fixture->disk);
    struct log *log = open_at(&disk, index, term);
    assert_true(log_first_index(log) == index + 1 && log_last_index(log) == index);
    write_entry(log, index + 1, index + 1);
    log_close(log);
    log = open_at(&disk, index, term);
    expect_entries(log, index + 1);
    log_close(log);
    memory_disk_free(&disk);
}

static void a_log_that_does_not_continue_the_store_starts_afresh(void **state)
{
    expect_fresh_start(*state, RECORDS + 5, RECORDS);
    expect_fresh_start(*state, 4, 5);
}

#define LOG_TEST(name) cmocka_unit_test_setup_teardown(name, write_log, free_log)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        LOG_TEST(a_write_torn_at_any_byte_is_cut),
        LOG_TEST(damage_to_any_byte_before_the_last_write_stops_the_node),
        LOG_TEST(a_segment_that_is_short_or_missing_stops_the_node),
        LOG_TEST(a_lost_newest_segment_stops_the_node),
        LOG_TEST(a_segment_that_was_begun_just_before_a_crash_is_noted),
        LOG_TEST(a_record_in_the_wrong_place_stops_the_node),
        LOG_TEST(replaced_entries_stay_replaced),
        LOG_TEST(a_log_that_does_not_continue_the_store_starts_afresh),
    };
    return RUN_TESTS(tests, argc, argv);
}
