/* reversal: works out the steps that undo a committed transaction, or one edit.
 *
 * Each op is inverted against the document as it was, which is read from history a little at a
 * time. The leader then transforms the inverse over what came since, as it does any op. */
#pragma once

#include "front/access.h"
#include "front/past_read.h"
#include "state/transactions/record.h"

/* The caller owns this, and sets the first fields. They must last until it is freed. */
struct reversal {
    /* Without an error, `clauses` is there. It has no step unless there is something to revert, so
     * that the leader gives the answer. */
    void (*on_done)(struct reversal *reversal, const struct error *error);
    const struct identity *identity; /* NULL for the cluster itself */
    struct bytes id;                 /* of a transaction; or else the next two name an edit */
    struct bytes document_key;
    uint64_t version;

    struct buffer clauses;
    /* For one edit, these come in place of the clauses, so that a large one is not packed twice. */
    struct request request;
    struct edit *made; /* holds its delta, or NULL */

    struct front *front;
    struct arena arena;
    struct node_read read;
    bool is_reading;
    struct error error;
    VECTOR(struct undoing) undoings;
    size_t done_count;
    struct past_read past;
};

void reversal_start(struct reversal *reversal, struct front *front);

/* Also cancels it. */
void reversal_free(struct reversal *reversal);
