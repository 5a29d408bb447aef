/* clauses: a transaction's conditions and steps, as they travel to the leader. Prepared and
 * coordinated transactions also store them, so their packing can only be added to. */
#pragma once

#include "state/request.h"

#define CLAUSES_MAX 100
#define TRANSACTION_ID_MAX_BYTES 300
#define TRANSACTION_MAX_TIMEOUT_MS (30ULL * 24 * 3600 * 1000)

/* The ids that the leader draws start with this, and no caller's can. */
#define DRAWN_ID_MARK '~'

enum clause_kind {
    CLAUSE_IF_DOCUMENT,
    CLAUSE_IF_FENCE,
    CLAUSE_IF_COUNTER,
    CLAUSE_EDIT, /* from here on, they are steps */
    CLAUSE_COUNT,
    CLAUSE_UNLOCK,
    CLAUSE_MESSAGE
};

struct clause {
    enum clause_kind kind;
    struct bytes name; /* a counter's, or a message's collection */
    int64_t amount;    /* that a counter must have, or gets */
    int64_t found;     /* the counter's value in this turn; never packed */
    struct bytes topic;
    struct bytes payload;   /* a message; or, once an edit is prepared, its locks */
    struct request request; /* the right that was granted, and any document, edit or fence */
};

static inline bool clause_is_step(const struct clause *clause)
{
    return clause->kind >= CLAUSE_EDIT;
}

/* The conditions come first. */
struct clauses {
    struct clause *items;
    size_t count;
    struct bytes fingerprint; /* of what the caller sent, by which a repeat is known */
};

void clause_pack(struct buffer *out, const struct clause *clause);

/* Is followed by `count` packed clauses. */
void clauses_pack_head(struct buffer *out, struct bytes fingerprint, size_t count);
void clauses_pack(struct buffer *out, const struct clauses *clauses);

/* False if they are malformed. They borrow from `packed` and the arena. */
bool clauses_unpack(struct arena *arena, struct bytes packed, struct clauses *out);

enum transaction_verb {
    VERB_RUN, /* under the id that is given, or else one that is drawn */
    VERB_PREPARE,
    VERB_COMMIT,
    VERB_ABORT,
    VERB_REVERT /* the clauses are what undoes it */
};

/* The `text` of a REQUEST_TRANSACTION. */
struct transaction_order {
    enum transaction_verb verb;
    struct bytes id, clauses;
    uint64_t timeout_ms; /* of a prepared one, or 0 */
};

struct bytes transaction_order_pack(struct arena *arena, const struct transaction_order *order);
bool transaction_order_unpack(struct arena *arena, struct bytes packed,
                              struct transaction_order *out);
