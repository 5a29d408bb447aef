/* Decides each verb by the state that its transaction is in. The result has the id in `name`, the
 * state in `number`, and the outcomes in `body`. */
#include "state/transactions/steps.h"

#include <inttypes.h>

#include "state/alarms.h"
#include "state/coordination/coordination.h"
#include "state/draft.h"
#include "state/keys.h"

static void move_to(struct decision *decision, struct transaction *transaction,
                    enum transaction_state state, struct bytes body)
{
    enum transaction_state earlier = transaction->state;
    transaction->state = state;
    transaction->body = body;
    transaction->time_ms = decision->wall_clock_ms;
    effect_transaction(decision->effects, transaction, earlier, decision->clock_ms);
}

static void abort_for(struct decision *decision, struct transaction *transaction,
                      const struct result *refusal)
{
    struct buffer packed = {0};
    result_pack(&packed, refusal);
    if (transaction->state == TRANSACTION_PREPARED)
        steps_abort(decision, transaction);
    move_to(decision, transaction, TRANSACTION_ABORTED,
            buffer_move(&packed, &decision->state->scratch));
}

static void abort_as(struct decision *decision, struct transaction *transaction, const char *why)
{
    abort_for(decision, transaction,
              &(struct result){.code = ERR_TRANSACTION_ABORTED, .message = bytes_of(why)});
}

static void abort_if_late(struct decision *decision, struct transaction *transaction)
{
    if (transaction->state == TRANSACTION_PREPARED && transaction->deadline_ms &&
        transaction->deadline_ms <= decision->clock_ms)
        abort_as(decision, transaction, "the transaction was aborted when its timeout ran out");
}

static struct bytes draw_id(struct state *state)
{
    struct buffer id = {0};
    buffer_printf(&id, "%c%" PRIx64 "-%010" PRIx64, DRAWN_ID_MARK, state->meta.epoch,
                  state->meta.index + 1);
    return buffer_move(&id, &state->scratch);
}

/* A refusal is a vote against, which a delayed copy of the request must not overturn. The cluster's
 * own calls have no such copies, and a saga may try its step again. */
static bool refusal_is_final(const struct decision *decision, const struct transaction_order *order)
{
    return !decision->unfinished && order->id.size &&
           (decision->request.credential.kind || order->verb == VERB_PREPARE) &&
           decision->result.code != ERR_QUOTA_EXCEEDED && decision->result.code != ERR_DISK_FULL;
}

static void begin(struct decision *decision, const struct transaction_order *order,
                  struct clauses *clauses, struct transaction *transaction)
{
    struct bytes outcomes;
    transaction->fingerprint = clauses->fingerprint;
    if (order->verb == VERB_RUN && steps_run(decision, clauses, &outcomes)) {
        move_to(decision, transaction, TRANSACTION_COMMITTED, outcomes);
    } else if (order->verb == VERB_PREPARE && steps_prepare(decision, clauses, transaction)) {
        transaction->deadline_ms = order->timeout_ms ? decision->clock_ms + order->timeout_ms : 0;
        move_to(decision, transaction, TRANSACTION_PREPARED, transaction->body);
    } else if (refusal_is_final(decision, order)) {
        abort_for(decision, transaction, &decision->result);
    }
}

static void commit(struct decision *decision, struct transaction *transaction)
{
    struct bytes outcomes;
    if (steps_commit(decision, transaction, &outcomes))
        move_to(decision, transaction, TRANSACTION_COMMITTED, outcomes);
}

static void revert(struct decision *decision, struct clauses *clauses,
                   struct transaction *transaction)
{
    struct bytes outcomes;
    if (transaction->state == TRANSACTION_PREPARED) {
        decision_refuse(decision, ERR_CHANGE_REFUSED, NOT_COMMITTED_REFUSAL);
    } else if (transaction->state == TRANSACTION_COMMITTED &&
               steps_run(decision, clauses, &outcomes)) {
        transaction->first_outcomes = transaction->body;
        move_to(decision, transaction, TRANSACTION_REVERTED, outcomes);
    }
}

