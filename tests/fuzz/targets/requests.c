/* Requests of three users about two documents and all services, as digits. A leader decides and
 * applies them. A follower applies them, and merges, evicts, restarts and takes over when the input
 * says so. The two must end with equal stores, and each decision must keep the promises checked
 * below. */
#include "fuzz/fuzz.h"
#include "fuzz/replica.h"
#include "fuzz/request_input.h"
#include "fuzz/service_input.h"
#include "fuzz/values.h"
#include "ot/delta_codec.h"
#include "ot/json0/path.h"
#include "sim/chronicle.h"
#include "sim/queue_rules.h"
#include "state/alarms.h"
#include "state/named_locks.h"
#include "state/retention.h"

#define MAX_STEPS 64
#define DOCUMENTS 2

/* The steps below and above these are kinds of request about documents and sessions, and
 * then for services. */
enum step {
    RESEND = REQUEST_UNDELETE,
    PASS_TIME,
    CHANGE_LEADER,
    MERGE,
    RESTART,
    CUT_HISTORY,
    LATER_KINDS,
    SERVICE_KINDS = LATER_KINDS + REQUEST_RECALL - REQUEST_UNDELETE,
    STEPS = SERVICE_KINDS + REQUEST_KINDS - REQUEST_LOCK_NAME
};

struct trial {
    struct state_listener listener; /* of the leader */
    struct arena *arena;
    struct bytes input;
    struct state *leader, *follower;
    struct chronicle chronicles[DOCUMENTS];
    uint64_t clock_ms, last_sequence;
    struct request last_edit;
    struct result last_edit_result;
};

struct guarded {
    uint64_t fence;
    struct bytes contents;
};

typedef VECTOR(struct guarded) guarded_list;

static struct chronicle *chronicle_of(struct trial *trial, struct bytes key)
{
    return &trial->chronicles[bytes_equal(key, trial->chronicles[1].key)];
}

static void on_edited(struct state_listener *listener, const struct document *document,
                      struct edit *edit)
{
    struct chronicle *chronicle =
        chronicle_of(CONTAINER_OF(listener, struct trial, listener), document->key);
    if (bytes_equal(chronicle->key, document->key)) /* a spoiled transaction can name others */
        chronicle_add(chronicle, document, edit);
}

static void on_lock_changed(struct state_listener *listener, const struct lock *lock,
                            enum lock_event event)
{
    (void)listener;
    if (event == LOCK_HELD && lock->ticket)
        queue_rules_see_grant(lock);
}

static void on_session_ended(struct state_listener *listener, const struct session *session,
                             enum lock_event why)
{
    (void)listener;
    (void)why;
    ASSERT(!session->locks);
}

static void on_mode_changed(struct state_listener *listener, const struct document *document)
{
    (void)listener;
    ASSERT(document->type);
}

static void commit(struct trial *trial, struct effects *effects)
{
    struct buffer entry = {0};
    entry_pack(&entry, (struct origin){0}, trial->clock_ms, NO_BYTES, effects);
    trial->leader->listener = &trial->listener;
    trial->follower->listener = NULL;
    state_apply(trial->leader, 1, buffer_bytes(&entry));
    state_apply(trial->follower, 1, buffer_bytes(&entry));
    queue_rules_check(trial->leader);
    buffer_free(&entry);
    buffer_free(&effects->packed);
}

static struct bytes value_at(struct arena *arena, const struct rope *rope, struct bytes path)
{
    struct buffer text = {0};
    value found = value_of_content(arena, &json0_type, rope);
    json0_path_write(&(struct json){.out = &text}, path);
    value steps = value_of_json(arena, buffer_move(&text, arena));
    for (struct fields rest = fields_of(&steps); rest.left;) {
        const value *step = fields_value(&rest), *next = NULL;
        if (found.type == MSGPACK_OBJECT_ARRAY && step->via.u64 < found.via.array.size)
            next = &found.via.array.ptr[step->via.u64];
        for (size_t i = 0; found.type == MSGPACK_OBJECT_MAP && i < found.via.map.size; i++)
            if (msgpack_object_equal(found.via.map.ptr[i].key, *step))
                next = &found.via.map.ptr[i].val;
        if (!next)
            return NO_BYTES;
        found = *next;
    }
    return canonical_of(arena, found);
}

/* A lock's last newline can be swapped for one that is typed before it, so that is left out. */
static struct bytes contents_of(struct trial *trial, const struct lock *lock)
{
    if (lock_is_named(lock))
        return arena_clone(trial->arena, lock->document->key);
    const struct rope *rope = document_text(trial->leader, lock->document);
    struct range range = lock->extent.range;
    if (extent_is_path(&lock->extent))
        return value_at(trial->arena, rope, lock->extent.path);
    struct buffer packed = {0};
    delta_pack(&packed, runs_of(trial->arena, rope, range.start, range.end - range.start - 1));
    return buffer_move(&packed, trial->arena);
}

