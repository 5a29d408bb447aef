#include "state/members.h"

#include "base/memory.h"

const struct member *members_find(const struct members *members, uint64_t id)
{
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i].id == id)
            return &members->items[i];
    return NULL;
}

size_t members_count_voters(const struct members *members)
{
    size_t voters = 0;
    for (size_t i = 0; i < members->count; i++)
        voters += members->items[i].votes;
    return voters;
}

bool member_address_is_valid(struct bytes address)
{
    return address.size && address.size < ADDRESS_MAX_BYTES &&
           !memchr(address.data, '\0', address.size);
}

bool members_add(struct members *members, uint64_t id, struct bytes address, bool votes)
{
    if (members->count == MEMBERS_MAX || !id || !member_address_is_valid(address))
        return false;
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i].id == id || bytes_equal(bytes_of(members->items[i].address), address))
            return false;
    struct member *member = &members->items[members->count++];
    *member = (struct member){.id = id, .votes = votes};
    memcpy(member->address, address.data, address.size);
    return true;
}

static size_t place_of(const struct members *members, uint64_t id)
{
    const struct member *member = members_find(members, id);
    ASSERT(member);
    return (size_t)(member - members->items);
}

void members_remove(struct members *members, uint64_t id)
{
    size_t place = place_of(members, id);
    VECTOR_REMOVE(*members, place, 1);
}

void members_set_votes(struct members *members, uint64_t id, bool votes)
{
    members->items[place_of(members, id)].votes = votes;
}
