/* Where the ledger keeps coordinated transactions. */
#include "state/coordination/coordination.h"

#include "base/pack.h"
#include "state/keys.h"

/* Users cannot name a transaction whose id has a control character. */
#define STEP_ID_MARK "\x01"

/* The second byte of a key. */
enum shelf {
    SHELF_OPEN = 'o',     /* id: []. An index, so that a listing need not read plans */
    SHELF_PLAN = 'p',     /* id: [step...] */
    SHELF_PROGRESS = 'r', /* id: [packed progress] */
    SHELF_USAGE = 'u'     /* user: [count, bytes] */
};

#define SHELF_PREFIX_BYTES 2

static struct bytes key_of(struct record_key *key, enum shelf shelf, struct bytes name)
{
    record_key_named(key, RECORD_COORDINATION, (struct bytes){&(char){(char)shelf}, 1});
    return record_key_add(key, name);
}

static bool get(struct state *state, enum shelf shelf, struct bytes name, struct fields *out)
{
    struct record_key key;
    return ledger_get(state->ledger, key_of(&key, shelf, name), out);
}

static void set(struct decision *decision, enum shelf shelf, struct bytes name,
                struct buffer *packed)
{
    struct record_key key;
    effect_record(decision->effects, key_of(&key, shelf, name), packed);
}

struct bytes coordination_find(struct state *state, struct arena *arena, struct bytes id)
{
    struct fields fields;
    return get(state, SHELF_PROGRESS, id, &fields) ? arena_clone(arena, fields_bytes(&fields))
                                                   : NO_BYTES;
}

bool coordination_find_step(struct state *state, struct bytes id, size_t step,
                            struct planned_step *out)
{
    struct fields plan;
    if (!get(state, SHELF_PLAN, id, &plan))
        return false;
    for (size_t i = 0; i <= step; i++)
        *out = planned_step_read(&plan);
    return !plan.failed;
}

struct coordination_page coordination_list(struct state *state, struct arena *arena,
                                           struct bytes after, size_t limit, bool with_ended)
{
    enum shelf shelf = with_ended ? SHELF_PROGRESS : SHELF_OPEN;
    struct record_key prefix, from;
    key_of(&from, shelf, after);
    struct ledger_page found = ledger_list(state->ledger, arena, key_of(&prefix, shelf, NO_BYTES),
                                           record_key_add(&from, BYTES("\0")), limit + 1);
    struct coordination_page page = {.items = arena_allocate(arena, limit * sizeof *page.items)};
    for (; page.count < MIN(found.count, limit); page.count++) {
        struct ledger_entry *entry = &found.items[page.count];
        struct bytes id = bytes_from(entry->key, SHELF_PREFIX_BYTES);
        page.items[page.count] =
            with_ended ? fields_bytes(&entry->fields) : coordination_find(state, arena, id);
        page.next = found.count > limit ? id : NO_BYTES;
    }
    return page;
}

void coordination_add_step_id(struct buffer *out, struct bytes id, struct bytes serial, size_t step)
{
    buffer_printf(out, STEP_ID_MARK "%.*s/%zu/%.*s", BYTES_ARGS(id), step, BYTES_ARGS(serial));
}

bool coordination_needs(struct state *state, struct bytes transaction_id)
{
    if (!bytes_start_with(transaction_id, BYTES(STEP_ID_MARK)))
        return false;
    struct bytes rest = bytes_from(transaction_id, strlen(STEP_ID_MARK));
    struct bytes id = bytes_split(&rest, '/');
    return id.size <= COORDINATION_ID_MAX_BYTES && get(state, SHELF_OPEN, id, NULL);
}

struct coordination_usage coordination_usage_of(struct state *state, struct bytes user)
{
    struct coordination_usage usage = {0};
    struct fields fields;
    if (get(state, SHELF_USAGE, user, &fields)) {
        usage.count = fields_uint(&fields);
        usage.plan_bytes = fields_uint(&fields);
    }
    return usage;
}

static void set_usage(struct decision *decision, struct bytes user, uint64_t count,
                      uint64_t plan_bytes)
{
    struct buffer packed = {0};
    if (count) {
        pack_array(&packed, 2);
        pack_uint(&packed, count);
        pack_uint(&packed, plan_bytes);
    }
    set(decision, SHELF_USAGE, user, &packed);
}

void coordination_open(struct decision *decision, const struct progress *progress,
                       struct bytes plan)
{
    struct buffer packed = {0};
    pack_array(&packed, 0);
    set(decision, SHELF_OPEN, progress->id, &packed);
    buffer_add(&packed, plan);
    set(decision, SHELF_PLAN, progress->id, &packed);
    struct coordination_usage usage = coordination_usage_of(decision->state, progress->user);
    set_usage(decision, progress->user, usage.count + 1, usage.plan_bytes + progress->plan_bytes);
}

void coordination_close(struct decision *decision, const struct progress *progress)
{
    set(decision, SHELF_OPEN, progress->id, NULL);
    set(decision, SHELF_PLAN, progress->id, NULL);
    struct coordination_usage usage = coordination_usage_of(decision->state, progress->user);
    set_usage(decision, progress->user, usage.count - 1, usage.plan_bytes - progress->plan_bytes);
}

void coordination_forget(struct decision *decision, struct bytes id)
{
    set(decision, SHELF_PROGRESS, id, NULL);
}

struct bytes coordination_save(struct decision *decision, const struct progress *progress)
{
    struct buffer packed = {0};
    progress_pack(&packed, progress);
    struct bytes saved = buffer_move(&packed, &decision->state->scratch);
    pack_array(&packed, 1);
    pack_binary(&packed, saved);
    set(decision, SHELF_PROGRESS, progress->id, &packed);
    effect_announce(decision->effects, TOPIC_OF_COORDINATION, saved);
    return saved;
}
