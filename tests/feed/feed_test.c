/* The feed against a list, on two replicas: one merges and crashes at random, and one merges once.
 */
#include "state/feed/feed.h"
#include "unit/machine.h"

#define ENTRIES 1500
#define DOCUMENTS 40
#define MOST_PER_ENTRY 5

struct trial {
    struct test_case *test;
    struct state *twin;
    struct bytes log[2 * ENTRIES], keys[DOCUMENTS];
    uint64_t versions[DOCUMENTS], first_index;
    size_t log_count, event_count;
    struct feed_event *events;
    struct batch batch;
    bool is_frozen;
};

static void append(struct trial *trial, struct effects *effects)
{
    struct bytes entry = entry_of(&trial->test->arena, NO_BYTES, effects);
    trial->log[trial->log_count++] = entry;
    state_apply(machine.state, 1, entry);
    state_apply(trial->twin, 1, entry);
}

static void add_edit(struct trial *trial, struct effects *effects, struct feed_event *event)
{
    size_t document = below(trial->test, DOCUMENTS);
    struct edit edit = {.version = trial->versions[document]++, .author.user = BYTES("ada")};
    edit.kind = edit.version % 2 ? EDIT_DELETE : EDIT_CREATE;
    edit.type = edit.version % 2 ? TYPE_NONE : TYPE_RICH_TEXT;
    effect_edit(effects, trial->keys[document], &edit, 0);
    event->kind = (enum event_kind)edit.kind;
    event->version = edit.version;
    event->subject = trial->keys[document];
}

/* The list has a message's payload as its subject. */
static void add_events(struct trial *trial, unsigned message_percent)
{
    struct test_case *test = trial->test;
    struct effects effects = {0};
    for (size_t count = 1 + below(test, MOST_PER_ENTRY); count; count--) {
        struct feed_event *event = &trial->events[trial->event_count++];
        *event = (struct feed_event){EVENT_MESSAGE, machine.state->meta.index + 1,
                                     .time_ms = machine.time_ms};
        if (!chance(test, message_percent)) {
            add_edit(trial, &effects, event);
            continue;
        }
        event->subject = random_bytes(test, 1 + below(test, 4000));
        effect_message(&effects, BYTES("ada"), BYTES("notes"), NO_BYTES, event->subject);
    }
    append(trial, &effects);
}

static void sweep(struct trial *trial, uint64_t kept_ms)
{
    struct effects effects = {0};
    uint64_t start = feed_start(machine.state);
    feed_sweep(machine.state, machine.time_ms, kept_ms, &effects);
    append(trial, &effects);
    for (; start < feed_start(machine.state); start++)
        CHECK(trial->events[start].time_ms + kept_ms < machine.time_ms);
}

static void advance_merge(struct trial *trial)
{
    if (trial->is_frozen) {
        write_batch(machine.disk.store, &trial->batch);
        state_note_merged(machine.state);
    } else {
        state_freeze(machine.state, &trial->batch);
    }
    trial->is_frozen = !trial->is_frozen;
}

static void crash(struct trial *trial)
{
    batch_free(&trial->batch);
    trial->is_frozen = false;
    machine_reopen();
    for (size_t i = machine.state->meta.index - trial->first_index; i < trial->log_count; i++)
        state_apply(machine.state, 1, trial->log[i]);
}

static void check_events(struct trial *trial)
{
    struct state *state = machine.state;
    CHECK(feed_end(state) == trial->event_count);
    for (uint64_t position = feed_start(state); position < trial->event_count; position++) {
        struct feed_run run = feed_after(state, position);
        const struct feed_event *event = run.items, *expected = &trial->events[position];
        bool ends_commit =
            position + 1 == trial->event_count || expected[1].log_index > expected->log_index;
        CHECK(event->kind == expected->kind && event->log_index == expected->log_index &&
              event->time_ms == expected->time_ms && event->version == expected->version);
        CHECK(
            bytes_equal(expected->subject, event->kind == EVENT_MESSAGE
                                               ? feed_message_of(&trial->test->arena, event).packed
                                               : event->subject));
        CHECK(run.count > 1 || ends_commit);
        if (ends_commit && event->log_index >= state->merged_index)
            CHECK(feed_end_at(state, event->log_index) == position + 1);
    }
}

static struct bytes stored_feed(struct trial *trial, struct store *store)
{
    return list_records(&trial->test->arena, store, (struct bytes){&(char){RECORD_FEED}, 1});
}

static void run_entries(struct trial *trial)
{
    struct test_case *test = trial->test;
    unsigned message_percent = PICK(test, ((unsigned[]){0, 5}));
    uint64_t kept_ms = PICK(test, ((uint64_t[]){20, 5000, 100000000}));
    for (size_t i = 0; i < ENTRIES; i++) {
        machine.time_ms += (below(test, 1000) ? below(test, 20) : 4000000) - 5;
        add_events(trial, message_percent);
        if (chance(test, 2))
            advance_merge(trial);
        if (chance(test, 2))
            sweep(trial, kept_ms);
        if (!below(test, 300))
            crash(trial);
        if (!below(test, 300))
            check_events(trial);
    }
    if (trial->is_frozen)
        advance_merge(trial);
}

PROPERTY(replicas_store_the_same_feed_whenever_they_merge, 8)
{
    struct scratch_store twins_disk = founded_store();
    machine_set_up(NULL);
    machine.time_ms = 1800000000000;
    struct trial trial = {.test = test, .twin = state_open(twins_disk.store, NULL)};
    trial.first_index = trial.twin->meta.index;
    trial.events = arena_allocate(&test->arena, sizeof *trial.events * ENTRIES * MOST_PER_ENTRY);
    for (size_t i = 0; i < DOCUMENTS; i++)
        trial.keys[i] = new_document_key(&test->arena);
    run_entries(&trial);

    machine_restart();
    check_events(&trial);
    state_freeze(trial.twin, &trial.batch);
    write_batch(twins_disk.store, &trial.batch);
    CHECK(bytes_equal(stored_feed(&trial, machine.disk.store),
                      stored_feed(&trial, twins_disk.store)));

    /* Once all is too old, only the bounds are left. */
    machine.time_ms += 100000;
    sweep(&trial, 1000);
    machine_restart();
    CHECK(feed_start(machine.state) == trial.event_count);
    CHECK(stored_feed(&trial, machine.disk.store).size < 16);

    state_close(trial.twin);
    scratch_store_remove(&twins_disk);
    machine_tear_down(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replicas_store_the_same_feed_whenever_they_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
