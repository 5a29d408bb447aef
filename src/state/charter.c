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
    VECTOR_EACH (key, charter->keys)
        if (key->sum == key_sum)
            return true;
    return key_sum == charter_key_sum((struct bytes){charter->token_key, TOKEN_KEY_BYTES}) ||
           (wall_clock_ms < charter->old_key_expires_ms &&
            key_sum == charter_key_sum((struct bytes){charter->old_token_key, TOKEN_KEY_BYTES}));
}

const struct trusted_key *charter_find_key(const struct charter *charter, struct bytes name)
{
    VECTOR_EACH (key, charter->keys)
        if (bytes_equal(name, bytes_of(key->name)))
            return key;
    return NULL;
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

void trusted_key_pack(struct buffer *out, const struct trusted_key *key)
{
    pack_array(out, 6);
    pack_string(out, bytes_of(key->name));
    pack_string(out, bytes_of(key->algorithm));
    pack_string(out, bytes_of(key->issuer));
    pack_string(out, bytes_of(key->audience));
    pack_bool(out, key->grants_admin);
    pack_binary(out, trusted_key_material(key));
}

void charter_pack(struct buffer *out, const struct charter *charter)
{
    pack_array(out, 8 + (charter->keys.count > 0));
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
    if (charter->keys.count)
        pack_array(out, charter->keys.count);
    VECTOR_EACH (key, charter->keys)
        trusted_key_pack(out, key);
}

static size_t read_into(struct fields *fields, char *place, size_t room)
{
    struct bytes found = fields_bytes(fields);
    fields->failed |= found.size > room;
    if (!fields->failed)
        bytes_place(&place, found);
    return fields->failed ? 0 : found.size;
}

bool trusted_key_read(struct fields fields, struct trusted_key *out)
{
    *out = (struct trusted_key){0};
    read_into(&fields, out->name, sizeof out->name - 1);
    read_into(&fields, out->algorithm, sizeof out->algorithm - 1);
    read_into(&fields, out->issuer, sizeof out->issuer - 1);
    read_into(&fields, out->audience, sizeof out->audience - 1);
    out->grants_admin = fields_bool(&fields);
    out->material_size = read_into(&fields, out->material, sizeof out->material);
    struct buffer packed = {0};
    trusted_key_pack(&packed, out);
    out->sum = charter_key_sum(buffer_bytes(&packed));
    buffer_free(&packed);
    /* Without a key, libjwt would accept any signature. */
    return !fields.failed && out->name[0] && out->material_size;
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
    struct fields keys = fields.left ? fields_array(&fields) : (struct fields){0};
    while (keys.left && out->keys.count < TRUSTED_KEYS_MAX)
        fields.failed |=
            !trusted_key_read(fields_array(&keys), &out->keys.items[out->keys.count++]);
    return !fields.failed && !members.failed && !invites.failed;
}
