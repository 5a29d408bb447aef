#include "state/counters.h"

#include "state/name_effects.h"
#include "state/transactions/reservations.h"

#define JUMP_PAGE_ENTRIES 1000

static bool read_number(struct state *state, struct bytes key, int64_t *number)
{
    struct fields fields;
    bool exists = ledger_get(state->ledger, key, &fields);
    *number = exists ? fields_int(&fields) : 0;
    return exists;
}

static void write_number(struct state *state, struct bytes key, int64_t number)
{
    struct buffer packed = {0};
    pack_array(&packed, 1);
    pack_int(&packed, number);
    ledger_set(state->ledger, key, buffer_bytes(&packed));
    buffer_free(&packed);
}

int64_t counter_get(struct state *state, struct bytes name)
{
    struct record_key key;
    int64_t number;
    read_number(state, record_key_named(&key, RECORD_COUNTER, name), &number);
    return number;
}

static struct bytes key_of_count(struct record_key *key)
{
    return record_key_named(key, RECORD_IDS, BYTES("counters"));
}

uint64_t counters_count(struct state *state)
{
    struct record_key key;
    int64_t count;
    read_number(state, key_of_count(&key), &count);
    return (uint64_t)count;
}

void effect_counter(struct effects *effects, struct bytes name, int64_t number)
{
    struct buffer *out = name_effect_begin(effects, NAME_EFFECT_SET_COUNTER, 2);
    pack_string(out, name);
    pack_int(out, number);
}

void apply_counter(struct applying *applying, bool deletes)
{
    struct state *state = applying->state;
    struct bytes name = fields_bytes(&applying->fields);
    apply_require(state, name.size <= COUNTER_NAME_MAX_BYTES);
    struct record_key storage;
    struct bytes key = record_key_named(&storage, RECORD_COUNTER, name);
    int change = !deletes - ledger_get(state->ledger, key, NULL);
    if (deletes)
        ledger_set(state->ledger, key, NO_BYTES);
    else
        write_number(state, key, fields_int(&applying->fields));
    if (change)
        write_number(state, key_of_count(&storage), (int64_t)counters_count(state) + change);
}

struct ledger_page counters_list(struct state *state, struct arena *arena, struct bytes after,
                                 size_t limit)
{
    struct record_key prefix, from;
    record_key_named(&from, RECORD_COUNTER, after);
    struct ledger_page page =
        ledger_list(state->ledger, arena, record_key_named(&prefix, RECORD_COUNTER, NO_BYTES),
                    record_key_add(&from, BYTES("\0")), limit);
    VECTOR_EACH (entry, page)
        entry->key = bytes_from(entry->key, 1);
    return page;
}

void counters_jump(struct state *state, int64_t distance)
{
    struct record_key key;
    struct bytes after = NO_BYTES;
    for (bool has_more = true; has_more;) {
        arena_clear(&state->scratch);
        struct ledger_page page = counters_list(state, &state->scratch, after, JUMP_PAGE_ENTRIES);
        VECTOR_EACH (entry, page) {
            struct bytes record = record_key_named(&key, RECORD_COUNTER, entry->key);
            int64_t number = fields_int(&entry->fields);
            write_number(state, record, MIN(number, INT64_MAX - distance) + distance);
            after = bytes_from(record, 1);
        }
        has_more = page.count == JUMP_PAGE_ENTRIES;
    }
}

struct bytes count_pack(struct arena *arena, struct bytes name, enum count_deed deed,
                        int64_t amount)
{
    struct buffer out = {0};
    pack_array(&out, 3);
    pack_string(&out, name);
    pack_uint(&out, deed);
    pack_int(&out, amount);
    return buffer_move(&out, arena);
}

static struct bytes counted_pack(struct arena *arena, struct counted counted)
{
    struct buffer out = {0};
    pack_array(&out, 2);
    pack_int(&out, counted.before);
    pack_int(&out, counted.after);
    return buffer_move(&out, arena);
}

struct counted counted_unpack(struct arena *arena, struct bytes body)
{
    struct fields fields = fields_unpack(arena, body);
    int64_t before = fields_int(&fields);
    return (struct counted){before, fields_int(&fields)};
}

bool decision_check_room_for_counter(struct decision *decision, struct bytes name)
{
    struct state *state = decision->state;
    struct record_key key;
    if (decision->disks_are_full)
        return REFUSE(decision, ERR_DISK_FULL, DISK_FULL_REFUSAL);
    return ledger_get(state->ledger, record_key_named(&key, RECORD_COUNTER, name), NULL) ||
           counters_count(state) < COUNTERS_MAX ||
           REFUSE(decision, ERR_LIMIT_EXCEEDED, "a cluster can have %d counters", COUNTERS_MAX);
}

bool decision_check_sum(struct decision *decision, int64_t number, int64_t amount)
{
    return !__builtin_add_overflow(number, amount, &number) ||
           REFUSE(decision, ERR_LIMIT_EXCEEDED, "the counter would not fit 64 bits");
}

static void change(struct decision *decision, struct bytes name, enum count_deed deed,
                   int64_t amount)
{
    struct counted counted = {counter_get(decision->state, name), deed == COUNT_SET ? amount : 0};
    if (deed == COUNT_ADD) {
        if (!decision_check_sum(decision, counted.before, amount))
            return;
        counted.after = counted.before + amount;
    }
    if (deed == COUNT_DELETE)
        pack_string(name_effect_begin(decision->effects, NAME_EFFECT_DELETE_COUNTER, 1), name);
    else
        effect_counter(decision->effects, name, counted.after);
    decision->result.body = counted_pack(&decision->state->scratch, counted);
}

void decide_count(struct decision *decision)
{
    struct fields fields = fields_unpack(&decision->state->scratch, decision->request.text);
    struct bytes name = fields_bytes(&fields);
    enum count_deed deed = fields_small(&fields, COUNT_DELETE);
    int64_t amount = fields_int(&fields);
    struct error error;
    if (fields.failed)
        decision_refuse(decision, ERR_MESSAGE_BADLY_FORMED, "the request is malformed");
    else if (!name_check(name, "the name", COUNTER_NAME_MAX_BYTES, &error))
        decision_fail(decision, &error);
    else if (decision_require(decision, deed == COUNT_ADD ? RIGHT_EDIT : RIGHT_OWN, SERVICE_IDS) &&
             decision_check_unreserved(decision, RESERVED_COUNTER, name) &&
             (deed == COUNT_DELETE || decision_check_room_for_counter(decision, name)))
        change(decision, name, deed, amount);
}
