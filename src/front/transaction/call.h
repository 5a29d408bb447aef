/* call: Rowlock's own documents as a participant in a transaction. */
#pragma once

#include "front/access.h"
#include "state/transactions/record.h"

/* Each can be repeated, with the same answer. */
enum participant_verb {
    PARTICIPANT_RUN, /* commits the steps at once; ERR_TRANSACTION_ABORTED after an undo */
    PARTICIPANT_PREPARE,
    PARTICIPANT_COMMIT,
    PARTICIPANT_ABORT, /* also of an id that is unknown, which is then never prepared */
    PARTICIPANT_UNDO /* reverts what has committed, or else aborts. A lock can refuse it for a while
                      */
};

/* All parts are copied. No token is checked: the steps carry the rights that they were read with.
 */
struct participant_call {
    enum participant_verb verb;
    /* Users cannot name one that has a control character. Records outlast their transactions, so no
     * id may ever be used twice. */
    struct bytes id;
    struct bytes user;
    struct bytes steps; /* from transaction_read, to run or prepare */
    /* After ERR_NO_QUORUM, ERR_OUTCOME_UNKNOWN, ERR_QUOTA_EXCEEDED or ERR_DISK_FULL, call again. */
    void (*on_done)(void *context, const struct result *result);
    void *context;
};

struct transaction_call;

/* Checks and packs the members `if` and `do`, with the rights of `identity`. Only a transaction
 * that `is_named` can be sent again under its id, and gets the fingerprint to compare. */
bool transaction_read(const struct identity *identity, struct arena *arena, const value *body,
                      bool is_named, struct bytes *steps, struct error *error);

/* `on_done` comes once, in a later turn, and ends the call. */
struct transaction_call *transaction_call_start(struct front *front,
                                                const struct participant_call *call);

void transaction_call_cancel(struct transaction_call *call);
