#include "state/named_locks.h"

#include "base/planted.h"
#include "state/name_effects.h"

#define AFTER_NAME_BYTES 9

#define LOCK_FIELDS 4

struct bytes lock_name_key(struct record_key *key, struct bytes name)
{
    key->size = 0;
    record_key_add(key, TOPIC_OF_NAMED_LOCK);
    return record_key_add(key, name);
}

struct document *lock_name_find(const struct state *state, struct bytes name)
{
    struct record_key storage;
    struct bytes key = lock_name_key(&storage, name);
    struct document *document;
    TABLE_FIND(state->documents, key, document);
    return document;
}

static struct bytes name_in_record(struct bytes key)
{
    if (key.size <= 1 + AFTER_NAME_BYTES || key.size > 1 + LOCK_NAME_MAX_BYTES + AFTER_NAME_BYTES)
        store_report_damage(key, "is malformed");
    return (struct bytes){key.data + 1, key.size - 1 - AFTER_NAME_BYTES};
}

struct document *lock_name_find_next(struct state *state, struct arena *arena, struct bytes prefix,
                                     struct bytes after)
{
    struct record_key start, from;
    record_key_named(&from, RECORD_NAMED_LOCK, after);
    struct ledger_page page =
        ledger_list(state->ledger, arena, record_key_named(&start, RECORD_NAMED_LOCK, prefix),
                    record_key_add(&from, BYTES("\1")), 1);
    return page.count ? lock_name_find(state, name_in_record(page.items[0].key)) : NULL;
}

/* Two are enough to look at: among more, all are shared, and no two have one holder. */
static const struct lock *find_held_obstacle(const struct lock *wanted)
{
    const struct document *document = wanted->document;
    for (size_t i = 0; i < MIN(document->locks.count, 2); i++) {
        const struct lock *held = document->locks.items[i];
        if (!locks_have_one_holder(held, wanted) && !(held->is_shared && wanted->is_shared))
            return held;
    }
    return NULL;
}

/* All waiters wait for that holder, so it would deadlock behind them. */
static bool is_of_sole_holder(const struct lock *wanted)
{
    const struct document *document = wanted->document;
    return document->locks.count == 1 && locks_have_one_holder(document->locks.items[0], wanted);
}

const struct lock *named_lock_find_obstacle(const struct lock *wanted)
{
    const struct document *document = wanted->document;
    const struct lock *held = find_held_obstacle(wanted);
    return held || !document->waiters.count || is_of_sole_holder(wanted)
               ? held
               : document->waiters.items[0];
}

struct lock *named_lock_next_in_turn(const struct document *document)
{
    if (PLANTED(QUEUE_JUMPED) && document->waiters.count && !document->locks.count)
        return document->waiters.items[document->waiters.count - 1];
    if (document->waiters.count && document->locks.count < HOLDERS_PER_NAME_MAX &&
        !find_held_obstacle(document->waiters.items[0]))
        return document->waiters.items[0];
    for (size_t i = 1; document->locks.count == 1 && i < document->waiters.count; i++)
        if (is_of_sole_holder(document->waiters.items[i]))
            return document->waiters.items[i];
    return NULL;
}

static struct bytes record_key_of(struct record_key *key, const struct lock *lock)
{
    record_key_named(key, RECORD_NAMED_LOCK, lock_name_in(lock->document->key));
    record_key_add(key, BYTES("\0"));
    return record_key_add_number(key, lock->fence);
}

static void pack_lock(struct buffer *out, uint64_t session_id, uint64_t deadline_ms,
                      struct bytes owner, bool is_shared)
{
    pack_uint(out, session_id);
    pack_uint(out, deadline_ms);
    pack_string(out, owner);
    pack_bool(out, is_shared);
}

/* Its session is NULL if there is none. */
static struct lock read_lock(struct state *state, struct bytes name, uint64_t fence,
                             struct fields *fields)
{
    struct record_key key;
    struct lock lock = {.fence = fence, .extent.is_whole = true, .holds = 1};
    lock.document = document_find(state, lock_name_key(&key, name));
    lock.session = session_find(state, fields_uint(fields));
    lock.deadline_ms = fields_uint(fields);
    lock.owner = fields_bytes(fields);
    lock.is_shared = fields_bool(fields);
    return lock;
}

void named_lock_store(struct state *state, const struct lock *lock)
{
    struct record_key key;
    struct buffer packed = {0};
    pack_array(&packed, LOCK_FIELDS + 1);
    pack_lock(&packed, lock->session->id, lock->deadline_ms, lock->owner, lock->is_shared);
    pack_uint(&packed, lock->holds);
    ledger_set(state->ledger, record_key_of(&key, lock), buffer_bytes(&packed));
    buffer_free(&packed);
}

void named_lock_erase(struct state *state, const struct lock *lock)
{
    struct record_key key;
    ledger_set(state->ledger, record_key_of(&key, lock), NO_BYTES);
}

static bool load_one(void *context, struct record record)
{
    struct state *state = context;
    struct bytes name = name_in_record(record.key);
    struct fields fields = fields_unpack(&state->scratch, record.value);
    struct lock lock = read_lock(state, name, record_key_last_number(record.key), &fields);
    lock.holds = fields_small(&fields, LOCK_MAX_HOLDS);
    if (fields.failed || !lock.session)
        store_report_damage(record.key, "is malformed");
    lock_make(state, &lock);
    arena_clear(&state->scratch);
    return true;
}

void named_locks_load(struct state *state)
{
    struct record_key key;
    store_scan(state->store, record_key_named(&key, RECORD_NAMED_LOCK, NO_BYTES), load_one, state);
}

void effect_named_lock(struct effects *effects, uint64_t fence, uint64_t session_id,
                       const struct name_claim *claim, uint64_t deadline_ms)
{
    struct buffer *out = name_effect_begin(effects, NAME_EFFECT_LOCK, 2 + LOCK_FIELDS);
    pack_string(out, claim->name);
    pack_uint(out, fence);
    pack_lock(out, session_id, deadline_ms, claim->owner, claim->is_shared);
}

static void apply_lock(struct applying *applying)
{
    struct state *state = applying->state;
    struct bytes name = fields_bytes(&applying->fields);
    apply_require(state, name.size && name.size <= LOCK_NAME_MAX_BYTES);
    uint64_t fence = apply_read_new_serial(applying);
    struct lock lock = read_lock(state, name, fence, &applying->fields);
    apply_require(state, lock.session && !lock.deadline_ms == !named_lock_find_obstacle(&lock));
    lock_announce(state, lock_make(state, &lock));
}

void effect_holds(struct effects *effects, uint64_t fence, uint64_t holds)
{
    struct buffer *out = name_effect_begin(effects, NAME_EFFECT_HOLDS, 2);
    pack_uint(out, fence);
    pack_uint(out, holds);
}

static void apply_holds(struct applying *applying)
{
    struct lock *lock = lock_find(applying->state, fields_uint(&applying->fields));
    apply_require(applying->state, lock && lock_is_named(lock));
    ASSERT(lock);
    lock->holds = fields_small(&applying->fields, LOCK_MAX_HOLDS);
    named_lock_store(applying->state, lock);
}

void apply_named_lock(struct applying *applying)
{
    enum name_effect effect = fields_small(&applying->fields, NAME_EFFECT_DELETE_COUNTER);
    if (effect == NAME_EFFECT_LOCK)
        apply_lock(applying);
    else if (effect == NAME_EFFECT_HOLDS)
        apply_holds(applying);
    else
        apply_counter(applying, effect == NAME_EFFECT_DELETE_COUNTER);
}
