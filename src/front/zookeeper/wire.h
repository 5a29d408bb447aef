/* wire: the messages of ZooKeeper's protocol. Nothing here knows of connections. */
#pragma once

#include "front/zookeeper/jute.h"
#include "state/znodes/messages.h"
#include "state/znodes/tree.h"

#define PASSWORD_BYTES 16

enum opcode {
    OP_CLOSE_SESSION = -11,
    OP_ERROR = -1,
    OP_CREATE = 1,
    OP_DELETE = 2,
    OP_EXISTS = 3,
    OP_GET_DATA = 4,
    OP_SET_DATA = 5,
    OP_GET_ACL = 6,
    OP_SET_ACL = 7,
    OP_GET_CHILDREN = 8,
    OP_SYNC = 9,
    OP_PING = 11,
    OP_GET_CHILDREN_AND_STAT = 12,
    OP_CHECK = 13,
    OP_MULTI = 14,
    OP_CREATE_AND_STAT = 15,
    OP_CHECK_WATCHES = 17,
    OP_REMOVE_WATCHES = 18,
    OP_CREATE_CONTAINER = 19,
    OP_CREATE_WITH_TTL = 21,
    OP_AUTH = 100,
    OP_SET_WATCHES = 101
};

#define XID_PING (-2)

/* As checkWatches and removeWatches number them. A watch for existence is one on the data. */
enum watch_kind {
    WATCH_CHILDREN = 1,
    WATCH_DATA = 2,
    WATCH_ANY = WATCH_CHILDREN | WATCH_DATA
};

struct greeting {
    int32_t timeout_ms;
    uint64_t session;
    struct bytes password;
};

struct wire_step {
    enum opcode opcode;
    struct znode_step step;
};

/* The lists of setWatches, in their order. */
enum watch_list {
    LIST_DATA,
    LIST_EXISTS,
    LIST_CHILDREN,
    WATCH_LISTS
};

/* Borrows from its frame, and a write's steps from an arena. */
struct wire_request {
    int32_t xid;
    enum opcode opcode;
    enum zk_code refusal; /* if it is well formed, but need not be looked at */

    struct bytes path;
    bool watches;
    enum watch_kind kinds;

    struct wire_step *steps; /* NULL unless it is a write */
    size_t step_count;

    int64_t zxid;
    struct {
        struct jute paths;
        size_t count;
    } lists[WATCH_LISTS];

    struct bytes scheme, credentials;
};

/* Each takes a frame without its size, and returns false if it is malformed. */
bool wire_read_greeting(struct bytes frame, struct greeting *out);
bool wire_read_request(struct arena *arena, struct bytes frame, struct wire_request *out);

/* Each of these adds a whole frame. */
void wire_add_greeting(struct buffer *out, const struct greeting *greeting);
void wire_add_reply(struct buffer *out, int32_t xid, uint64_t zxid, enum zk_code code,
                    struct bytes body);
void wire_add_event(struct buffer *out, enum zk_event event, struct bytes path);

/* And these a part of a body. */
void wire_add_stat(struct buffer *out, const struct znode *znode);
void wire_add_acl(struct buffer *out, bool is_read_only);
void wire_add_step_header(struct buffer *out, enum opcode opcode, enum zk_code code);
void wire_add_last_header(struct buffer *out);