static bool ends_locks(enum request_kind kind)
{
    return kind == REQUEST_PURGE || kind == REQUEST_SET_MEMBER || kind == REQUEST_BREAK_LOCK ||
           kind == REQUEST_EVICT_SESSION || kind == REQUEST_UNLOCK_NAME;
}

/* Such a request may commit or abort another user's, and abort one by being refused. */
static bool settles_transactions(enum request_kind kind)
{
    return kind == REQUEST_TRANSACTION || kind == REQUEST_COORDINATE;
}

/* What the request must leave as it is. */
static guarded_list list_guarded(struct trial *trial, const struct request *request)
{
    guarded_list list = {0};
    for (struct lock *lock = trial->leader->locks; lock; lock = lock->hh.next)
        if (!lock->deadline_ms && !bytes_equal(lock->session->user, request->author.user) &&
            !ends_locks(request->kind) &&
            !(session_is_prepared(lock->session) && settles_transactions(request->kind)))
            VECTOR_PUSH(list, (struct guarded){lock->fence, contents_of(trial, lock)});
    return list;
}

static bool starts_row(const struct rope *rope, size_t position)
{
    return position == rope_length(rope) + 1 ||
           (position <= rope_length(rope) &&
            rope_row_start(rope, rope_row_at(rope, position)) == position);
}

static void check_locks(struct trial *trial)
{
    for (struct lock *lock = trial->leader->locks; lock; lock = lock->hh.next) {
        struct range range = lock->extent.range;
        if (extent_is_path(&lock->extent))
            ASSERT(contents_of(trial, lock).size);
        else
            ASSERT(range.start < range.end &&
                   starts_row(document_text(trial->leader, lock->document), range.start) &&
                   starts_row(&lock->document->rope, range.end));
        VECTOR_EACH (held, lock->document->locks)
            ASSERT(lock->deadline_ms || !locks_exclude(*held, lock));
    }
}

static struct decision begin_decision(struct trial *trial, struct effects *effects)
{
    static const struct decide_limits limits = {.content = {.size_bytes = 6 * KIB, .depth = 16},
                                                .message_bytes = KIB};
    return (struct decision){
        .state = trial->leader, .limits = &limits, .clock_ms = trial->clock_ms, .effects = effects};
}

static struct result submit(struct trial *trial, struct request request)
{
    struct effects effects = {0};
    struct decision decision = begin_decision(trial, &effects);
    decision.request = request;
    struct document *document = document_find(trial->leader, request.document_key);
    uint64_t version = document->version, serial = trial->leader->meta.next_serial;
    guarded_list guarded = list_guarded(trial, &request);
    const struct lock *fenced = lock_find(trial->leader, request.fence);
    bool is_fence_stale =
        request.fence && (!fenced || (fenced->deadline_ms && request.kind == REQUEST_OP));
    do
        decide(&decision);
    while (decision.unfinished);
    commit(trial, &effects);

    struct result result = decision.result;
    ASSERT(result.code != ERR_INTERNAL);
    if (result.code || is_fence_stale)
        ASSERT(document->version == version &&
               (trial->leader->meta.next_serial == serial || settles_transactions(request.kind)));
    VECTOR_EACH (each, guarded) {
        const struct lock *lock = lock_find(trial->leader, each->fence);
        ASSERT(lock && bytes_equal(each->contents, contents_of(trial, lock)));
    }
    VECTOR_FREE(guarded);
    check_locks(trial);
    if ((request.kind == REQUEST_LOCK || request.kind == REQUEST_LOCK_NAME) &&
        trial->leader->meta.next_serial != serial)
        ASSERT(MAX(result.fence, result.number) >= serial);
    return result;
}

/* What has committed is not applied again, and the answer to a resend is final. Once history has
 * been cut, nobody can know what had committed. */
static void resend(struct trial *trial)
{
    struct request *edit = &trial->last_edit;
    if (!edit->document_key.size)
        return;
    const struct result *last = &trial->last_edit_result;
    const struct document *document = document_find(trial->leader, edit->document_key);
    bool has_committed = !last->code, is_settled = edit->is_resend || has_committed;
    bool is_forgotten =
        has_committed && document->oldest_version > MIN(edit->version, last->version);
    uint64_t version = document->version;
    edit->is_resend = true;
    struct result result = submit(trial, *edit);
    if (is_settled && !(is_forgotten && edit->version == CURRENT_VERSION))
        ASSERT(document->version == version);
    if (is_settled && !is_forgotten)
        ASSERT(result.code == last->code && result.version == last->version);
    trial->last_edit_result = result;
}

