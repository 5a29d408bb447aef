/* keys: the names of documents, and where each kind of record lives in the store. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

/* Together they must fit an LMDB key, of 511 bytes. */
#define COLLECTION_MAX_BYTES 128
#define DOCUMENT_ID_MAX_BYTES 360
#define DOCUMENT_KEY_MAX_BYTES (COLLECTION_MAX_BYTES + 1 + DOCUMENT_ID_MAX_BYTES)
#define USER_MAX_BYTES 256
#define SOURCE_MAX_BYTES 128

/* Checks a name that a client chose. `what` names it in the error. */
bool name_check(struct bytes name, const char *what, size_t max_bytes, struct error *error);

/* The same for a title or the like, which may be empty and is never a member of an object. */
bool label_check(struct bytes label, const char *what, size_t max_bytes, struct error *error);

/* A document's key is its collection, a zero byte and its id. */
bool document_key_make(struct arena *arena, struct bytes collection, struct bytes id,
                       struct bytes *key, struct error *error);

static inline struct bytes document_key_collection(struct bytes key)
{
    return bytes_split(&key, '\0');
}

static inline struct bytes document_key_id(struct bytes key)
{
    bytes_split(&key, '\0');
    return key;
}

/* A topic that is no document's starts with a zero byte. A service's goes on with its letter, and
 * then with whatever it likes. */
#define TOPIC_OF_COORDINATION BYTES("\0C")
#define TOPIC_OF_FEED BYTES("\0F")
#define TOPIC_OF_NAMED_LOCK BYTES("\0L")
#define TOPIC_OF_REDIS BYTES("\0R")
#define TOPIC_OF_WEBHOOKS BYTES("\0W")
#define TOPIC_OF_ZNODES BYTES("\0Z")

/* The first byte of a record's key. Numbers after it are 8 bytes, big-endian. */
enum record_kind {
    RECORD_CHUNK = 'c',    /* document number, chunk id */
    RECORD_DOCUMENT = 'd', /* document key */
    RECORD_FEED = 'f',
    RECORD_HISTORY = 'h', /* document number, first version */
    RECORD_CHARTER = 'k',
    RECORD_LOCKS = 'l', /* document key */
    RECORD_META = 'm',
    RECORD_NAMES = 'n',      /* document number */
    RECORD_CHECKPOINT = 'p', /* document number, version, part */
    RECORD_REFUSAL = 'r',    /* document number, hash of user, src and seq */
    RECORD_SESSION = 's',    /* session id */

    /* The ledger's. In an index, a zero byte ends each name, and numbers are inverted. */
    RECORD_RECEIPT_AGE = 'A',   /* time, receipt */
    RECORD_BY_CHANGE = 'C',     /* collection, time, document number */
    RECORD_DOCUMENT_LINK = 'D', /* document number, link id */
    RECORD_BY_FOLDER = 'F',     /* collection, folder, title, document number */
    RECORD_REVOKED_TOKEN = 'J', /* token id */
    RECORD_LINK = 'L',          /* link id */
    RECORD_MEMBER = 'M',        /* document number, user */
    RECORD_RECEIPT = 'R',       /* hash of user and idempotency key */
    RECORD_BY_MEMBER = 'S',     /* user, document number */
    RECORD_BY_TITLE = 'T',      /* collection, title, document number */
    RECORD_REVOKED_USER = 'U',  /* user */
    RECORD_TRASH = 'X',         /* collection, time, document number */

    /* The ledger's too. Each service lays out the rest of its keys. */
    RECORD_COORDINATION = 'B',
    RECORD_CONSUMER = 'E', /* of the feed, webhooks among them */
    RECORD_DESTINATION = 'H',
    RECORD_IDS = 'I',
    RECORD_REDIS = 'K',
    RECORD_COUNTER = 'N',
    RECORD_IN_DOUBT = 'O',
    RECORD_TRANSACTION = 'P',
    RECORD_NAMED_LOCK = 'Q', /* name, zero, fence: so in the order of its grants and its queue */
    RECORD_RESERVATION = 'V',
    RECORD_ALARM = 'W',
    RECORD_ZNODE = 'Z',
};

struct record_key {
    size_t size;
    char data[1 + DOCUMENT_KEY_MAX_BYTES];
};

/* The kind and one number. */
#define NUMBERED_PREFIX_BYTES 9

/* These return the key's bytes, which live in `key`. */
struct bytes record_key_named(struct record_key *key, enum record_kind kind, struct bytes name);
struct bytes record_key_numbered(struct record_key *key, enum record_kind kind, uint64_t number);
struct bytes record_key_pair(struct record_key *key, enum record_kind kind, uint64_t first,
                             uint64_t second);

struct bytes record_key_add(struct record_key *key, struct bytes name);
struct bytes record_key_add_number(struct record_key *key, uint64_t number);

/* The number that ends a key. */
static inline uint64_t record_key_last_number(struct bytes key)
{
    return bytes_get_number(key.data + key.size - 8, 8);
}
