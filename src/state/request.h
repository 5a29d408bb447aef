/* request: what a front end asks of the leader, and the result that the log brings back. */
#pragma once

#include "base/error.h"
#include "state/edit.h"
#include "state/extent.h"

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
    REQUEST_INVITE, /* from here on, they are about the cluster */
    REQUEST_JOIN,
    REQUEST_REMOVE_MEMBER,
    REQUEST_SET_VOTES,
    REQUEST_HAND_OVER,
    REQUEST_ROTATE_KEY,
    REQUEST_CHECK_REPLICAS,
    REQUEST_KINDS
};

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

/* All parts are borrowed. The front end has checked their form and the user's rights. */
struct request {
    enum request_kind kind;
    enum document_type type; /* of the document that it would create */
    struct authorship author;
    struct bytes session_key;
    struct bytes document_key;
    uint64_t version;   /* that `delta` or `range` refers to */
    struct delta delta; /* an op, or content; for PUT_TEXT, the text as one insert or none */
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
    uint64_t ttl_ms; /* of a session, an invitation or an old key */
    struct lock_request lock;
    struct bytes name; /* of a version */
    struct cluster_request cluster;
    bool is_resend, is_strict;

    /* Where a long decision has got to. */
    bool is_heavy; /* the next call, and applying its effects, may hold up a node for long */
    uint64_t searched_versions;
    uint64_t work_done;
};

void request_pack(struct buffer *out, const struct request *request);
bool request_unpack(struct arena *arena, struct bytes packed, struct request *out);

struct result {
    enum error_code code;
    struct bytes message;
    struct lock_conflict conflict; /* with ERR_ROW_LOCKED */

    uint64_t version; /* that an op applied to; for other requests, the document's */
    bool amended;     /* the edit at `version` has an amendment */
    bool created;     /* the document of PUT_TEXT, or the session of LOCK */
    uint64_t number;  /* a member's id, the index of a check, or a waiter's ticket */
    uint64_t fence;
    struct extent extent; /* as clients see it: a range ends within the text */
    bool is_path;
    uint64_t session_id;
    uint64_t ttl_ms;
};

void result_pack(struct buffer *out, const struct result *result);
void result_unpack(struct arena *arena, struct bytes packed, struct result *out);

static inline struct result result_of_error(const struct error *error)
{
    return (struct result){.code = error->code, .message = bytes_of(error->message)};
}
