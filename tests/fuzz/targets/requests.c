/* Requests of three users about two documents, as digits. A leader decides and applies them. A
 * follower applies them, and merges, evicts, restarts and takes over when the input says so.
 * The two must end with equal stores, and each decision must keep the promises checked below. */
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "fuzz/replica.h"
#include "ot/delta_codec.h"
#include "state/decide.h"
#include "state/locks.h"

#define MAX_STEPS 64
#define MAX_COMPONENTS 6

/* The steps below these are the kinds of request about documents and sessions. */
enum step {
    RESEND = REQUEST_INVITE,
    PASS_TIME,
    CHANGE_LEADER,
    MERGE,
    RESTART,
    STEPS
};

struct trial {
    struct arena *arena;
    struct bytes input;
    struct state *leader, *follower;
    uint64_t clock_ms, last_fence, last_sequence;
    struct request last_edit;
    struct result last_edit_result;
};

static size_t take(struct trial *trial, size_t bound)
{
    return take_number(&trial->input, bound);
}

static struct component take_insert(struct trial *trial)
{
    static char long_row[700];
    const struct bytes texts[] = {BYTES("a"),
                                  BYTES("\n"),
                                  BYTES("b\n"),
                                  BYTES("\nc"),
                                  BYTES("one\ntwo\nsix\nten"),
                                  BYTES("\xed\xa0\xbd\xed\xb8\x80"),
                                  {memset(long_row, 'x', sizeof long_row), sizeof long_row}};
    struct bytes text = texts[take(trial, COUNT_OF(texts))];
    return (struct component){INSERT_TEXT, (uint32_t)text_count(text).units, text, NO_BYTES};
}

static uint32_t take_length(struct trial *trial)
{
    uint32_t length = (uint32_t)take(trial, 32);
    return length < 24 ? length : (length - 23) * 233;
}

static struct delta take_delta(struct trial *trial, bool only_inserts)
{
    const struct bytes formats[] = {NO_BYTES, BYTES("\x81\xa1z\xc3"), BYTES("\x81\xa1z\xc0")};
    struct delta_builder builder = {.arena = trial->arena};
    for (size_t left = take(trial, MAX_COMPONENTS + 1); left; left--) {
        enum component_kind kind = (enum component_kind)take(trial, INSERT_EMBED + 1);
        struct component component = {INSERT_EMBED, 1, BYTES("\x80"), NO_BYTES};
        if (kind < INSERT_TEXT && !only_inserts)
            component = (struct component){.kind = kind, .length = take_length(trial)};
        else if (kind != INSERT_EMBED)
            component = take_insert(trial);
        if (component.kind != DELETE)
            component.attributes = formats[take(trial, COUNT_OF(formats))];
        if (component.length)
            delta_append(&builder, component);
    }
    return (struct delta){builder.items, builder.count};
}

/* A user, a document and how many versions behind it is, and then what that kind needs. */
static struct request take_request(struct trial *trial, enum request_kind kind)
{
    static const char users[][SESSION_KEY_BYTES] = {"ada", "bob", "cy"};
    const char *user = users[take(trial, COUNT_OF(users))];
    struct request request = {.kind = kind,
                              .author = {bytes_of(user), bytes_of(user), ++trial->last_sequence},
                              .session_key = {user, SESSION_KEY_BYTES},
                              .document_key = take(trial, 2) ? BYTES("c\0b") : BYTES("c\0a"),
                              .session_id = trial->last_fence - 1,
                              .ttl_ms = SESSION_MIN_TTL_MS};
    /* One behind version 0 is CURRENT_VERSION, and more is in the future. */
    request.version = document_find(trial->leader, request.document_key)->version - take(trial, 8);
    request.type = TYPE_RICH_TEXT;
    if (kind == REQUEST_CREATE || kind == REQUEST_OP)
        request.delta = take_delta(trial, kind == REQUEST_CREATE);
    if (kind == REQUEST_PUT_TEXT) {
        struct delta_builder builder = {.arena = trial->arena};
        for (size_t left = take(trial, MAX_COMPONENTS + 1); left; left--)
            delta_push(&builder, take_insert(trial));
        request.delta = delta_finish(&builder);
        request.author.source = NO_BYTES;
    }
    if (kind == REQUEST_LOCK) {
        request.range.start = take_length(trial);
        request.range.end = request.range.start + take_length(trial);
    }
    size_t fence_age = kind == REQUEST_OP || kind == REQUEST_UNLOCK ? take(trial, 8) : 0;
    request.fence = fence_age ? trial->last_fence + 1 - fence_age : 0;
    return request;
}

static void commit(struct trial *trial, struct effects *effects)
{
    struct buffer entry = {0};
    entry_pack(&entry, (struct origin){0}, trial->clock_ms, NO_BYTES, effects);
    state_apply(trial->leader, 1, buffer_bytes(&entry));
    state_apply(trial->follower, 1, buffer_bytes(&entry));
    buffer_free(&entry);
    buffer_free(&effects->packed);
}

