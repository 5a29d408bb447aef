/* machine: the state machine on a real store in a temporary directory, driven as a leader drives
 * it but with no log or network. */
#pragma once

#include "node/founding.h"
#include "state/decide.h"
#include "state/locks.h"
#include "unit/scratch_store.h"

struct machine {
    struct scratch_store disk;
    struct state *state;
    struct state_listener listener;
    uint64_t time_ms, last_sequence;
    size_t lock_events[LOCK_WAIT_EXPIRED + 1];
};

static inline void count_lock_event(struct state_listener *self, const struct lock *lock,
                                    enum lock_event event)
{
    (void)lock;
    CONTAINER_OF(self, struct machine, listener)->lock_events[event]++;
}

/* One for each test program. Its tests use documents of their own. */
static struct machine machine = {.listener.lock_changed = count_lock_event};

static inline struct scratch_store founded_store(void)
{
    struct scratch_store disk = scratch_store_create();
    cluster_found(disk.store, 1800000000, &(struct charter){.cluster_version = CLUSTER_VERSION});
    return disk;
}

static inline int machine_set_up(void **unused)
{
    (void)unused;
    machine.disk = founded_store();
    machine.state = state_open(machine.disk.store, &machine.listener);
    return 0;
}

static inline int machine_tear_down(void **unused)
{
    (void)unused;
    state_close(machine.state);
    scratch_store_remove(&machine.disk);
    return 0;
}

/* Returns the size of the batch. */
static inline size_t machine_merge(void)
{
    struct batch batch = {0};
    state_freeze(machine.state, &batch);
    store_write_or_stop(machine.disk.store, &batch);
    size_t size_bytes = batch.steps.size;
    batch_free(&batch);
    state_note_merged(machine.state);
    return size_bytes;
}

/* Loses what has not been merged. */
static inline void machine_reopen(void)
{
    state_close(machine.state);
    scratch_store_reopen(&machine.disk);
    machine.state = state_open(machine.disk.store, &machine.listener);
}

static inline void machine_restart(void)
{
    machine_merge();
    machine_reopen();
}

static inline struct bytes new_document_key(struct arena *arena)
{
    static unsigned count;
    struct buffer key = {0};
    buffer_printf(&key, "notes%c%u", '\0', count++);
    return buffer_move(&key, arena);
}

/* Each user has one client and one session, which its first lock opens. */
static inline struct request request_from(const char *user, enum request_kind kind,
                                          struct bytes document_key)
{
    static const char keys[][SESSION_KEY_BYTES] = {"ada", "bob", "cy", "holder", "holds nothing"};
    size_t number = 0;
    while (strcmp(keys[number], user) != 0)
        CHECK(++number < COUNT_OF(keys));
    return (struct request){.kind = kind,
                            .type = TYPE_RICH_TEXT,
                            .author = {bytes_of(user), bytes_of(user), ++machine.last_sequence},
                            .session_key = {keys[number], SESSION_KEY_BYTES},
                            .document_key = document_key,
                            .version = CURRENT_VERSION,
                            .ttl_ms = SESSION_MAX_TTL_MS};
}

/* Also frees the effects. */
static inline struct bytes entry_of(struct arena *arena, struct bytes packed_result,
                                    struct effects *effects)
{
    struct buffer entry = {0};
    entry_pack(&entry, (struct origin){0}, machine.time_ms, packed_result, effects);
    buffer_free(&effects->packed);
    return buffer_move(&entry, arena);
}

static inline struct bytes decide_entry(struct arena *arena, struct state *state,
                                        struct request request)
{
    static const struct decide_limits limits = {.content = {.size_bytes = 64 * MIB, .depth = 128},
                                                .message_bytes = 16 * MIB};
    struct effects effects = {0};
    struct decision decision = {.state = state,
                                .limits = &limits,
                                .request = request,
                                .clock_ms = state->meta.clock_ms,
                                .wall_clock_ms = machine.time_ms,
                                .effects = &effects};
    arena_clear(&state->scratch);
    decide(&decision);
    CHECK(!decision.unfinished);
    struct buffer result = {0};
    result_pack(&result, &decision.result);
    return entry_of(arena, buffer_move(&result, arena), &effects);
}

/* Decides and applies. The result lives in `arena`. */
static inline struct result machine_submit(struct arena *arena, struct request request)
{
    struct bytes entry = decide_entry(arena, machine.state, request);
    struct result result;
    result_unpack(arena, state_apply(machine.state, 1, entry).packed_result, &result);
    return result;
}

/* So that a case does not depend on those before it. */
static inline void machine_end_sessions(struct arena *arena)
{
    struct effects effects = {0};
    for (struct session *session = machine.state->sessions_by_id; session;
         session = session->hh.next)
        effect_end_session(&effects, session->id);
    state_apply(machine.state, 1, entry_of(arena, NO_BYTES, &effects));
    CHECK(!machine.state->locks);
}

static inline struct result machine_edit(struct arena *arena, const char *user,
                                         enum request_kind kind, struct bytes key,
                                         struct delta delta)
{
    struct request request = request_from(user, kind, key);
    request.delta = delta;
    return machine_submit(arena, request);
}

static inline struct result machine_lock(struct arena *arena, const char *user, struct bytes key,
                                         struct range range)
{
    struct request request = request_from(user, REQUEST_LOCK, key);
    request.range = range;
    return machine_submit(arena, request);
}

static inline struct rope *machine_text(struct bytes key)
{
    return document_text(machine.state, document_find(machine.state, key));
}

static inline struct edit *machine_history(struct bytes key, uint64_t version)
{
    return document_edit(machine.state, document_find(machine.state, key), version);
}

/* Writes all that history keeps of an edit, so that two can be compared. */
static inline void describe_edit(struct buffer *out, const struct edit *edit)
{
    pack_uint(out, edit->version);
    pack_uint(out, edit->log_index);
    pack_uint(out, edit->time_ms);
    pack_string(out, edit->author.user);
    pack_string(out, edit->author.source);
    pack_uint(out, edit->author.sequence);
    edit_pack_body(out, edit);
}
