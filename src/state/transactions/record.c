#include "state/transactions/record.h"

#include "state/alarms.h"
#include "state/keys.h"

/* In cluster time, from its end. */
#define KEPT_MS (7ULL * 24 * 3600 * 1000)

struct transaction transaction_find(struct state *state, struct arena *arena, struct bytes id)
{
    struct transaction found = {.id = id};
    struct record_key key;
    struct fields fields;
    if (!ledger_get(state->ledger, record_key_named(&key, RECORD_TRANSACTION, id), &fields))
        return found;
    found.state = fields_small(&fields, TRANSACTION_REVERTED);
    found.user = arena_clone(arena, fields_bytes(&fields));
    found.fingerprint = arena_clone(arena, fields_bytes(&fields));
    found.time_ms = fields_uint(&fields);
    found.session_id = fields_uint(&fields);
    found.deadline_ms = fields_uint(&fields);
    found.body = arena_clone(arena, fields_bytes(&fields));
    found.first_outcomes = arena_clone(arena, fields_bytes(&fields));
    return found;
}

void effect_forget_transaction_later(struct effects *effects, struct bytes id, uint64_t clock_ms)
{
    effect_set_alarm(effects, (struct alarm){ALARM_FORGET_TRANSACTION, clock_ms + KEPT_MS, id});
}

static void effect_doubt(struct effects *effects, const struct transaction *transaction)
{
    struct record_key key;
    struct buffer packed = {0};
    bool is_in_doubt = transaction->state == TRANSACTION_PREPARED;
    if (is_in_doubt)
        pack_array(&packed, 0);
    effect_record(effects, record_key_named(&key, RECORD_IN_DOUBT, transaction->id), &packed);
    if (transaction->deadline_ms)
        (is_in_doubt ? effect_set_alarm : effect_cancel_alarm)(
            effects, (struct alarm){ALARM_TRANSACTION, transaction->deadline_ms, transaction->id});
}

void effect_transaction(struct effects *effects, const struct transaction *transaction,
                        enum transaction_state earlier, uint64_t clock_ms)
{
    struct record_key key;
    struct buffer packed = {0};
    pack_array(&packed, 8);
    pack_uint(&packed, transaction->state);
    pack_string(&packed, transaction->user);
    pack_binary(&packed, transaction->fingerprint);
    pack_uint(&packed, transaction->time_ms);
    pack_uint(&packed, transaction->session_id);
    pack_uint(&packed, transaction->deadline_ms);
    pack_binary(&packed, transaction->body);
    pack_binary(&packed, transaction->first_outcomes);
    effect_record(effects, record_key_named(&key, RECORD_TRANSACTION, transaction->id), &packed);
    effect_clock(effects, clock_ms);
    if (transaction->state == TRANSACTION_PREPARED || earlier == TRANSACTION_PREPARED)
        effect_doubt(effects, transaction);
    if (transaction->state != TRANSACTION_PREPARED && earlier != TRANSACTION_COMMITTED)
        effect_forget_transaction_later(effects, transaction->id, clock_ms);
}

struct ledger_page transactions_in_doubt(struct state *state, struct arena *arena,
                                         struct bytes from, size_t limit)
{
    struct record_key prefix, key;
    struct ledger_page page =
        ledger_list(state->ledger, arena, record_key_named(&prefix, RECORD_IN_DOUBT, NO_BYTES),
                    record_key_named(&key, RECORD_IN_DOUBT, from), limit);
    VECTOR_EACH (entry, page)
        entry->key = bytes_from(entry->key, 1);
    return page;
}

void outcome_pack(struct buffer *out, struct outcome outcome)
{
    pack_array(out, 4);
    pack_uint(out, outcome.kind);
    pack_binary(out, outcome.name);
    pack_int(out, outcome.after);
    pack_int(out, outcome.change);
}

bool outcome_take(struct arena *arena, struct bytes *packed, struct outcome *out)
{
    value array;
    if (!packed->size || !value_unpack_next(arena, packed, &array))
        return false;
    struct fields fields = fields_of(&array);
    out->kind = fields_small(&fields, CLAUSE_MESSAGE);
    out->name = fields_bytes(&fields);
    out->after = fields_int(&fields);
    out->change = fields_int(&fields);
    return !fields.failed;
}
