/* Past versions, through checkpoints, names, retention and purges, against a record of them all. */
#include "state/keys.h"
#include "state/past.h"
#include "state/retention.h"
#include "unit/machine.h"
#include "unit/random_op.h"

#define STEPS 120
#define RETENTION_MS 1000UL

static const char *const names[] = {"draft", "sent", "final"};

struct record_of_versions {
    struct bytes key;
    struct model texts[STEPS + 1];
    bool exists[STEPS + 1];
    uint64_t times_ms[STEPS];
    uint64_t version, named[COUNT_OF(names)];
};

static struct document *document_of(struct bytes key)
{
    return document_find(machine.state, key);
}

/* Returns how many steps it took, or 0 if the version is not kept. */
static size_t replay_whole(struct replay *replay, struct bytes key)
{
    struct error error;
    for (size_t steps = 1; replay_step(replay, machine.state, key, &error); steps++)
        if (replay_is_done(replay))
            return steps;
    CHECK(error.code == ERR_HISTORY_TRIMMED);
    return 0;
}

static bool is_named(const struct record_of_versions *record, uint64_t version)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (record->named[i] == version)
            return true;
    return false;
}

static void check_version(struct arena *arena, const struct record_of_versions *record,
                          uint64_t version)
{
    struct replay replay = {.target = version};
    bool is_kept = version >= document_of(record->key)->oldest_version || is_named(record, version);
    CHECK(is_kept == (replay_whole(&replay, record->key) > 0));
    CHECK(!is_kept ||
          (record->exists[version] == (replay.content.type != TYPE_NONE) &&
           models_equal(model_of_rope(arena, &replay.content.rope), record->texts[version])));
    replay_free(&replay);
}

static void check_time(const struct record_of_versions *record, uint64_t time_ms)
{
    struct document *document = document_of(record->key);
    uint64_t expected = 0;
    while (expected < record->version && record->times_ms[expected] <= time_ms)
        expected++;
    CHECK((time_ms < document->cut_ms) == (expected < document->oldest_version));
    CHECK(past_version_at(machine.state, document, time_ms) ==
          MAX(expected, document->oldest_version));
}

static void note_version(struct arena *arena, struct record_of_versions *record)
{
    if (document_of(record->key)->version == record->version)
        return;
    record->times_ms[record->version++] = machine.time_ms;
    record->texts[record->version] = model_of_rope(arena, machine_text(record->key));
    record->exists[record->version] = document_of(record->key)->type;
}

static void edit(struct test_case *test, struct bytes key)
{
    /* Large changes, so that checkpoints come soon. */
    size_t longest = chance(test, 30) ? 2500 : 4;
    struct op_shape shape = {u"a한\n", 3, longest, 2 * longest, 20, 5, 10};
    if (!document_of(key)->type)
        machine_edit(&test->arena, "ada", REQUEST_CREATE, key, random_document(test, &shape, 3));
    else if (chance(test, 4))
        machine_edit(&test->arena, "ada", REQUEST_DELETE, key, (struct delta){0});
    else
        machine_edit(&test->arena, "ada", REQUEST_OP, key,
                     random_op(test, &shape, rope_length(machine_text(key))));
}

static void change_name(struct test_case *test, struct record_of_versions *record)
{
    size_t number = below(test, COUNT_OF(names));
    bool removes = chance(test, 30);
    struct request request =
        request_from("ada", removes ? REQUEST_UNNAME_VERSION : REQUEST_NAME_VERSION, record->key);
    request.name = bytes_of(names[number]);
    request.version = below(test, record->version + 1);
    bool is_allowed = removes ? record->named[number] != CURRENT_VERSION
                              : request.version >= document_of(record->key)->oldest_version ||
                                    is_named(record, request.version);
    CHECK(is_allowed == !machine_submit(&test->arena, request).code);
    if (is_allowed)
        record->named[number] = removes ? CURRENT_VERSION : request.version;
}

static void sweep(struct arena *arena)
{
    struct effects effects = {0};
    machine.state->sweep.pause_ms = 0;
    retention_sweep(machine.state, machine.time_ms, RETENTION_MS, &effects);
    state_apply(machine.state, 1, entry_of(arena, NO_BYTES, &effects));
}

static bool add_size(void *size_bytes, struct record record)
{
    *(size_t *)size_bytes += record.key.size + record.value.size;
    return true;
}

