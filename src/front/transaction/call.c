#include "front/transaction/call.h"

#include "front/transaction/reversal.h"

struct transaction_call {
    struct front *front;
    struct participant_call asked; /* its id and user are in the arena */
    struct arena arena;
    struct node_write write;
    bool is_writing;
    struct reversal reversal;
};

void transaction_call_cancel(struct transaction_call *call)
{
    if (call->is_writing)
        node_write_cancel(call->front->options.node, &call->write);
    reversal_free(&call->reversal);
    arena_free(&call->arena);
    free(call);
}

static void finish(struct transaction_call *call, const struct result *result)
{
    call->asked.on_done(call->asked.context, result);
    transaction_call_cancel(call);
}

static void on_result(struct node_write *write, const struct result *result);

static void send_order(struct transaction_call *call, enum transaction_verb verb,
                       struct bytes clauses)
{
    struct transaction_order order = {.verb = verb, .id = call->asked.id, .clauses = clauses};
    call->write = (struct node_write){.on_result = on_result, .stream = ++call->front->last_stream};
    call->is_writing = true;
    node_write_start(call->front->options.node, &call->write,
                     &(struct request){.kind = REQUEST_TRANSACTION,
                                       .author.user = call->asked.user,
                                       .granted = RIGHT_OWN,
                                       .text = transaction_order_pack(&call->arena, &order)});
}

static void on_reversed(struct reversal *reversal, const struct error *error)
{
    struct transaction_call *call = CONTAINER_OF(reversal, struct transaction_call, reversal);
    if (!error) {
        send_order(call, VERB_REVERT, buffer_bytes(&reversal->clauses));
        return;
    }
    struct result refusal = result_of_error(error);
    finish(call, &refusal);
}

static void on_result(struct node_write *write, const struct result *result)
{
    struct transaction_call *call = CONTAINER_OF(write, struct transaction_call, write);
    call->is_writing = false;
    if (call->asked.verb != PARTICIPANT_UNDO || result->code != ERR_TRANSACTION_COMMITTED) {
        finish(call, result);
        return;
    }
    call->reversal = (struct reversal){.on_done = on_reversed, .id = call->asked.id};
    reversal_start(&call->reversal, call->front);
}

struct transaction_call *transaction_call_start(struct front *front,
                                                const struct participant_call *call)
{
    static const enum transaction_verb first_verbs[] = {[PARTICIPANT_RUN] = VERB_RUN,
                                                        [PARTICIPANT_PREPARE] = VERB_PREPARE,
                                                        [PARTICIPANT_COMMIT] = VERB_COMMIT,
                                                        [PARTICIPANT_ABORT] = VERB_ABORT,
                                                        [PARTICIPANT_UNDO] = VERB_ABORT};
    struct transaction_call *self = NEW(struct transaction_call);
    arena_init(&self->arena);
    self->front = front;
    self->asked = *call;
    self->asked.id = arena_clone(&self->arena, call->id);
    self->asked.user = arena_clone(&self->arena, call->user);
    send_order(self, first_verbs[call->verb],
               call->verb <= PARTICIPANT_PREPARE ? call->steps : NO_BYTES);
    return self;
}
