#include "state/coordination/destinations.h"

#include "base/pack.h"
#include "state/keys.h"

#define DESTINATION_FIELDS 7
#define URL_SHOWN_BYTES 200

/* They are filed by URL, since every call looks for one. */
static struct bytes key_of(struct record_key *key, struct bytes url)
{
    return record_key_named(key, RECORD_DESTINATION, url);
}

static void pack_fields(struct buffer *out, const struct destination *destination)
{
    pack_string(out, destination->name);
    pack_string(out, destination->url);
    pack_binary(out, destination->secret);
    pack_string(out, destination->authorities);
    pack_uint(out, destination->timeout_ms);
    pack_uint(out, destination->concurrency);
    pack_bool(out, destination->serves_participants);
}

static struct destination read_fields(struct fields *fields)
{
    struct destination destination = {.name = fields_bytes(fields)};
    destination.url = fields_bytes(fields);
    destination.secret = fields_bytes(fields);
    destination.authorities = fields_bytes(fields);
    destination.timeout_ms = fields_small(fields, DESTINATION_MAX_TIMEOUT_MS);
    destination.concurrency = fields_small(fields, DESTINATION_MAX_CONCURRENCY);
    destination.serves_participants = fields_bool(fields);
    return destination;
}

void destination_request_pack(struct buffer *out, const struct destination *destination,
                              bool keeps_old_secret)
{
    pack_array(out, DESTINATION_FIELDS + 1);
    pack_fields(out, destination);
    pack_bool(out, keeps_old_secret);
}

bool destination_find(struct state *state, struct bytes url, bool for_participant,
                      struct destination *out, struct error *error)
{
    struct bytes place = bytes_split(&url, '?');
    for (size_t size = MIN(place.size, DESTINATION_URL_MAX_BYTES); size > strlen("http://");
         size--) {
        struct record_key key;
        struct fields fields;
        if ((size == place.size || place.data[size] == '/') &&
            ledger_get(state->ledger, key_of(&key, (struct bytes){place.data, size}), &fields)) {
            *out = read_fields(&fields);
            return out->serves_participants == for_participant ||
                   FAIL(error, ERR_FORBIDDEN, "the destination %.*s is only for %s",
                        BYTES_ARGS(out->name),
                        for_participant ? "webhooks"
                                        : "participants; a webhook needs one with participants "
                                          "false (--webhooks-only)");
        }
    }
    return FAIL(error, ERR_FORBIDDEN, "no destination allows %.*s; an admin can add one",
                (int)MIN(place.size, URL_SHOWN_BYTES), place.data);
}

static int compare_names(const void *a, const void *b)
{
    const struct destination *first = a, *second = b;
    return bytes_compare(first->name, second->name);
}

struct destinations destinations_list(struct state *state, struct arena *arena)
{
    struct record_key key;
    struct ledger_page page =
        ledger_list(state->ledger, arena, key_of(&key, NO_BYTES), NO_BYTES, DESTINATIONS_MAX);
    struct destinations list = {arena_allocate(arena, DESTINATIONS_MAX * sizeof *list.items), 0};
    VECTOR_EACH (entry, page)
        list.items[list.count++] = read_fields(&entry->fields);
    qsort(list.items, list.count, sizeof *list.items, compare_names);
    return list;
}

static bool is_well_formed(const struct destination *destination)
{
    return destination->name.size <= DESTINATION_NAME_MAX_BYTES &&
           destination->url.size <= DESTINATION_URL_MAX_BYTES &&
           (!destination->url.size || (destination->secret.size >= DESTINATION_SECRET_MIN_BYTES &&
                                       destination->secret.size <= DESTINATION_SECRET_MAX_BYTES &&
                                       destination->timeout_ms && destination->concurrency));
}

static bool check_change(struct decision *decision, struct destinations all,
                         const struct destination *wanted, const struct destination *old)
{
    VECTOR_EACH (other, all)
        if (other != old && bytes_equal(other->url, wanted->url))
            return REFUSE(decision, ERR_CHANGE_REFUSED, "the destination %.*s has that URL",
                          BYTES_ARGS(other->name));
    /* Its receiver trusts the secret, which would now sign bodies that submitters choose. */
    if (old && wanted->url.size && wanted->serves_participants && !old->serves_participants)
        return REFUSE(decision, ERR_CHANGE_REFUSED,
                      "the destination is for webhooks; say so again, or delete it first");
    if (!old && decision->disks_are_full)
        return REFUSE(decision, ERR_DISK_FULL, DISK_FULL_REFUSAL);
    return old || all.count < DESTINATIONS_MAX ||
           REFUSE(decision, ERR_LIMIT_EXCEEDED, "there can be only %d destinations",
                  DESTINATIONS_MAX);
}

static void save(struct decision *decision, const struct destination *destination)
{
    struct record_key key;
    struct buffer packed = {0};
    pack_array(&packed, DESTINATION_FIELDS);
    pack_fields(&packed, destination);
    effect_record(decision->effects, key_of(&key, destination->url), &packed);
    decision->result.body = destination->secret;
}

void decide_destination(struct decision *decision)
{
    struct arena *arena = &decision->state->scratch;
    struct fields fields = fields_unpack(arena, decision->request.text);
    struct destination wanted = read_fields(&fields);
    bool keeps_old_secret = fields_bool(&fields);
    if (fields.failed || !is_well_formed(&wanted)) {
        decision_refuse(decision, ERR_MESSAGE_BADLY_FORMED, "the destination is malformed");
        return;
    }
    struct destinations all = destinations_list(decision->state, arena);
    const struct destination *old =
        bsearch(&wanted, all.items, all.count, sizeof wanted, compare_names);
    if (!wanted.url.size && !old)
        decision_refuse(decision, ERR_NOT_FOUND, "there is no such destination");
    if (decision->result.code || !check_change(decision, all, &wanted, old))
        return;

    struct record_key key;
    if (old)
        effect_record(decision->effects, key_of(&key, old->url), NULL);
    if (old && keeps_old_secret)
        wanted.secret = old->secret;
    if (wanted.url.size)
        save(decision, &wanted);
    decision->result.created = !old;
}
