/* meta: the record that says how far into the log a store is, and holds its counters.
 *
 * It doubles as Raft's snapshot, since it is written in the same transaction as the data. */
#pragma once

#include "store/store.h"

struct meta {
    uint64_t epoch; /* in the wall clock's seconds: when the cluster was founded or restored */
    uint64_t index, term; /* 0 on a member that has no state yet */
    uint64_t members_index;
    struct bytes members; /* owned; as consensus encodes them */
    uint64_t clock_ms;    /* cluster time */
    uint64_t next_serial; /* for fences and sessions */
    uint64_t next_row_id;
    uint64_t next_document_number;
};

/* Writes the only record of a member that has no state yet, and knows only whom to ask. */
void meta_store_blank(struct store *store, struct bytes members);

/* The lowest epoch that starts above all that this store has given out. */
uint64_t meta_next_epoch(const struct meta *meta);
void meta_begin_epoch(struct meta *meta, uint64_t epoch);

void meta_load(struct meta *meta, struct store *store);
void meta_store(const struct meta *meta, struct batch *batch);
void meta_free(struct meta *meta);
