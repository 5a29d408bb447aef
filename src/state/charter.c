#include "state/charter.h"

#include "base/pack.h"
#include "base/seal.h"

#define MEMBER_FIELDS 3
#define INVITE_FIELDS 5

bool charter_add_member(struct charter *charter, struct bytes address, bool votes)
{
    bool added = members_add(&charter->members, charter->last_member_id + 1, address, votes);
    charter->last_member_id += added;
    return added;
}

uint64_t charter_key_sum(struct bytes key)
{
    return checksum(key, 0);
}

bool charter_trusts(const struct charter *charter, uint64_t key_sum, uint64_t wall_clock_ms)
{
    return key_sum == charter_key_sum((struct bytes){charter->token_key, TOKEN_KEY_BYTES}) ||
           (wall_clock_ms < charter->old_key_expires_ms &&
            key_sum == charter_key_sum((struct bytes){charter->old_token_key, TOKEN_KEY_BYTES}));
}

const struct invite *charter_find_invite(const struct charter *charter, struct bytes hash,
                                         uint64_t wall_clock_ms)
{
    VECTOR_EACH (invite, charter->invites)
        if (wall_clock_ms < invite->expires_ms &&
            bytes_equal(hash, (struct bytes){invite->hash, INVITE_HASH_BYTES}))
            return invite;
    return NULL;
}

void charter_pack(struct buffer *out, const struct charter *charter)
{
    pack_array(out, 8);
    pack_uint(out, charter->cluster_version);
    pack_uint(out, charter->last_member_id);
    pack_array(out, MEMBER_FIELDS * charter->members.count);
    VECTOR_EACH (member, charter->members) {
        pack_uint(out, member->id);
        pack_string(out, bytes_of(member->address));
        pack_bool(out, member->votes);
    }
    pack_array(out, INVITE_FIELDS * charter->invites.count);
    VECTOR_EACH (invite, charter->invites) {
        pack_binary(out, (struct bytes){invite->hash, INVITE_HASH_BYTES});
        pack_uint(out, invite->expires_ms);
        pack_bool(out, invite->votes);
        pack_uint(out, invite->member_id);
        pack_uint(out, invite->joiner_nonce);
    }
    pack_binary(out, (struct bytes){charter->token_key, TOKEN_KEY_BYTES});
    pack_binary(out, (struct bytes){charter->old_token_key, TOKEN_KEY_BYTES});
    pack_uint(out, charter->old_key_expires_ms);
    pack_string(out, bytes_of(charter->authority));
}

static void read_into(struct fields *fields, char *place, size_t room)
{
    struct bytes found = fields_bytes(fields);
    fields->failed |= found.size > room;
    if (!fields->failed)
        bytes_place(&place, found);
}

bool charter_read(struct fields fields, struct charter *out)
{
    *out = (struct charter){.cluster_version = fields_uint(&fields)};
    out->last_member_id = fields_uint(&fields);
    struct fields members = fields_array(&fields);
    while (members.left) {
        uint64_t id = fields_uint(&members);
        struct bytes address = fields_bytes(&members);
        fields.failed |= !members_add(&out->members, id, address, fields_bool(&members));
    }
    struct fields invites = fields_array(&fields);
    while (invites.left && out->invites.count < INVITES_MAX) {
        struct invite *invite = &out->invites.items[out->invites.count++];
        read_into(&invites, invite->hash, INVITE_HASH_BYTES);
        invite->expires_ms = fields_uint(&invites);
        invite->votes = fields_bool(&invites);
        invite->member_id = fields_uint(&invites);
        invite->joiner_nonce = fields_uint(&invites);
    }
    read_into(&fields, out->token_key, TOKEN_KEY_BYTES);
    read_into(&fields, out->old_token_key, TOKEN_KEY_BYTES);
    out->old_key_expires_ms = fields_uint(&fields);
    read_into(&fields, out->authority, AUTHORITY_MAX_BYTES - 1);
    return !fields.failed && !members.failed && !invites.failed;
}