static size_t stored_bytes(enum record_kind kind, struct bytes key)
{
    struct record_key prefix;
    size_t size_bytes = 0;
    store_scan(machine.state->store, record_key_numbered(&prefix, kind, document_of(key)->number),
               add_size, &size_bytes);
    return size_bytes;
}

static void forget_names(struct record_of_versions *record)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        record->named[i] = CURRENT_VERSION;
}

static void take_step(struct test_case *test, struct record_of_versions *record)
{
    struct arena *arena = &test->arena;
    uint64_t oldest = document_of(record->key)->oldest_version;
    /* Now and then a leader's clock is behind the last one's. */
    machine.time_ms += chance(test, 5) ? -below(test, 300) : below(test, 100);
    if (chance(test, 70) || !record->version) {
        edit(test, record->key);
    } else if (chance(test, 50)) {
        change_name(test, record);
    } else if (chance(test, 95)) {
        sweep(arena);
        for (uint64_t version = oldest; version < document_of(record->key)->oldest_version;
             version++)
            CHECK(record->times_ms[version] <= machine.time_ms - RETENTION_MS);
    } else {
        CHECK(!machine_submit(arena, request_from("ada", REQUEST_PURGE, record->key)).code);
        forget_names(record);
    }
    note_version(arena, record);
}

PROPERTY(every_version_that_is_kept_reads_as_it_was, 25)
{
    struct arena *arena = &test->arena;
    machine_set_up(NULL);
    machine.time_ms = 1000000;
    struct record_of_versions record = {.key = new_document_key(arena)};
    forget_names(&record);
    for (int step = 0; step < STEPS; step++) {
        take_step(test, &record);
        if (chance(test, 25))
            chance(test, 20) ? machine_restart() : (void)machine_merge();
        if (chance(test, 20))
            documents_evict(machine.state, 0);
        check_version(arena, &record, below(test, record.version + 1));
        check_time(&record, machine.time_ms - below(test, 3 * RETENTION_MS));
    }

    /* Within twice the retention only the names keep anything, and then nothing does. */
    machine_merge();
    for (int round = 0; round < 2; round++) {
        machine.time_ms += 2 * RETENTION_MS;
        sweep(arena);
    }
    machine_restart();
    CHECK(document_of(record.key)->oldest_version == record.version);
    for (uint64_t version = 0; version <= record.version; version++)
        check_version(arena, &record, version);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct request request = request_from("ada", REQUEST_UNNAME_VERSION, record.key);
        request.name = bytes_of(names[i]);
        machine_submit(arena, request);
    }
    machine_merge();
    CHECK(!stored_bytes(RECORD_HISTORY, record.key) && !stored_bytes(RECORD_NAMES, record.key));
    CHECK(stored_bytes(RECORD_CHECKPOINT, record.key) <
          stored_bytes(RECORD_CHUNK, record.key) + 64);
    machine_tear_down(NULL);
}

EXAMPLE(keystrokes_are_cheap_to_keep_and_to_replay)
{
    const size_t keystrokes = 30000;
    struct arena entries;
    arena_init(&entries);
    machine_set_up(NULL);
    struct bytes key = new_document_key(&test->arena);
    machine_edit(&entries, "ada", REQUEST_CREATE, key, (struct delta){0});
    for (size_t typed = 0; typed < keystrokes; typed++, arena_clear(&entries)) {
        machine.time_ms += 100 + below(test, 200);
        machine_edit(&entries, "ada", REQUEST_OP, key,
                     splice(&entries, below(test, typed + 1), 0, BYTES("x")));
        if (typed % 1000 == 0)
            machine_merge();
    }
    machine_restart();
    CHECK(stored_bytes(RECORD_HISTORY, key) + stored_bytes(RECORD_CHECKPOINT, key) <
          32 * keystrokes);
    for (uint64_t version = 1; version < keystrokes; version += 997) {
        struct replay replay = {.target = version};
        size_t steps = replay_whole(&replay, key);
        CHECK(steps && steps < 12 && rope_length(&replay.content.rope) == version - 1);
        replay_free(&replay);
    }
    arena_free(&entries);
    machine_tear_down(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_version_that_is_kept_reads_as_it_was),
        cmocka_unit_test(keystrokes_are_cheap_to_keep_and_to_replay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
