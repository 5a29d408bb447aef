#include "state/feed/consumers.h"

#include "base/pack.h"
#include "state/decide.h"

/* No user's name is empty, which leaves those keys to webhooks. */
static struct bytes key_of(struct record_key *key, struct bytes user, struct bytes name)
{
    record_key_named(key, RECORD_CONSUMER, user);
    record_key_add(key, BYTES("\0"));
    return record_key_add(key, name);
}

static struct consumer consumer_at(const struct state *state, struct bytes name,
                                   struct cursor cursor)
{
    struct error error;
    return (struct consumer){name, cursor, !cursor_is_usable(state, cursor, &error)};
}

bool consumer_find(const struct state *state, struct bytes user, struct bytes name,
                   struct consumer *out)
{
    struct record_key key;
    struct fields fields;
    if (!ledger_get(state->ledger, key_of(&key, user, name), &fields))
        return false;
    *out = consumer_at(state, name, cursor_read(&fields));
    return true;
}

struct consumers consumers_of(const struct state *state, struct arena *arena, struct bytes user)
{
    struct record_key key;
    struct bytes prefix = key_of(&key, user, NO_BYTES);
    struct ledger_page page =
        ledger_list(state->ledger, arena, prefix, prefix, CONSUMERS_PER_USER_MAX);
    struct consumers consumers = {arena_allocate(arena, page.count * sizeof(struct consumer)), 0};
    VECTOR_EACH (entry, page)
        consumers.items[consumers.count++] =
            consumer_at(state, bytes_from(entry->key, prefix.size), cursor_read(&entry->fields));
    return consumers;
}

void consumer_request_pack(struct buffer *out, struct feed_place place, bool may_rewind)
{
    pack_array(out, 4);
    place_pack(out, place);
    pack_bool(out, may_rewind);
}

struct consumer consumer_of_result(struct arena *arena, struct bytes name, struct bytes body)
{
    struct fields fields = fields_unpack(arena, body);
    struct cursor cursor = cursor_read(&fields);
    return (struct consumer){name, cursor, fields_bool(&fields)};
}

static void answer(struct decision *decision, struct cursor cursor)
{
    struct buffer body = {0};
    pack_array(&body, 3);
    cursor_pack(&body, cursor);
    pack_bool(&body, consumer_at(decision->state, NO_BYTES, cursor).is_expired);
    decision->result.body = buffer_move(&body, &decision->state->scratch);
}

static bool check_room(struct decision *decision)
{
    struct state *state = decision->state;
    if (decision->disks_are_full)
        return REFUSE(decision, ERR_DISK_FULL, DISK_FULL_REFUSAL);
    return consumers_of(state, &state->scratch, decision->request.author.user).count <
               CONSUMERS_PER_USER_MAX ||
           REFUSE(decision, ERR_LIMIT_EXCEEDED, "a user can have at most %d consumers",
                  CONSUMERS_PER_USER_MAX);
}

/* `old` is NULL for a new one. */
static void move(struct decision *decision, struct bytes key, const struct cursor *old,
                 struct feed_place place, bool may_rewind)
{
    struct cursor wanted;
    struct error error;
    bool is_valid = place_resolve(decision->state, place, &wanted, &error);
    if (old && !may_rewind && old->epoch == wanted.epoch && old->position >= wanted.position) {
        answer(decision, *old);
    } else if (!is_valid) {
        decision_fail(decision, &error);
    } else if (old || check_room(decision)) {
        struct buffer packed = {0};
        pack_array(&packed, 2);
        cursor_pack(&packed, wanted);
        effect_record(decision->effects, key, &packed);
        decision->result.created = !old;
        answer(decision, wanted);
    }
}

void decide_consumer(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct bytes user = request->author.user;
    struct fields fields = fields_unpack(&decision->state->scratch, request->text);
    struct feed_place place = place_read(&fields);
    bool may_rewind = fields_bool(&fields);
    struct error error;
    if (fields.failed || !name_check(user, "the user", USER_MAX_BYTES, &error) ||
        !name_check(request->name, "the name", FEED_NAME_MAX_BYTES, &error)) {
        decision_refuse(decision, ERR_MESSAGE_BADLY_FORMED, "the request is malformed");
        return;
    }
    struct record_key storage;
    struct bytes key = key_of(&storage, user, request->name);
    struct consumer old;
    bool exists = consumer_find(decision->state, user, request->name, &old);
    if (place.kind)
        move(decision, key, exists ? &old.cursor : NULL, place, may_rewind);
    else if (exists)
        effect_record(decision->effects, key, NULL);
    else
        decision_refuse(decision, ERR_NOT_FOUND, NO_CONSUMER_REFUSAL);
}