/* Reads the version on the follower, as a front end there would. */
static void restore(struct trial *trial, struct request request)
{
    struct replay replay = {.target = request.version};
    struct error error;
    while (!replay_is_done(&replay) &&
           replay_step(&replay, trial->follower, request.document_key, &error))
        continue;
    if (replay_is_done(&replay))
        chronicle_confirm(chronicle_of(trial, request.document_key), &replay);
    if (replay_is_done(&replay) && replay.content.type) {
        request.type = replay.content.type;
        request.delta = runs_of(trial->arena, &replay.content.rope, 0, SIZE_MAX);
        submit(trial, request);
    }
    replay_free(&replay);
}

static void take_request(struct trial *trial, enum request_kind kind)
{
    struct request request = request_input_take(trial->arena, &trial->input, trial->leader, kind);
    request.author.sequence = ++trial->last_sequence;
    if (kind == REQUEST_RESTORE || kind == REQUEST_UNDELETE) {
        restore(trial, request);
        return;
    }
    struct result result = submit(trial, request);
    if (kind <= REQUEST_DELETE) {
        trial->last_edit = request;
        trial->last_edit_result = result;
    }
}

static struct result take_service_request(struct trial *trial, enum request_kind kind)
{
    return submit(trial, service_input_take(trial->arena, &trial->input, trial->leader, kind));
}

static void ring_alarms(struct trial *trial)
{
    for (;;) {
        struct effects effects = {0};
        struct decision decision = begin_decision(trial, &effects);
        if (!alarms_ring_next(&decision))
            return;
        commit(trial, &effects);
    }
}

static void take_step(struct trial *trial)
{
    size_t step = take_number(&trial->input, STEPS);
    struct effects effects = {0};
    if (step < RESEND) {
        take_request(trial, (enum request_kind)step);
    } else if (step >= SERVICE_KINDS) {
        take_service_request(trial, (enum request_kind)(step - SERVICE_KINDS + REQUEST_LOCK_NAME));
    } else if (step >= LATER_KINDS) {
        take_request(trial, (enum request_kind)(step - LATER_KINDS + REQUEST_UNDELETE));
    } else if (step == RESEND) {
        resend(trial);
    } else if (step == PASS_TIME) {
        effect_clock(&effects, trial->clock_ms += 100 * take_number(&trial->input, 40));
        commit(trial, &effects);
        ring_alarms(trial);
    } else if (step == CHANGE_LEADER) {
        struct state *deposed = trial->leader;
        trial->leader = trial->follower;
        trial->follower = deposed;
        effect_new_leader(&effects);
        commit(trial, &effects);
    } else if (step == MERGE) {
        replica_merge(trial->follower);
    } else if (step == RESTART) {
        trial->follower = state_open(replica_close(trial->follower), NULL);
    } else {
        replica_merge(trial->leader); /* the sweep finds documents in the store */
        retention_sweep(trial->leader, trial->clock_ms, 100 * take_number(&trial->input, 10),
                        &effects);
        commit(trial, &effects);
    }
}

/* Otherwise a change to a service's format would leave only its first check fuzzed. */
static void expect_plainest_requests_to_succeed(struct trial *trial)
{
    for (enum request_kind kind = REQUEST_LOCK_NAME; kind < REQUEST_KINDS; kind++) {
        struct result result = take_service_request(trial, kind);
        if (result.code)
            fatal("a request of kind %d got %s", kind, error_name(result.code));
    }
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    struct trial trial = {.listener = {.edited = on_edited,
                                       .lock_changed = on_lock_changed,
                                       .session_ended = on_session_ended,
                                       .mode_changed = on_mode_changed},
                          .arena = arena,
                          .input = input,
                          .leader = replica_found(),
                          .follower = replica_found()};
    for (size_t i = 0; i < DOCUMENTS; i++)
        trial.chronicles[i].key = bytes_clone(request_input_key(i));
    if (!input.size) /* which libFuzzer always tries */
        expect_plainest_requests_to_succeed(&trial);
    for (size_t i = 0; i < MAX_STEPS && trial.input.size; i++)
        take_step(&trial);
    struct store *leader = replica_close(trial.leader), *follower = replica_close(trial.follower);
    ASSERT(memory_stores_equal(leader, follower));
    for (size_t i = 0; i < DOCUMENTS; i++) {
        chronicle_check_store(&trial.chronicles[i], follower);
        chronicle_free(&trial.chronicles[i]);
    }
    memory_store_close(leader);
    memory_store_close(follower);
}
