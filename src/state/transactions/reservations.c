#include "state/transactions/reservations.h"

#include "base/crypto.h"
#include "base/pack.h"
#include "state/keys.h"
#include "state/sessions.h"

/* A hash, since a document's key leaves no room for the kind. */
static struct bytes key_of(struct record_key *key, enum reserved kind, struct bytes name)
{
    char digest[SHA256_BYTES];
    sha256(name, digest);
    record_key_numbered(key, RECORD_RESERVATION, kind);
    return record_key_add(key, (struct bytes){digest, sizeof digest});
}

bool decision_check_unreserved(struct decision *decision, enum reserved kind, struct bytes name)
{
    struct record_key key;
    return !decision->state->sessions_by_id || /* a prepared transaction has one */
           !ledger_get(decision->state->ledger, key_of(&key, kind, name), NULL) ||
           REFUSE(decision, ERR_LOCKED, PREPARED_REFUSAL);
}

void effect_reserve(struct effects *effects, enum reserved kind, struct bytes name, bool holds)
{
    struct record_key key;
    struct buffer packed = {0};
    if (holds)
        pack_array(&packed, 0);
    effect_record(effects, key_of(&key, kind, name), &packed);
}
