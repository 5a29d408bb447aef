/* import: the body of POST /v1/import, and which of its edits the cluster still needs. */
#pragma once

#include "base/table.h"
#include "state/request.h"

#define IMPORT_MAX_EDITS 2000

struct state;

/* The edits of one document, of consecutive versions. */
struct import_run {
    UT_hash_handle hh;
    struct bytes key;
    struct request *edits;
    size_t count;

    size_t present;  /* how many the cluster had already */
    bool is_trimmed; /* its history lacks some of those, so they were not compared */
    size_t started, answered;
    enum error_code refusal;
    struct bytes reason;
};

struct import_batch {
    struct request *edits;
    size_t count;
    struct import_run *runs; /* a table, in the order of the edits */
};

/* The batch borrows from `body` and `arena`. Free it on failure too. */
bool import_batch_read(struct arena *arena, const value *body, struct import_batch *out,
                       struct error *error);
void import_batch_free(struct import_batch *batch);

/* Counts the edits that are present. False if the document holds anything else in their place. */
bool import_run_compare(struct import_run *run, struct state *state, struct error *error);