static void go_on(struct decision *decision, const struct transaction_order *order,
                  struct clauses *clauses, struct transaction *transaction)
{
    enum transaction_state state = transaction->state;
    bool brings_steps = order->verb == VERB_RUN || order->verb == VERB_PREPARE;
    if (order->verb == VERB_ABORT && state <= TRANSACTION_PREPARED)
        abort_as(decision, transaction, "the transaction was aborted");
    else if (order->verb == VERB_ABORT && state != TRANSACTION_ABORTED)
        decision_refuse(decision, ERR_TRANSACTION_COMMITTED, "the transaction has committed");
    else if (!state && brings_steps)
        begin(decision, order, clauses, transaction);
    else if (!state)
        decision_refuse(decision, ERR_NOT_FOUND, NO_TRANSACTION_REFUSAL);
    else if (brings_steps && transaction->fingerprint.size &&
             !bytes_equal(transaction->fingerprint, clauses->fingerprint))
        decision_refuse(decision, ERR_IDEMPOTENCY_KEY_REUSED,
                        "the id was used for a transaction with other steps");
    else if (order->verb == VERB_REVERT)
        revert(decision, clauses, transaction);
    else if (state == TRANSACTION_PREPARED && order->verb != VERB_PREPARE)
        commit(decision, transaction);
}

static void answer(struct decision *decision, enum transaction_verb verb,
                   const struct transaction *transaction)
{
    struct result *result = &decision->result;
    enum transaction_state state = transaction->state;
    if (state == TRANSACTION_ABORTED && verb != VERB_ABORT) {
        result_unpack(&decision->state->scratch, transaction->body, result);
        if (verb != VERB_RUN && verb != VERB_PREPARE)
            result->code = ERR_TRANSACTION_ABORTED;
        return;
    }
    *result = (struct result){.name = transaction->id, .number = state};
    if (state == TRANSACTION_COMMITTED || state == TRANSACTION_REVERTED)
        result->body = state == TRANSACTION_REVERTED && verb != VERB_REVERT
                           ? transaction->first_outcomes
                           : transaction->body;
}

/* Anyone may run a transaction, and revert their own. Naming one takes a right. */
static bool check_caller(struct decision *decision, const struct transaction_order *order,
                         const struct transaction *transaction)
{
    const struct request *request = &decision->request;
    if (!order->id.size)
        return true;
    if (order->verb != VERB_REVERT && !decision_require(decision, RIGHT_EDIT, SERVICE_TRANSACTIONS))
        return false;
    if (!transaction->state)
        return order->id.data[0] != DRAWN_ID_MARK ||
               REFUSE(decision, ERR_NOT_FOUND, NO_TRANSACTION_REFUSAL);
    if (transaction_is_open_to(transaction, request->author.user, request->granted))
        return true;
    return request->granted ? REFUSE(decision, ERR_FORBIDDEN, "the transaction is another user's")
                            : REFUSE(decision, ERR_NOT_FOUND, NO_TRANSACTION_REFUSAL);
}

static bool read_clauses(struct decision *decision, struct bytes packed, struct clauses *out)
{
    struct arena *arena = &decision->state->scratch;
    if (!decision->draft)
        return !packed.size || clauses_unpack(arena, packed, out);
    /* Deciding changes them. */
    *out = decision->draft->clauses;
    size_t size_bytes = out->count * sizeof *out->items;
    out->items = memcpy(arena_allocate(arena, size_bytes), out->items, size_bytes);
    return true;
}

void decide_transaction(struct decision *decision)
{
    struct state *state = decision->state;
    struct arena *arena = &state->scratch;
    struct transaction_order order;
    struct clauses clauses = {0};
    if (!transaction_order_unpack(arena, decision->request.text, &order) ||
        !read_clauses(decision, order.clauses, &clauses)) {
        decision_refuse(decision, ERR_MESSAGE_BADLY_FORMED, "the transaction is malformed");
        return;
    }
    struct transaction transaction = order.id.size ? transaction_find(state, arena, order.id)
                                                   : (struct transaction){.id = draw_id(state)};
    if (!check_caller(decision, &order, &transaction))
        return;
    if (!transaction.state)
        transaction.user = decision->request.author.user;
    abort_if_late(decision, &transaction);
    go_on(decision, &order, &clauses, &transaction);
    if (decision->awaits_draft)
        return;
    if (decision->unfinished) {
        struct buffer packed = {0};
        clauses_pack(&packed, &clauses);
        order.clauses = buffer_move(&packed, arena);
        decision->request.text = transaction_order_pack(arena, &order);
    } else if (!decision->result.code) {
        answer(decision, order.verb, &transaction);
    }
}

void ring_transaction(struct decision *decision, struct alarm alarm)
{
    struct transaction transaction =
        transaction_find(decision->state, &decision->state->scratch, alarm.subject);
    abort_if_late(decision, &transaction);
}

void ring_forget_transaction(struct decision *decision, struct alarm alarm)
{
    struct record_key key;
    if (coordination_needs(decision->state, alarm.subject))
        effect_forget_transaction_later(decision->effects, alarm.subject, decision->clock_ms);
    else
        effect_record(decision->effects, record_key_named(&key, RECORD_TRANSACTION, alarm.subject),
                      NULL);
}
