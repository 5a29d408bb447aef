/* charter: what the administrators have decided about the cluster, and its secrets.
 *
 * It is small, changes rarely, and is replaced whole. Its members are the ones that are wanted;
 * the leader brings Raft's own list towards them, one safe step at a time. */
#pragma once

#include "base/buffer.h"
#include "base/value.h"
#include "state/members.h"

/* The newest set of effects that this program can apply. */
#define CLUSTER_VERSION 3

/* Brought named locks, ids, the two lock ports, transactions and the feed. */
#define SERVICES_VERSION 2

/* Brought large requests and edits that travel in pieces. */
#define BULK_VERSION 3

#define TOKEN_KEY_BYTES 32
#define INVITE_HASH_BYTES 32
#define INVITES_MAX 32
#define AUTHORITY_MAX_BYTES 2048

struct invite {
    char hash[INVITE_HASH_BYTES]; /* of its secret */
    uint64_t expires_ms;          /* by the wall clock */
    bool votes;
    uint64_t member_id;    /* 0 until it is used */
    uint64_t joiner_nonce; /* lets that joiner, and no other, ask again */
};

#define TRUSTED_KEYS_MAX 16
#define KEY_NAME_MAX_BYTES 64
#define KEY_CLAIM_MAX_BYTES 256
#define KEY_MATERIAL_MAX_BYTES 1536
#define NO_KEY_REFUSAL "there is no such key"

/* With which an application signs its own tokens. */
struct trusted_key {
    char name[KEY_NAME_MAX_BYTES + 1];
    char algorithm[sizeof "HS256"];
    char issuer[KEY_CLAIM_MAX_BYTES + 1], audience[KEY_CLAIM_MAX_BYTES + 1]; /* or empty */
    bool grants_admin;
    size_t material_size;
    char material[KEY_MATERIAL_MAX_BYTES]; /* a secret, or a public key as PEM */
    uint64_t sum; /* of all the above, so that any change ends what rested on it */
};

static inline struct bytes trusted_key_material(const struct trusted_key *key)
{
    return (struct bytes){key->material, key->material_size};
}

void trusted_key_pack(struct buffer *out, const struct trusted_key *key);
bool trusted_key_read(struct fields fields, struct trusted_key *out);

struct charter {
    uint64_t cluster_version; /* 0 on a member that has no state yet */
    uint64_t last_member_id;  /* ids are never reused */
    struct members members;
    struct {
        size_t count;
        struct invite items[INVITES_MAX];
    } invites;
    char token_key[TOKEN_KEY_BYTES], old_token_key[TOKEN_KEY_BYTES];
    uint64_t old_key_expires_ms;
    char authority[AUTHORITY_MAX_BYTES]; /* its key and certificate, as PEM */
    struct {
        size_t count;
        struct trusted_key items[TRUSTED_KEYS_MAX]; /* oldest first */
    } keys;
};

/* Gives the member the next id. False as for members_add. */
bool charter_add_member(struct charter *charter, struct bytes address, bool votes);

uint64_t charter_key_sum(struct bytes key);

/* Whether tokens count that were signed by the key with that sum. */
bool charter_trusts(const struct charter *charter, uint64_t key_sum, uint64_t wall_clock_ms);

/* NULL if there is none. */
const struct trusted_key *charter_find_key(const struct charter *charter, struct bytes name);

/* NULL if there is none, or it has expired. */
const struct invite *charter_find_invite(const struct charter *charter, struct bytes hash,
                                         uint64_t wall_clock_ms);

void charter_pack(struct buffer *out, const struct charter *charter);
bool charter_read(struct fields fields, struct charter *out);
