/* Freezing, merging, evicting and crashing at any moment must not show. The state that goes through
 * them is compared with a twin that applies the same log and keeps everything in memory. */
#include "unit/machine.h"
#include "unit/random_op.h"

#define STEPS 150

static const char *const users[] = {"ada", "bob", "cy"};
static const char *const documents[] = {"notes", "notes2", "plans"};

struct trial {
    struct test_case *test;
    struct state *twin;
    struct bytes log[STEPS];
    uint64_t first_index;
    struct request requests[STEPS];
    size_t request_count;
    struct batch batch; /* frozen, and not yet written */
};

static void describe_document(struct buffer *out, struct state *state, struct bytes key)
{
    struct document *document = document_find(state, key);
    const struct rope *rope = document_text(state, document);
    pack_uint(out, document->type);
    pack_uint(out, document->version);
    pack_uint(out, document->created_version);
    pack_uint(out, rope->last_row_id);
    for (struct chunk_node *node = chunk_tree_first(&rope->tree); node;
         node = chunk_tree_next(node))
        chunk_pack(out, node->chunk);
    VECTOR_EACH (lock, document->locks) {
        pack_uint(out, (*lock)->fence);
        pack_uint(out, (*lock)->session->id);
        pack_uint(out, (*lock)->extent.range.start);
        pack_uint(out, (*lock)->extent.range.end);
    }
    for (uint64_t version = 0; version < document->version; version++)
        describe_edit(out, document_edit(state, document, version));
}

static struct bytes describe_state(struct arena *arena, struct state *state)
{
    struct batch batch = {0};
    struct buffer *out = &batch.steps;
    meta_store(&state->meta, &batch);
    for (size_t i = 0; i < COUNT_OF(documents); i++)
        describe_document(out, state, bytes_of(documents[i]));
    for (struct session *session = state->sessions_by_id; session; session = session->hh.next) {
        pack_uint(out, session->id);
        pack_binary(out, (struct bytes){session->key, sizeof session->key});
        pack_string(out, session->user);
        pack_uint(out, session->ttl_ms);
        pack_uint(out, session->deadline_ms);
        pack_bool(out, session->had_grace);
    }
    return buffer_move(out, arena);
}

static void check_states_are_equal(struct trial *trial)
{
    struct arena *arena = &trial->test->arena;
    CHECK(bytes_equal(describe_state(arena, machine.state), describe_state(arena, trial->twin)));
}

static struct request random_request(struct trial *trial)
{
    static const enum request_kind kinds[] = {
        REQUEST_OP,   REQUEST_OP,     REQUEST_OP,    REQUEST_OP,  REQUEST_OP,     REQUEST_OP,
        REQUEST_OP,   REQUEST_OP,     REQUEST_OP,    REQUEST_OP,  REQUEST_LOCK,   REQUEST_LOCK,
        REQUEST_LOCK, REQUEST_UNLOCK, REQUEST_RENEW, REQUEST_END, REQUEST_DELETE, REQUEST_CREATE};
    struct test_case *test = trial->test;
    struct bytes key = bytes_of(PICK(test, documents));
    const struct document *document = document_find(trial->twin, key);
    size_t length = rope_length(&document->rope), longest = chance(test, 25) ? 1000 : 5;
    const char *user = PICK(test, users);
    struct request request =
        request_from(user, document->type ? PICK(test, kinds) : REQUEST_CREATE, key);
    /* An older version makes the decision read history, and may well get it refused. */
    request.version =
        document->version - (chance(test, 20) ? below(test, document->version + 1) : 0);
    request.ttl_ms = SESSION_MIN_TTL_MS + below(test, SESSION_GRACE_MS);
    request.range.start = request.range.end = below(test, length + 1);

    struct op_shape shape = {u"aa한한\n", 3, longest, longest, 20, 5, longest};
    if (request.kind == REQUEST_CREATE)
        request.delta = random_document(test, &shape, below(test, 6));
    else if (request.kind == REQUEST_OP)
        request.delta = random_op(test, &shape, length);
    else if (request.kind == REQUEST_UNLOCK && document->locks.count)
        request.fence = document->locks.items[0]->fence;
    return request;
}

/* Deciding alike also shows that both remember the same edits and refusals for a resend. */
static struct bytes decide_next(struct trial *trial)
{
    struct test_case *test = trial->test;
    bool resends = trial->request_count && chance(test, 25);
    struct request request =
        resends ? trial->requests[below(test, trial->request_count)] : random_request(trial);
    request.is_resend = chance(test, 50);
    trial->requests[trial->request_count++] = request;
    struct bytes entry = decide_entry(&test->arena, machine.state, request);
    CHECK(bytes_equal(entry, decide_entry(&test->arena, trial->twin, request)));
    return entry;
}

static struct bytes next_entry(struct trial *trial)
{
    struct test_case *test = trial->test;
    if (chance(test, 90))
        return decide_next(trial);
    struct effects effects = {0};
    if (chance(test, 30))
        effect_new_leader(&effects);
    else
        effect_clock(&effects, trial->twin->meta.clock_ms + below(test, 1500));
    return entry_of(&test->arena, NO_BYTES, &effects);
}

/* A merge takes three moves, and entries are applied between them. */
static void advance_merge(struct trial *trial)
{
    if (machine.state->frozen_index == machine.state->merged_index)
        state_freeze(machine.state, &trial->batch);
    else if (trial->batch.steps.size)
        write_batch(machine.disk.store, &trial->batch);
    else
        state_note_merged(machine.state);
}

static void crash(struct trial *trial)
{
    batch_free(&trial->batch);
    machine_reopen();
    while (machine.state->meta.index < trial->twin->meta.index)
        state_apply(machine.state, 1, trial->log[machine.state->meta.index - trial->first_index]);
}

PROPERTY(merges_evictions_and_crashes_do_not_show, 60)
{
    struct scratch_store twins_disk = founded_store();
    machine_set_up(NULL);
    struct trial trial = {.test = test, .twin = state_open(twins_disk.store, NULL)};
    trial.first_index = trial.twin->meta.index;
    for (size_t step = 0; step < STEPS; step++) {
        trial.log[step] = next_entry(&trial);
        state_apply(machine.state, 1, trial.log[step]);
        state_apply(trial.twin, 1, trial.log[step]);
        if (chance(test, 40))
            advance_merge(&trial);
        if (chance(test, 30))
            documents_evict(machine.state, 0);
        if (chance(test, 4))
            crash(&trial);
        /* Not every time, since looking loads what was evicted. */
        if (chance(test, 10))
            check_states_are_equal(&trial);
    }
    crash(&trial);
    check_states_are_equal(&trial);
    state_close(trial.twin);
    scratch_store_remove(&twins_disk);
    machine_tear_down(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_evictions_and_crashes_do_not_show),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
