/* Each has two records, so that its progress is logged without its URL. */
#include "state/feed/webhooks.h"

#include "base/pack.h"
#include "state/feed/feed.h"

#define SETTINGS BYTES("\0s")
#define PROGRESS BYTES("\0p")
#define PROGRESS_FIELDS 6
#define FILTER_MAX_BYTES ((size_t)FEED_MAX_COLLECTIONS * (COLLECTION_MAX_BYTES + 1))

/* These numbers travel between nodes. */
enum webhook_action {
    WEBHOOK_PUT,
    WEBHOOK_DELETE,
    WEBHOOK_PROGRESS
};

static struct bytes key_of(struct record_key *key, struct bytes part, struct bytes name)
{
    record_key_named(key, RECORD_CONSUMER, part);
    return record_key_add(key, name);
}

static void pack_settings(struct buffer *out, const struct webhook *webhook)
{
    pack_array(out, 4);
    pack_string(out, webhook->url);
    pack_binary(out, webhook->filter);
    pack_uint(out, webhook->limit);
    pack_uint(out, webhook->generation);
}

static bool read_settings(struct arena *arena, struct fields fields, struct webhook *out)
{
    out->url = arena_clone(arena, fields_bytes(&fields));
    out->filter = arena_clone(arena, fields_bytes(&fields));
    out->limit = fields_small(&fields, WEBHOOK_MAX_LIMIT);
    out->generation = fields_uint(&fields);
    return !fields.failed && out->limit && out->url.size <= WEBHOOK_URL_MAX_BYTES &&
           out->filter.size <= FILTER_MAX_BYTES;
}

static void pack_progress(struct buffer *out, const struct webhook_progress *progress)
{
    pack_array(out, PROGRESS_FIELDS);
    pack_uint(out, progress->revision);
    cursor_pack(out, progress->cursor);
    pack_uint(out, progress->call_end);
    pack_uint(out, progress->failures);
    pack_string(out, progress->problem);
}

static bool read_progress(struct arena *arena, struct fields fields, struct webhook_progress *out)
{
    out->revision = fields_uint(&fields);
    out->cursor = cursor_read(&fields);
    out->call_end = fields_uint(&fields);
    out->failures = fields_uint(&fields);
    out->problem = arena_clone(arena, fields_bytes(&fields));
    return !fields.failed && out->problem.size <= WEBHOOK_PROBLEM_MAX_BYTES;
}

static void assess(const struct state *state, struct arena *arena, struct webhook *webhook)
{
    struct error error;
    webhook->behind = feed_end(state) - webhook->progress.cursor.position;
    webhook->is_expired = !cursor_is_usable(state, webhook->progress.cursor, &error);
    if (webhook->is_expired)
        webhook->progress.problem = arena_clone(arena, bytes_of(error.message));
}

bool webhook_find(const struct state *state, struct arena *arena, struct bytes name,
                  struct webhook *out)
{
    struct record_key key;
    struct fields fields;
    *out = (struct webhook){.name = name};
    if (!ledger_get(state->ledger, key_of(&key, SETTINGS, name), &fields) ||
        !read_settings(arena, fields, out) ||
        !ledger_get(state->ledger, key_of(&key, PROGRESS, name), &fields) ||
        !read_progress(arena, fields, &out->progress))
        return false;
    assess(state, arena, out);
    return true;
}

struct webhooks webhooks_list(const struct state *state, struct arena *arena)
{
    struct record_key key;
    struct bytes prefix = key_of(&key, SETTINGS, NO_BYTES);
    struct ledger_page page = ledger_list(state->ledger, arena, prefix, prefix, WEBHOOKS_MAX);
    struct webhooks all = {arena_allocate(arena, page.count * sizeof(struct webhook)), 0};
    VECTOR_EACH (entry, page)
        all.count +=
            webhook_find(state, arena, bytes_from(entry->key, prefix.size), &all.items[all.count]);
    return all;
}

void webhook_pack_put(struct buffer *out, const struct webhook *webhook, struct feed_place after)
{
    pack_array(out, 5);
    pack_uint(out, WEBHOOK_PUT);
    pack_settings(out, webhook);
    place_pack(out, after);
}

void webhook_pack_delete(struct buffer *out)
{
    pack_array(out, 1);
    pack_uint(out, WEBHOOK_DELETE);
}

void webhook_pack_progress(struct buffer *out, const struct webhook_progress *progress)
{
    pack_array(out, 2);
    pack_uint(out, WEBHOOK_PROGRESS);
    pack_progress(out, progress);
}

