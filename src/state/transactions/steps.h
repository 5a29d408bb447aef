/* steps: decides a transaction's clauses, all or nothing, and prepares and finishes them. */
#pragma once

#include "state/decide.h"
#include "state/transactions/record.h"

/* These return false after a refusal, or if the decision is unfinished; they then leave no effect,
 * and the clauses say how to go on. */

/* Gives the packed outcomes. */
bool steps_run(struct decision *decision, struct clauses *clauses, struct bytes *outcomes);

/* Checks the same, and leaves each edit in its clause as it would commit now. No effect is made. */
bool steps_rehearse(struct decision *decision, struct clauses *clauses);

/* For steps that have been checked, other than edits. Locks are freed first, since an edit may end
 * one by itself. */
void steps_free_locks(struct decision *decision, const struct clauses *clauses);
struct outcome step_finish(struct decision *decision, const struct clause *clause,
                           struct bytes user);

/* Adds to a refusal which clause it is about. */
void steps_blame(struct decision *decision, const struct clauses *clauses, size_t place);

/* prepared.c. Locks and reserves what the steps touch, and fills in the session and the body. */
bool steps_prepare(struct decision *decision, struct clauses *clauses,
                   struct transaction *transaction);

/* Both free all that again. The first may be unfinished, but only a damaged state makes it fail. */
bool steps_commit(struct decision *decision, const struct transaction *transaction,
                  struct bytes *outcomes);
void steps_abort(struct decision *decision, const struct transaction *transaction);
