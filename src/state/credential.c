#include "state/credential.h"

#include "base/crypto.h"
#include "base/pack.h"
#include "state/keys.h"
#include "state/state.h"

/* Each forwarded keystroke has one, so it is a single field. */
#define PACKED_BYTES (1 + CREDENTIAL_ID_BYTES + 3 * 8)

struct bytes credential_id_of(struct bytes name, char id[CREDENTIAL_ID_BYTES])
{
    char digest[SHA256_BYTES];
    sha256(name, digest);
    memcpy(id, digest, CREDENTIAL_ID_BYTES);
    return (struct bytes){id, CREDENTIAL_ID_BYTES};
}

void credential_pack(struct buffer *out, const struct credential *credential)
{
    char packed[PACKED_BYTES] = {(char)credential->kind}, *place = packed + 1;
    bytes_place(&place, credential_id(credential));
    bytes_put_number(place, 8, credential->key_sum);
    bytes_put_number(place + 8, 8, credential->issued_ms);
    bytes_put_number(place + 16, 8, credential->expires_ms);
    pack_binary(out, (struct bytes){packed, credential->kind ? PACKED_BYTES : 0});
}

struct credential credential_read(struct fields *fields)
{
    struct bytes packed = fields_bytes(fields);
    struct credential credential = {0};
    if (packed.size != PACKED_BYTES || (uint8_t)packed.data[0] > CREDENTIAL_LINK) {
        fields->failed |= packed.size > 0;
        return credential;
    }
    const char *numbers = packed.data + 1 + CREDENTIAL_ID_BYTES;
    credential.kind = (enum credential_kind)packed.data[0];
    memcpy(credential.id, packed.data + 1, CREDENTIAL_ID_BYTES);
    credential.key_sum = bytes_get_number(numbers, 8);
    credential.issued_ms = bytes_get_number(numbers + 8, 8);
    credential.expires_ms = bytes_get_number(numbers + 16, 8);
    return credential;
}

bool credential_is_current(const struct credential *credential, const struct charter *charter,
                           uint64_t now_ms, struct error *error)
{
    if (credential->kind && now_ms >= credential->expires_ms)
        return FAIL(error, ERR_UNAUTHORIZED, "the %s has expired",
                    credential->kind == CREDENTIAL_LINK ? "link" : "token");
    return credential->kind != CREDENTIAL_TOKEN ||
           charter_trusts(charter, credential->key_sum, now_ms) ||
           FAIL(error, ERR_UNAUTHORIZED, "the key that signed the token has been rotated");
}

uint64_t credential_earliest_issue_ms(const struct state *state, struct bytes user)
{
    struct record_key key;
    struct fields fields;
    return ledger_get(state->ledger, record_key_named(&key, RECORD_REVOKED_USER, user), &fields)
               ? fields_uint(&fields)
               : 0;
}

bool credential_is_unrevoked(const struct credential *credential, struct bytes user,
                             const struct state *state, struct error *error)
{
    struct record_key key;
    struct bytes id = credential_id(credential);
    if (credential->kind == CREDENTIAL_LINK)
        return ledger_get(state->ledger, record_key_named(&key, RECORD_LINK, id), NULL) ||
               FAIL(error, ERR_UNAUTHORIZED, UNKNOWN_LINK_REFUSAL);
    return !credential->kind ||
           (!ledger_get(state->ledger, record_key_named(&key, RECORD_REVOKED_TOKEN, id), NULL) &&
            credential->issued_ms >= credential_earliest_issue_ms(state, user)) ||
           FAIL(error, ERR_UNAUTHORIZED, "the token has been revoked");
}
