/* members: who belongs to a cluster. */
#pragma once

#include "base/bytes.h"

#define MEMBERS_MAX 32
#define VOTERS_MAX 7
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

/* NULL if there is none. */
const struct member *members_find(const struct members *members, uint64_t id);
size_t members_count_voters(const struct members *members);

bool member_address_is_valid(struct bytes address);

/* False if there is no room, or the id or address is taken or malformed. */
bool members_add(struct members *members, uint64_t id, struct bytes address, bool votes);

/* These two need the member to exist. */
void members_remove(struct members *members, uint64_t id);
void members_set_votes(struct members *members, uint64_t id, bool votes);
