/* meta: the record that says which cluster a store belongs to, and how far into the log it is.
 *
 * It doubles as Raft's snapshot, since it is written in the same transaction as the data. */
#pragma once

#include "store/store.h"

/* The newest set of effects that this program can apply. */
#define CLUSTER_VERSION 1

#define TOKEN_KEY_BYTES 32

struct meta {
    uint64_t cluster_version;
    uint64_t epoch; /* the wall clock's seconds when the cluster was founded */
    uint64_t index, term;
    uint64_t members_index;
    struct bytes members;   /* owned; as consensus encodes them */
    struct bytes token_key; /* owned */
    uint64_t clock_ms;      /* cluster time */
    uint64_t next_serial;   /* for fences and sessions */
    uint64_t next_row_id;
    uint64_t next_document_number;
};

/* Writes the first record of a new cluster. Every founding member gets the same. */
void meta_found_cluster(struct store *store, uint64_t epoch, struct bytes members,
                        struct bytes token_key);

void meta_load(struct meta *meta, struct store *store);
void meta_store(const struct meta *meta, struct batch *batch);
void meta_free(struct meta *meta);
