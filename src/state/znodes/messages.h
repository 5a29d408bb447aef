/* messages: what the ZooKeeper port asks of the leader, what comes back, and what all nodes hear.
 *
 * A request's text is [action, connection, step...]. Its result has the zxid for a version, and a
 * body unless there is nothing to say: [code, failed step, path, znode, path, znode...], with a
 * path and a znode for each step that makes or changes one.
 * An announcement is [id of a session that ended or 0, event, path, event, path...]. */
#pragma once

#include "base/value.h"

#define ZNODE_MAX_STEPS 1000
#define ZNODE_MAX_DATA_BYTES MIB

/* ZooKeeper's own numbers. */
enum zk_code {
    ZK_OK = 0,
    ZK_SYSTEM_ERROR = -1, /* for a limit, since QuotaExceeded is too new for many clients */
    ZK_RUNTIME_INCONSISTENCY = -2,
    ZK_MARSHALLING_ERROR = -5,
    ZK_UNIMPLEMENTED = -6,
    ZK_BAD_ARGUMENTS = -8,
    ZK_NO_NODE = -101,
    ZK_NO_AUTH = -102,
    ZK_BAD_VERSION = -103,
    ZK_NO_CHILDREN_FOR_EPHEMERALS = -108,
    ZK_NODE_EXISTS = -110,
    ZK_NOT_EMPTY = -111,
    ZK_INVALID_ACL = -114,
    ZK_AUTH_FAILED = -115,
    ZK_SESSION_MOVED = -118,
    ZK_NO_WATCHER = -121
};

/* Likewise. */
enum zk_event {
    ZK_NO_EVENT,
    ZK_CREATED,
    ZK_DELETED,
    ZK_DATA_CHANGED,
    ZK_CHILDREN_CHANGED
};

/* These numbers, and the next, travel between nodes. */
enum znode_action {
    ZNODES_OPEN,
    ZNODES_RESUME, /* moves the session to this connection, and renews it */
    ZNODES_RENEW,
    ZNODES_ADOPT, /* renews it, and rests it on the request's token unless that is the older one */
    ZNODES_CLOSE,
    ZNODES_WRITE
};

enum znode_step_kind {
    STEP_CREATE,
    STEP_DELETE,
    STEP_SET_DATA,
    STEP_SET_ACL,
    STEP_CHECK,
    STEP_FAIL /* the port has found fault with it, but an earlier step may fail first */
};

enum znode_flag {
    ZNODE_EPHEMERAL = 1,
    ZNODE_SEQUENTIAL = 2,
    ZNODE_CONTAINER = 4
};

#define ANY_VERSION (-1)

struct znode_step {
    enum znode_step_kind kind;
    struct bytes path, data;
    bool has_null_data;
    int32_t number; /* flags, an expected version, or a failure's code */
};

static inline bool znode_step_has_outcome(enum znode_step_kind kind)
{
    return kind == STEP_CREATE || kind == STEP_SET_DATA || kind == STEP_SET_ACL;
}

/* The steps follow. */
void znode_request_begin(struct buffer *out, enum znode_action action, uint64_t connection,
                         size_t step_count);
void znode_step_pack(struct buffer *out, const struct znode_step *step);

/* Sets `failed` if it is malformed. */
struct znode_step znode_step_read(struct fields *request);

/* The id by which clients know the session with this key. It is positive, and never 0. */
uint64_t znode_owner_of(const char *session_key);
