/* vote: Raft's current term and vote, in one small file that is replaced atomically. */
#pragma once

#include "consensus/disk.h"

struct vote {
    uint64_t term;
    uint64_t candidate; /* or 0 */
};

/* False if none was ever stored. */
bool vote_load(struct disk *disk, struct vote *out);
void vote_store(struct disk *disk, struct vote vote);
