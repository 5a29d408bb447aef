/* Dropping the merged part of a log keeps all later entries, wherever the power fails. */
#include "consensus/instant_log.h"
#include "sim/testing.h"

#define MAX_INDEX 24

struct trial {
    struct storage_watcher watcher;
    struct memory_disk disk;
    struct random random;
    uint64_t terms[MAX_INDEX + 1], last, merged;
    size_t crashes;
};

/* Some records hold several entries, and some replace earlier ones. */
static void write_log(struct trial *trial)
{
    struct log *log = open_at(&trial->disk, 0, 0);
    uint64_t term = 1, wanted = random_between(&trial->random, 1, MAX_INDEX);
    while (trial->last < wanted) {
        if (trial->last && random_chance(&trial->random, 15)) {
            trial->last -= random_between(&trial->random, 1, MIN(trial->last, 5));
            term++;
        }
        trial->terms[++trial->last] = term;
        log_put(log, trial->last, (struct entry){term, ENTRY_COMMAND, BYTES("payload")});
        if (trial->last == wanted || random_chance(&trial->random, 50))
            log_flush(log);
    }
    log_close(log);
}

static void expect_later_entries(const struct trial *trial, struct memory_disk *disk)
{
    struct log *log = open_at(disk, trial->merged, trial->terms[trial->merged]);
    assert_int_equal(log_last_index(log), trial->last);
    for (uint64_t index = trial->merged + 1; index <= trial->last; index++) {
        assert_int_equal(log_get(log, index).term, trial->terms[index]);
        assert_true(bytes_equal(log_get(log, index).payload, BYTES("payload")));
    }
    log_close(log);
}

static size_t count_payloads(const struct memory_disk *disk)
{
    size_t count = 0;
    VECTOR_EACH (file, disk->files)
        for (size_t i = 0; i < file->contents.size; i++)
            count +=
                bytes_start_with(bytes_from(buffer_bytes(&file->contents), i), BYTES("payload"));
    return count;
}

/* The node can start from what a crash leaves, and a second attempt finishes the job. */
static void expect_recovery(struct trial *trial)
{
    struct memory_disk disk;
    memory_disk_copy(&disk, &trial->disk);
    expect_later_entries(trial, &disk);
    assert_int_equal(log_drop_merged(&disk.disk, trial->merged, trial->terms[trial->merged]),
                     trial->last - trial->merged);
    assert_int_equal(count_payloads(&disk), trial->last - trial->merged);
    expect_later_entries(trial, &disk);
    memory_disk_free(&disk);
    trial->crashes++;
}

static void crash_here(struct storage_watcher *watcher, enum storage_step step, bool is_done)
{
    struct trial *trial = CONTAINER_OF(watcher, struct trial, watcher);
    /* The steps after a torn write would never have come. */
    if (!trial->disk.tearing || (step == STEP_WRITE_LOG && is_done))
        expect_recovery(trial);
}

static void a_crash_at_any_step_loses_no_later_entry(void **state)
{
    (void)state;
    size_t crashes = 0, seeds = number_from_environment("CASES", 400);
    logging_configure("test", LOG_ERROR, LOG_AS_TEXT);
    for (uint64_t seed = 0; seed < seeds; seed++) {
        struct trial trial = {.watcher.notice = crash_here, .random = {seed}};
        memory_disk_init(&trial.disk);
        consensus_prepare_disk(&trial.disk.disk);
        write_log(&trial);
        trial.merged = random_between(&trial.random, 0, trial.last);
        trial.disk.watcher = &trial.watcher;
        trial.disk.tearing = seed % 2 ? &trial.random : NULL;
        log_drop_merged(&trial.disk.disk, trial.merged, trial.terms[trial.merged]);
        crashes += trial.crashes;
        memory_disk_free(&trial.disk);
    }
    assert_true(crashes > seeds);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_crash_at_any_step_loses_no_later_entry)};
    return RUN_TESTS(tests, argc, argv);
}
