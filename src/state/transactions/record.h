/* record: what the cluster remembers of a transaction, so that every call about it can be repeated.
 */
#pragma once

#include "state/effects.h"
#include "state/transactions/clauses.h"

#define NO_TRANSACTION_REFUSAL "there is no such transaction"
#define NOT_COMMITTED_REFUSAL "the transaction has not committed; abort it"

/* These numbers are stored. */
enum transaction_state {
    TRANSACTION_UNKNOWN,
    TRANSACTION_PREPARED,
    TRANSACTION_COMMITTED,
    TRANSACTION_ABORTED,
    TRANSACTION_REVERTED
};

struct transaction {
    struct bytes id;
    enum transaction_state state;
    struct bytes user, fingerprint;
    uint64_t time_ms;                 /* of its last change, by the wall clock */
    uint64_t session_id, deadline_ms; /* while it is prepared; the latter in cluster time, or 0 */
    /* Prepared: its steps. Aborted: the packed refusal. Otherwise: the outcomes of its steps, or of
     * those that reverted it. These hold no content, so a purge leaves none behind. */
    struct bytes body;
    struct bytes first_outcomes; /* once it is reverted */
};

/* The state is unknown if there is no record. The parts live in the arena. */
struct transaction transaction_find(struct state *state, struct arena *arena, struct bytes id);

/* Whether that user, with that role on @transactions, may see its results, decide or revert it. */
static inline bool transaction_is_open_to(const struct transaction *transaction, struct bytes user,
                                          enum right granted)
{
    return granted == RIGHT_OWN || bytes_equal(transaction->user, user);
}

/* Also keeps the list of those in doubt, and has one that ends forgotten in time. */
void effect_transaction(struct effects *effects, const struct transaction *transaction,
                        enum transaction_state earlier, uint64_t clock_ms);

/* The same again, for one that must be kept longer. */
void effect_forget_transaction_later(struct effects *effects, struct bytes id, uint64_t clock_ms);

/* The ids of prepared transactions, in order. */
struct ledger_page transactions_in_doubt(struct state *state, struct arena *arena,
                                         struct bytes from, size_t limit);

/* What one step did. */
struct outcome {
    enum clause_kind kind;
    struct bytes name; /* a document's key, or a counter's name */
    int64_t after;     /* its version or value */
    int64_t change;    /* by which that rose */
};

void outcome_pack(struct buffer *out, struct outcome outcome);

/* Takes one off the front. False at the end. */
bool outcome_take(struct arena *arena, struct bytes *packed, struct outcome *out);
