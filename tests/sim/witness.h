/* witness: a replica that applies each entry at the moment it commits, and never crashes, merges or
 * is rebuilt. What editors are told about their document, and archivists about
 * theirs, is checked against it. */
#pragma once

#include "sim/chronicle.h"
#include "sim/lock_rules.h"

#define EDITORS_DOCUMENT "edited"

enum op_fate {
    OP_OPEN,
    OP_COMMITTED,
    OP_REFUSED
};

struct witnessed_op {
    uint64_t fence;
    enum op_fate fate;
};

struct witnessed_version {
    uint64_t sequence, log_index; /* of the edit that applied to it */
    uint64_t checksum_after;
};

struct witness {
    struct sim_actor actor;
    struct state_listener listener;
    struct store *store;
    struct state *state;
    struct lock_rules locks;
    struct chronicle chronicles[SHELVES];
    struct bytes key;
    struct buffer text;
    VECTOR(struct witnessed_op) ops; /* by sequence number, which no two editors share */
    VECTOR(struct witnessed_version) versions;
};

/* Before any node starts. */
struct witness *witness_start(struct sim *sim);

/* Returns the sequence number for an op that is about to be sent for the first time. */
uint64_t witness_number_op(struct witness *witness, uint64_t fence);

/* These check what a client was told. */
void witness_confirm_edit(const struct witness *witness, const struct edit *edit);
void witness_confirm_refusal(struct witness *witness, uint64_t sequence);
void witness_confirm_text(const struct witness *witness, uint64_t version, struct bytes text);

/* The store must have merged all that has committed, and has to equal the witness's. Frees it. */
void witness_finish(struct witness *witness, struct store *store);
