/* request: what a front end asks of the leader, and the result that the log brings back. */
#pragma once

#include "base/error.h"
#include "state/edit.h"
#include "state/extent.h"
#include "state/sharing.h"

/* These numbers travel between nodes. */
enum request_kind {
    REQUEST_CREATE = EDIT_CREATE,
    REQUEST_OP = EDIT_OP,
    REQUEST_DELETE = EDIT_DELETE,
    REQUEST_PUT_TEXT,
    REQUEST_LOCK,
    REQUEST_UNLOCK,
    REQUEST_RESUME,
    REQUEST_RENEW,
    REQUEST_END,
    REQUEST_SET_MODE,
    REQUEST_RESTORE, /* `delta` is the content that the document had at `version` */

    REQUEST_NAME_VERSION,
    REQUEST_UNNAME_VERSION,
    REQUEST_PURGE,
    REQUEST_UNDELETE, /* a restore, only out of the trash */
    REQUEST_PUT_DATA, /* `sent_op` is the content as its client sent it, if it sent any */
    REQUEST_INSERT_BEFORE,
    REQUEST_INSERT_AFTER,
    REQUEST_REPLACE_ROW,
    REQUEST_DELETE_ROW,
    REQUEST_DESCRIBE,
    REQUEST_SET_MEMBER,
    REQUEST_ADD_LINK,
    REQUEST_REMOVE_LINK,
    REQUEST_BREAK_LOCK,
    REQUEST_OPEN_SESSION,
    REQUEST_EVICT_SESSION,
    REQUEST_REVOKE_TOKEN,
    REQUEST_REVOKE_USER,
    REQUEST_RECALL, /* asks for a receipt; if there is none, the refusal in `name` and `text`
                       becomes it */

    REQUEST_INVITE, /* from here to the next gap, they are about the cluster */
    REQUEST_JOIN,
    REQUEST_REMOVE_MEMBER,
    REQUEST_SET_VOTES,
    REQUEST_HAND_OVER,
    REQUEST_ROTATE_KEY,
    REQUEST_CHECK_REPLICAS,
    REQUEST_TRUST_KEY, /* `cluster.secret` is the key, packed */
    REQUEST_DISTRUST_KEY,

    REQUEST_LOCK_NAME, /* from here on, each packs its own arguments into `text` */
    REQUEST_UNLOCK_NAME,
    REQUEST_COUNT,
    REQUEST_LEASE_IDS,
    REQUEST_REDIS,
    REQUEST_ZNODES,
    REQUEST_TRANSACTION,
    REQUEST_CONSUMER,
    REQUEST_WEBHOOK,
    REQUEST_DESTINATION,
    REQUEST_COORDINATE,
    REQUEST_KINDS
};

static inline bool request_is_about_cluster(enum request_kind kind)
{
    return kind >= REQUEST_INVITE && kind <= REQUEST_DISTRUST_KEY;
}

static inline bool request_is_for_service(enum request_kind kind)
{
    return kind >= REQUEST_LOCK_NAME;
}

struct cluster_request {
    uint64_t member_id;
    bool votes;
    struct bytes secret; /* an invitation's hash, or a new key */
    /* Of a joiner. */
    struct bytes address;
    uint64_t nonce, cluster_version;
};

enum lock_target {
    LOCK_RANGE, /* the rows under the request's `range` */
    LOCK_ROW_IDS,
    LOCK_PATH,
    LOCK_WHOLE
};

struct lock_request {
    enum lock_target target;
    uint64_t first_row_id, last_row_id;
    struct bytes path;
    uint64_t wait_ms;
};

enum described {
    DESCRIBES_TITLE = 1,
    DESCRIBES_FOLDER = 2,
    DESCRIBES_OWNER = 4
};

/* What must hold of the document for a request to be carried out. */
enum precondition {
    IF_ANYTHING,
    IF_VERSION,
    IF_PRESENT,
    IF_ABSENT
};

#define UNEXPECTED_VERSION_REFUSAL "the document is at version %" PRIu64 ", and not as expected"

#define LAST_ROW 0
#define RECEIPT_BYTES 16

/* All parts are borrowed. The front end has checked their form. */
struct request {
    enum request_kind kind;
    enum document_type type; /* of the document that it would create */
    struct authorship author;
    /* The leader checks rights again, since the front end's node may be behind. */
    struct credential credential;
    uint64_t checked_index; /* up to which the credential is known not to be revoked */
    enum right granted;     /* by the token, on this document or service */
    enum right right;       /* for a member or a link */
    struct bytes session_key;
    struct bytes document_key;
    uint64_t version;   /* that `delta` or `range` refers to */
    struct delta delta; /* an op, or content */
    struct bytes text;  /* of a document or of rows */
    uint64_t row_id;
    /* An op as its client sent it, packed. Only the leader knows the type to read it with. */
    struct bytes sent_op;
    /* Not 0 for an edit from another system's history: when it was made there. It commits at
     * exactly `version`, or fails with ERR_VERSION_MISMATCH. A create or delete may also start a
     * document that was never written at any version, and its history then begins after it. */
    uint64_t imported_ms;
    /* That of the edit before it, or 0. Versions alone would let it follow somebody else's edit. */
    uint64_t imported_after_ms;
    struct range range;
    uint64_t fence; /* or 0 */
    uint64_t session_id;
    uint64_t ttl_ms; /* of a session, a link, an invitation or an old key */
    struct lock_request lock;
    struct bytes name; /* of a version or a user; a link's secret; a link's or a token's id */
    struct description description;
    unsigned described; /* which of its parts count */
    enum precondition condition;
    uint64_t expected_version;
    struct bytes receipt, fingerprint; /* hashes of an idempotency key, and of what came with it */
    struct cluster_request cluster;
    bool is_resend, is_strict;
    bool needs_session;  /* a lock must not open one */
    bool adopts_session; /* which then rests on this credential */

    /* Where a long decision has got to. */
    bool is_heavy; /* the next call, and applying its effects, may hold up a node for long */
    uint64_t searched_versions;
    uint64_t work_done;
};

void request_pack(struct buffer *out, const struct request *request);
bool request_unpack(struct arena *arena, struct bytes packed, struct request *out);

/* The parts that can be as large as a document are `text`, `sent_op` and `delta`. This tells about
 * how large they are once packed, without reading them. */
size_t request_weight_bytes(const struct request *request);

/* Copies all other parts to the arena. */
void request_keep_small_parts(struct request *request, struct arena *arena);

struct result {
    enum error_code code;
    struct bytes message;
    struct lock_conflict conflict; /* with ERR_ROW_LOCKED */

    uint64_t version;  /* that a create, op or delete applied to; otherwise the document's */
    bool amended;      /* the edit at `version` has an amendment */
    bool created;      /* the document of PUT_TEXT, or the session of LOCK */
    uint64_t number;   /* a member's or a row's id, the index of a check, or a waiter's ticket */
    struct bytes name; /* a new document's id or a new link's secret, which a retry does not know */
    uint64_t fence;
    struct extent extent; /* as clients see it: a range ends within the text */
    bool is_path;
    uint64_t session_id;
    uint64_t ttl_ms;
    struct bytes body; /* what a service has packed; a refusal can have one too */
};

void result_pack(struct buffer *out, const struct result *result);
void result_unpack(struct arena *arena, struct bytes packed, struct result *out);

static inline struct result result_of_error(const struct error *error)
{
    return (struct result){.code = error->code, .message = bytes_of(error->message)};
}
