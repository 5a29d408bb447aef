/* vote: Raft's current term and vote, in one small file that is replaced atomically. */
#pragma once

#include "base/error.h"
#include "consensus/disk.h"

struct vote {
    uint64_t term;
    uint64_t candidate; /* or 0 */
};

/* Stops the process if the file is missing or damaged: a node that forgot its vote could cast two.
 */
struct vote vote_load(struct disk *disk);
bool vote_check(struct disk *disk, struct error *error);
void vote_store(struct disk *disk, struct vote vote);
