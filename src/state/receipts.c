#include "state/receipts.h"

#include "base/pack.h"

/* In cluster time, so that a wall clock which jumps cannot make a retry apply again. */
#define KEPT_MS (24ULL * 3600 * 1000)

/* More than one, so that a backlog shrinks. */
#define DROPPED_PER_RECEIPT 4

bool receipt_replay(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct arena *arena = &decision->state->scratch;
    struct record_key key;
    struct fields fields;
    if (!ledger_get(decision->state->ledger,
                    record_key_named(&key, RECORD_RECEIPT, request->receipt), &fields))
        return false;
    if (bytes_equal(fields_bytes(&fields), request->fingerprint))
        result_unpack(arena, arena_clone(arena, fields_bytes(&fields)), &decision->result);
    else
        decision_refuse(decision, ERR_IDEMPOTENCY_KEY_REUSED,
                        "the idempotency key was used for another request");
    return true;
}

static void drop_old(struct decision *decision)
{
    struct state *state = decision->state;
    struct record_key prefix, key;
    /* Starting where it last did spares it the deletions that have not been merged. */
    struct ledger_page page = ledger_list(
        state->ledger, &state->scratch, record_key_named(&prefix, RECORD_RECEIPT_AGE, NO_BYTES),
        record_key_numbered(&key, RECORD_RECEIPT_AGE, state->sweep.oldest_receipt_ms),
        DROPPED_PER_RECEIPT);
    VECTOR_EACH (entry, page) {
        state->sweep.oldest_receipt_ms = bytes_get_number(entry->key.data + 1, 8);
        if (state->sweep.oldest_receipt_ms + KEPT_MS > decision->clock_ms)
            break;
        struct bytes receipt = bytes_from(entry->key, NUMBERED_PREFIX_BYTES);
        effect_record(decision->effects, entry->key, NULL);
        effect_record(decision->effects, record_key_named(&key, RECORD_RECEIPT, receipt), NULL);
    }
}

void receipt_issue(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct record_key key;
    struct buffer result = {0}, packed = {0};
    effect_clock(decision->effects, decision->clock_ms);
    drop_old(decision);
    result_pack(&result, &decision->result);
    pack_array(&packed, 2);
    pack_binary(&packed, request->fingerprint);
    pack_binary(&packed, buffer_bytes(&result));
    buffer_free(&result);
    effect_record(decision->effects, record_key_named(&key, RECORD_RECEIPT, request->receipt),
                  &packed);
    pack_array(&packed, 0);
    record_key_numbered(&key, RECORD_RECEIPT_AGE, decision->clock_ms);
    effect_record(decision->effects, record_key_add(&key, request->receipt), &packed);
}
