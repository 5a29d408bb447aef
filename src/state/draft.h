/* draft: the slow parts of deciding a large request, done in chores. It has a sheet for the
 * request's edit, or one for each clause of a transaction. */
#pragma once

#include "base/shared.h"
#include "state/sheet.h"
#include "state/transactions/clauses.h"

struct draft {
    struct chore chore;
    struct host *host;
    struct shared *packed_request;
    struct arena arena;
    struct request request;
    struct clauses clauses;
    VECTOR(struct sheet) sheets; /* none if the request is malformed, or has nothing to draft */
    size_t missed_bytes;
};

/* Starts by unpacking the request. While its chore runs, a draft may only be dropped. */
struct draft *draft_new(struct host *host, struct shared *packed_request);
void draft_drop(struct draft *draft);

/* The document that a sheet may come to work on. None for a condition or a delete. */
struct bytes draft_document_key(const struct draft *draft, size_t place);

/* Starts the chore, if the last decision has left a sheet to work out. */
bool draft_start_work(struct draft *draft);
