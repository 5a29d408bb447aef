/* members: who belongs to the cluster. Encoded, this is libraft's configuration. */
#pragma once

#include "base/buffer.h"

#define MEMBERS_MAX 32
#define ADDRESS_MAX_BYTES 128

struct member {
    uint64_t id;
    bool votes;                      /* otherwise it is a standby */
    char address[ADDRESS_MAX_BYTES]; /* for its peers */
};

struct members {
    size_t count;
    struct member items[MEMBERS_MAX];
};

void members_encode(const struct members *members, struct buffer *out);

/* Checks everything, which libraft's own decoder does not. */
bool members_decode(struct bytes encoded, struct members *out);

/* NULL if there is none. */
const struct member *members_find(const struct members *members, uint64_t id);
size_t members_count_voters(const struct members *members);