/* A lock's last newline can be swapped for one that is typed before it, so that is left out. */
static struct bytes contents_of(struct trial *trial, struct document *document, struct range range)
{
    struct delta_builder builder = {.arena = trial->arena};
    struct rope_cursor cursor = rope_seek(document_text(trial->leader, document), range.start);
    size_t left = range.end - range.start - 1;
    for (struct component run; left && rope_take(&cursor, left, &run); left -= run.length)
        delta_push(&builder, run);
    struct buffer packed = {0};
    delta_pack(&packed, delta_finish(&builder));
    return buffer_move(&packed, trial->arena);
}

/* Describes the locks of all users but one, in a way that does not depend on where they stand. */
static struct bytes describe_others_locks(struct trial *trial, struct bytes user)
{
    struct buffer out = {0};
    for (struct lock *lock = trial->leader->locks; lock; lock = lock->hh.next) {
        if (!bytes_equal(lock->session->user, user)) {
            buffer_add(&out, (struct bytes){(const char *)&lock->fence, sizeof lock->fence});
            buffer_add(&out, contents_of(trial, lock->document, lock->extent.range));
        }
    }
    return buffer_move(&out, trial->arena);
}

static bool starts_row(const struct rope *rope, size_t position)
{
    return position == rope_length(rope) + 1 ||
           (position <= rope_length(rope) &&
            rope_row_start(rope, rope_row_at(rope, position)) == position);
}

static void check_locks(struct state *state, struct document *document)
{
    const struct rope *rope = document_text(state, document);
    VECTOR_EACH (lock, document->locks) {
        struct range range = (*lock)->extent.range;
        ASSERT(range.start < range.end);
        ASSERT(starts_row(rope, range.start) && starts_row(rope, range.end));
        for (struct lock **earlier = document->locks.items; earlier < lock; earlier++)
            ASSERT((*earlier)->session == (*lock)->session ||
                   (*earlier)->extent.range.end <= range.start);
    }
}

static struct result submit(struct trial *trial, struct request request)
{
    static const struct decide_limits limits = {.content = {6 * KIB, 16}, .message_bytes = KIB};
    struct effects effects = {0};
    struct decision decision = {.state = trial->leader,
                                .limits = &limits,
                                .request = request,
                                .clock_ms = trial->clock_ms,
                                .effects = &effects};
    struct document *document = document_find(trial->leader, request.document_key);
    uint64_t version = document->version, serial = trial->leader->meta.next_serial;
    struct bytes others_locks = describe_others_locks(trial, request.author.user);
    bool is_fence_stale = request.fence && !lock_find(trial->leader, request.fence);
    do
        decide(&decision);
    while (decision.unfinished);
    commit(trial, &effects);

    struct result result = decision.result;
    ASSERT(result.code != ERR_INTERNAL);
    if (result.code || is_fence_stale)
        ASSERT(document->version == version && trial->leader->meta.next_serial == serial);
    ASSERT(bytes_equal(others_locks, describe_others_locks(trial, request.author.user)));
    check_locks(trial->leader, document);
    if (trial->leader->meta.next_serial != serial) {
        ASSERT(result.fence > trial->last_fence);
        trial->last_fence = result.fence;
    }
    return result;
}

/* What has committed is not applied again, and the answer to a resend is final. */
static void resend(struct trial *trial)
{
    struct request *edit = &trial->last_edit;
    if (!edit->document_key.size)
        return;
    bool is_settled = edit->is_resend || !trial->last_edit_result.code;
    const struct document *document = document_find(trial->leader, edit->document_key);
    uint64_t version = document->version;
    edit->is_resend = true;
    struct result result = submit(trial, *edit);
    ASSERT(!is_settled ||
           (document->version == version && result.code == trial->last_edit_result.code &&
            result.version == trial->last_edit_result.version));
    trial->last_edit_result = result;
}

static void take_step(struct trial *trial)
{
    size_t step = take(trial, STEPS);
    struct effects effects = {0};
    if (step < RESEND) {
        struct request request = take_request(trial, (enum request_kind)step);
        struct result result = submit(trial, request);
        if (step <= REQUEST_DELETE) {
            trial->last_edit = request;
            trial->last_edit_result = result;
        }
    } else if (step == RESEND) {
        resend(trial);
    } else if (step == PASS_TIME) {
        effect_clock(&effects, trial->clock_ms += 100 * take(trial, 40));
        commit(trial, &effects);
    } else if (step == CHANGE_LEADER) {
        struct state *deposed = trial->leader;
        trial->leader = trial->follower;
        trial->follower = deposed;
        effect_new_leader(&effects);
        commit(trial, &effects);
    } else if (step == MERGE) {
        replica_merge(trial->follower);
    } else {
        trial->follower = state_open(replica_close(trial->follower), NULL);
    }
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    struct trial trial = {
        .arena = arena, .input = input, .leader = replica_found(), .follower = replica_found()};
    for (size_t i = 0; i < MAX_STEPS && trial.input.size; i++)
        take_step(&trial);
    struct store *leader = replica_close(trial.leader), *follower = replica_close(trial.follower);
    ASSERT(memory_stores_equal(leader, follower));
    memory_store_close(leader);
    memory_store_close(follower);
}
