#include "front/transaction/reversal.h"

#include <inttypes.h>

#include "ot/inverse.h"

struct undoing {
    struct outcome outcome;
    struct edit *edit; /* held; NULL for a counter */
};

static void forget_undoings(struct reversal *self)
{
    VECTOR_EACH (undoing, self->undoings)
        if (undoing->edit)
            edit_release(undoing->edit);
    self->undoings.count = 0;
}

static bool add_undoing(struct reversal *self, struct state *state, struct outcome outcome)
{
    struct edit *edit = NULL;
    if (outcome.kind == CLAUSE_EDIT) {
        struct document *document = document_find(state, outcome.name);
        uint64_t version = (uint64_t)outcome.after - 1;
        if (self->identity &&
            !access_check(self->front, self->identity, RIGHT_EDIT, outcome.name, &self->error))
            return false;
        if (version >= document->version)
            return FAIL(&self->error, ERR_NOT_FOUND, "no edit has been applied to version %" PRIu64,
                        version);
        if (version < document->oldest_version)
            return history_refuse_trimmed(version, document->oldest_version, &self->error);
        edit = edit_hold(document_edit(state, document, version));
    }
    VECTOR_PUSH(self->undoings, (struct undoing){outcome, edit});
    return true;
}

static bool may_revert(const struct reversal *self, const struct transaction *transaction)
{
    return !self->identity ||
           transaction_is_open_to(transaction, self->identity->user,
                                  identity_granted(self->identity, SERVICE_TRANSACTIONS, self->id));
}

static bool find_undoings(struct reversal *self, struct state *state)
{
    if (!self->id.size)
        return add_undoing(
            self, state,
            (struct outcome){CLAUSE_EDIT, self->document_key, (int64_t)self->version + 1, 1});
    struct transaction transaction = transaction_find(state, &self->arena, self->id);
    if (!transaction.state || !may_revert(self, &transaction))
        return FAIL(&self->error, ERR_NOT_FOUND, NO_TRANSACTION_REFUSAL);
    /* Here, since it may have committed by the time that the leader sees it. */
    if (transaction.state == TRANSACTION_PREPARED)
        return FAIL(&self->error, ERR_CHANGE_REFUSED, NOT_COMMITTED_REFUSAL);
    struct outcome outcome;
    while (transaction.state == TRANSACTION_COMMITTED &&
           outcome_take(&self->arena, &transaction.body, &outcome))
        if (outcome.name.size && outcome.change && !add_undoing(self, state, outcome))
            return false;
    return true;
}

static void look(struct node_read *read, struct state *state)
{
    struct reversal *self = CONTAINER_OF(read, struct reversal, read);
    forget_undoings(self);
    if (find_undoings(self, state))
        self->error.code = NO_ERROR;
}

static void add_clause(struct reversal *self, struct request request)
{
    struct outcome outcome = self->undoings.items[self->done_count++].outcome;
    struct clause clause = {.kind = outcome.kind, .request = request};
    if (outcome.kind == CLAUSE_COUNT) {
        clause.name = outcome.name;
        clause.amount = -outcome.change;
    } else {
        clause.request.document_key = outcome.name;
    }
    clause.request.granted = !self->identity ? RIGHT_OWN
                             : outcome.kind == CLAUSE_COUNT
                                 ? identity_granted(self->identity, SERVICE_IDS, outcome.name)
                                 : access_claimant(self->identity, outcome.name).granted;
    if (self->id.size) {
        clause_pack(&self->clauses, &clause);
        return;
    }
    self->request = clause.request;
    self->made = self->past.made ? edit_hold(self->past.made) : NULL;
}

static bool add_what_was_read(struct reversal *self)
{
    const struct past_read *past = &self->past;
    struct request request = {.kind = REQUEST_OP, .delta = past->made->delta};
    if (past->to_invert) {
        request.version = past->to_invert->version + 1;
    } else {
        if (!past_read_restore(past, &request, &self->error))
            return false;
        request.kind = REQUEST_UNDELETE;
    }
    add_clause(self, request);
    return true;
}

static void on_past_read(struct past_read *past, const struct error *error);

static void go_on(struct reversal *self)
{
    while (self->done_count < self->undoings.count) {
        const struct undoing *undoing = &self->undoings.items[self->done_count];
        struct edit *edit = undoing->edit;
        if (!edit || edit->kind == EDIT_CREATE) {
            add_clause(self, (struct request){.kind = REQUEST_DELETE,
                                              .version = edit ? edit->version + 1 : 0});
            continue;
        }
        struct moment moment = LATEST_MOMENT;
        moment.version = edit->version;
        self->past = (struct past_read){.on_done = on_past_read,
                                        .wants_content = edit->kind == EDIT_DELETE,
                                        .to_invert = edit->kind == EDIT_OP ? edit : NULL};
        past_read_start(&self->past, self->front, undoing->outcome.name, moment);
        return;
    }
    self->on_done(self, NULL);
}

static void end_past_read(struct reversal *self)
{
    if (self->past.front)
        past_read_free(&self->past);
    self->past = (struct past_read){0};
}

static void on_past_read(struct past_read *past, const struct error *error)
{
    struct reversal *self = CONTAINER_OF(past, struct reversal, past);
    if (error)
        self->error = *error;
    bool holds = !error && add_what_was_read(self) &&
                 (self->clauses.size <= 2 * self->front->options.document_bytes ||
                  FAIL(&self->error, ERR_LIMIT_EXCEEDED,
                       "what it would bring back is more than twice max-document-size"));
    end_past_read(self);
    if (holds)
        go_on(self);
    else
        self->on_done(self, &self->error);
}

static void on_looked(struct node_read *read, const struct error *error)
{
    struct reversal *self = CONTAINER_OF(read, struct reversal, read);
    self->is_reading = false;
    if (error || self->error.code) {
        self->on_done(self, error ? error : &self->error);
        return;
    }
    clauses_pack_head(&self->clauses, NO_BYTES, self->undoings.count);
    go_on(self);
}

void reversal_start(struct reversal *reversal, struct front *front)
{
    reversal->front = front;
    arena_init(&reversal->arena);
    reversal->read = (struct node_read){.look = look, .on_done = on_looked};
    reversal->is_reading = true;
    node_read_start(front->options.node, &reversal->read);
}

void reversal_free(struct reversal *reversal)
{
    if (!reversal->front)
        return;
    if (reversal->is_reading)
        node_read_cancel(reversal->front->options.node, &reversal->read);
    end_past_read(reversal);
    forget_undoings(reversal);
    VECTOR_FREE(reversal->undoings);
    buffer_free(&reversal->clauses);
    if (reversal->made)
        edit_release(reversal->made);
    arena_free(&reversal->arena);
}
