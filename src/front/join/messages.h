/* messages: the join token, and the two frames with which a new node becomes a member. */
#pragma once

#include "base/error.h"
#include "net/certificates.h"
#include "state/charter.h"

/* After it come, in base64url: the secret, the pin, the addresses between commas, and a check. */
#define JOIN_TOKEN_PREFIX "rowlock-join-"

#define JOIN_SECRET_BYTES 16
#define JOIN_TOKEN_ADDRESSES 5

struct join_token {
    char secret[JOIN_SECRET_BYTES];
    char pin[AUTHORITY_PIN_BYTES];
    size_t address_count;
    char addresses[JOIN_TOKEN_ADDRESSES][ADDRESS_MAX_BYTES];
};

/* Names voters to ask, `first_id` first. */
void join_token_write(struct buffer *out, struct bytes secret, const struct charter *charter,
                      uint64_t first_id);

/* Ignores white space, which mail and terminals add to long lines. */
bool join_token_read(struct bytes text, struct join_token *out);

/* The parts of both are borrowed. */
struct join_request {
    struct bytes secret, address;
    uint64_t nonce; /* the same in each attempt of one node */
    uint64_t cluster_version;
};

struct join_answer {
    struct error error;
    struct bytes identity, members;
};

void join_request_pack(struct buffer *out, const struct join_request *request);
bool join_request_unpack(struct arena *arena, struct bytes frame, struct join_request *out);
void join_answer_pack(struct buffer *out, const struct join_answer *answer);
bool join_answer_unpack(struct arena *arena, struct bytes frame, struct join_answer *out);