struct webhook webhook_of_result(struct arena *arena, struct bytes name, struct bytes body)
{
    struct fields fields = fields_unpack(arena, body);
    struct webhook webhook = {.name = name};
    read_settings(arena, fields_array(&fields), &webhook);
    read_progress(arena, fields_array(&fields), &webhook.progress);
    webhook.behind = fields_uint(&fields);
    webhook.is_expired = fields_bool(&fields);
    return webhook;
}

static void answer(struct decision *decision, struct webhook webhook)
{
    struct buffer body = {0};
    assess(decision->state, &decision->state->scratch, &webhook);
    pack_array(&body, 4);
    pack_settings(&body, &webhook);
    pack_progress(&body, &webhook.progress);
    pack_uint(&body, webhook.behind);
    pack_bool(&body, webhook.is_expired);
    decision->result.body = buffer_move(&body, &decision->state->scratch);
}

static bool refuse_malformed(struct decision *decision)
{
    return REFUSE(decision, ERR_MESSAGE_BADLY_FORMED, "the request is malformed");
}

/* An empty buffer deletes the record. */
static void set_record(struct decision *decision, struct bytes part, struct buffer *packed)
{
    struct record_key key;
    effect_record(decision->effects, key_of(&key, part, decision->request.name), packed);
}

static void set_progress(struct decision *decision, struct webhook_progress progress)
{
    struct buffer packed = {0};
    decision->result.number = progress.revision = decision->state->meta.index + 1;
    pack_progress(&packed, &progress);
    set_record(decision, PROGRESS, &packed);
}

static bool check_room(struct decision *decision)
{
    if (decision->disks_are_full)
        return REFUSE(decision, ERR_DISK_FULL, DISK_FULL_REFUSAL);
    return webhooks_list(decision->state, &decision->state->scratch).count < WEBHOOKS_MAX ||
           REFUSE(decision, ERR_LIMIT_EXCEEDED, "there can be at most %d webhooks", WEBHOOKS_MAX);
}

/* `old` is NULL for a new one. */
static bool put(struct decision *decision, struct fields *fields, const struct webhook *old)
{
    struct state *state = decision->state;
    struct webhook fresh = {0};
    bool is_valid = read_settings(&state->scratch, fields_array(fields), &fresh);
    struct feed_place after = place_read(fields);
    struct error error;
    if (!is_valid || fields->failed)
        return refuse_malformed(decision);
    if (!old && !check_room(decision))
        return false;
    if (old && !after.kind)
        fresh.progress.cursor = old->progress.cursor;
    else if (!place_resolve(state, after, &fresh.progress.cursor, &error))
        return decision_fail(decision, &error);

    bool keeps_ids =
        old && !after.kind && old->limit == fresh.limit && bytes_equal(old->filter, fresh.filter);
    fresh.generation = keeps_ids ? old->generation : state->meta.index + 1;
    fresh.progress.call_end = keeps_ids ? old->progress.call_end : 0;
    struct buffer packed = {0};
    pack_settings(&packed, &fresh);
    set_record(decision, SETTINGS, &packed);
    set_progress(decision, fresh.progress);
    decision->result.created = !old;
    answer(decision, fresh);
    return true;
}

static void note_progress(struct decision *decision, struct fields *fields,
                          const struct webhook *old)
{
    struct webhook_progress progress;
    if (!read_progress(&decision->state->scratch, fields_array(fields), &progress) ||
        MAX(progress.cursor.position, progress.call_end) > feed_end(decision->state))
        refuse_malformed(decision);
    else if (progress.revision != old->progress.revision)
        decision_refuse(decision, ERR_PRECONDITION_FAILED, "the webhook has changed");
    else
        set_progress(decision, progress);
}

void decide_webhook(struct decision *decision)
{
    struct state *state = decision->state;
    struct bytes name = decision->request.name;
    struct fields fields = fields_unpack(&state->scratch, decision->request.text);
    enum webhook_action action = fields_small(&fields, WEBHOOK_PROGRESS);
    struct error error;
    if (fields.failed || !name_check(name, "the name", FEED_NAME_MAX_BYTES, &error)) {
        refuse_malformed(decision);
        return;
    }
    struct webhook old;
    bool exists = webhook_find(state, &state->scratch, name, &old);
    if (action == WEBHOOK_PUT) {
        put(decision, &fields, exists ? &old : NULL);
    } else if (!exists) {
        decision_refuse(decision, ERR_NOT_FOUND, NO_WEBHOOK_REFUSAL);
    } else if (action == WEBHOOK_PROGRESS) {
        note_progress(decision, &fields, &old);
    } else {
        set_record(decision, SETTINGS, NULL);
        set_record(decision, PROGRESS, NULL);
    }
}
