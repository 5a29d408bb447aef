#include "consensus/configuration.h"

#include <endian.h>
#include <raft.h>

/* The encoding: a 1, the count, then for each member its id, its terminated address and its role.
 * Numbers are 8 bytes, little-endian. */
#define ENCODING_VERSION 1

void members_encode(const struct members *members, struct buffer *out)
{
    struct raft_configuration configuration;
    struct raft_buffer encoded;
    int status = 0;
    raft_configuration_init(&configuration);
    for (const struct member *m = members->items; m < members->items + members->count; m++)
        status |= raft_configuration_add(&configuration, m->id, m->address,
                                         m->votes ? RAFT_VOTER : RAFT_STANDBY);
    status |= raft_configuration_encode(&configuration, &encoded);
    ASSERT(status == 0);
    buffer_add(out, (struct bytes){encoded.base, encoded.len});
    raft_free(encoded.base);
    raft_configuration_close(&configuration);
}

static bool take_number(struct bytes *input, size_t width, uint64_t *number)
{
    if (input->size < width)
        return false;
    *number = 0;
    memcpy(number, input->data, width);
    *number = le64toh(*number);
    *input = bytes_from(*input, width);
    return true;
}

static bool take_member(struct bytes *input, struct members *members)
{
    uint64_t id, role;
    if (!take_number(input, 8, &id))
        return false;
    struct bytes address = bytes_split(input, '\0');
    return take_number(input, 1, &role) && role <= RAFT_VOTER &&
           members_add(members, id, address, role == RAFT_VOTER);
}

bool members_decode(struct bytes encoded, struct members *out)
{
    uint64_t version, count;
    out->count = 0;
    if (!take_number(&encoded, 1, &version) || version != ENCODING_VERSION ||
        !take_number(&encoded, 8, &count) || count > MEMBERS_MAX)
        return false;
    while (out->count < count)
        if (!take_member(&encoded, out))
            return false;
    return members_count_voters(out) > 0;
}
