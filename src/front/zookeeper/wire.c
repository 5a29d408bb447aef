#include "front/zookeeper/wire.h"

#define XID_EVENT (-1)
#define STATE_CONNECTED 3
#define REPLY_HEADER_BYTES 16

#define PERMIT_READING 1
#define PERMIT_ALL 31
#define OPEN_SCHEME BYTES("world")
#define OPEN_ID BYTES("anyone")

/* Two modes with a time to live follow ZNODE_CONTAINER. */
#define LAST_CREATE_MODE 6

/* And two kinds of persistent watch follow WATCH_ANY. */
#define LAST_WATCH_KIND 5

/* The zxid that the client has seen is skipped: a session is opened or resumed through the log, so
 * this node has then seen more. */
bool wire_read_greeting(struct bytes frame, struct greeting *out)
{
    struct jute in = {frame, false};
    int32_t protocol_version = jute_int(&in);
    jute_long(&in);
    out->timeout_ms = jute_int(&in);
    out->session = (uint64_t)jute_long(&in);
    out->password = jute_bytes(&in);
    return !in.failed && !protocol_version;
}

/* No ACL is enforced, so only one that protects nothing is true. */
static bool read_acl_is_open(struct jute *in)
{
    size_t count = jute_size(in);
    bool is_open = count;
    while (count-- && !in->failed) {
        is_open &= jute_int(in) == PERMIT_ALL;
        is_open &= bytes_equal(jute_bytes(in), OPEN_SCHEME);
        is_open &= bytes_equal(jute_bytes(in), OPEN_ID);
    }
    return is_open;
}

static void read_data(struct jute *in, struct znode_step *step)
{
    step->has_null_data = jute_int(&(struct jute){in->rest, false}) == -1;
    step->data = jute_bytes(in);
}

static struct znode_step failure(enum zk_code code)
{
    return (struct znode_step){.kind = STEP_FAIL, .number = code};
}

static struct znode_step read_create(struct jute *in, enum opcode opcode)
{
    struct znode_step step = {.kind = STEP_CREATE, .path = jute_bytes(in)};
    read_data(in, &step);
    bool is_open = read_acl_is_open(in);
    step.number = jute_int(in);
    if (opcode == OP_CREATE_WITH_TTL)
        jute_long(in);
    if (step.number < 0 || step.number > LAST_CREATE_MODE)
        return failure(ZK_BAD_ARGUMENTS);
    if (step.number > ZNODE_CONTAINER || opcode == OP_CREATE_WITH_TTL)
        return failure(ZK_UNIMPLEMENTED);
    return is_open ? step : failure(ZK_INVALID_ACL);
}

static bool is_create(enum opcode opcode)
{
    return opcode == OP_CREATE || opcode == OP_CREATE_AND_STAT || opcode == OP_CREATE_CONTAINER ||
           opcode == OP_CREATE_WITH_TTL;
}

static struct znode_step read_step(struct jute *in, enum opcode opcode)
{
    if (is_create(opcode))
        return read_create(in, opcode);
    struct znode_step step = {.kind = opcode == OP_DELETE ? STEP_DELETE : STEP_CHECK,
                              .path = jute_bytes(in)};
    bool is_open = true;
    if (opcode == OP_SET_DATA) {
        step.kind = STEP_SET_DATA;
        read_data(in, &step);
    } else if (opcode == OP_SET_ACL) {
        step.kind = STEP_SET_ACL;
        is_open = read_acl_is_open(in);
    }
    step.number = jute_int(in);
    return is_open ? step : failure(ZK_INVALID_ACL);
}

/* False at the end. */
static bool read_next_step(struct jute *in, struct wire_step *out)
{
    enum opcode opcode = jute_int(in);
    bool is_done = jute_bool(in);
    jute_int(in);
    if (is_done)
        return false;
    in->failed |=
        !is_create(opcode) && opcode != OP_DELETE && opcode != OP_SET_DATA && opcode != OP_CHECK;
    *out = (struct wire_step){opcode, read_step(in, opcode)};
    return !in->failed;
}

static void read_multi(struct arena *arena, struct jute *in, struct wire_request *out)
{
    struct jute ahead = *in;
    size_t count = 0;
    for (struct wire_step step; count <= ZNODE_MAX_STEPS && read_next_step(&ahead, &step);)
        count++;
    if (count > ZNODE_MAX_STEPS) {
        out->refusal = ZK_BAD_ARGUMENTS;
        return;
    }
    out->steps = arena_allocate(arena, (count + 1) * sizeof *out->steps);
    while (read_next_step(in, &out->steps[out->step_count]))
        out->step_count++;
}

static void read_watch_lists(struct jute *in, struct wire_request *out)
{
    out->zxid = jute_long(in);
    for (size_t list = 0; list < WATCH_LISTS; list++) {
        out->lists[list].count = jute_size(in);
        out->lists[list].paths = *in;
        for (size_t i = 0; i < out->lists[list].count && !in->failed; i++)
            jute_bytes(in);
    }
}

static void read_watch_kinds(struct jute *in, struct wire_request *out)
{
    out->path = jute_bytes(in);
    int32_t kinds = jute_int(in);
    if (kinds < WATCH_CHILDREN || kinds > LAST_WATCH_KIND)
        out->refusal = ZK_BAD_ARGUMENTS;
    else if (kinds > WATCH_ANY)
        out->refusal = ZK_NO_WATCHER;
    else
        out->kinds = kinds;
}

bool wire_read_request(struct arena *arena, struct bytes frame, struct wire_request *out)
{
    struct jute in = {frame, false};
    *out = (struct wire_request){.xid = jute_int(&in)};
    out->opcode = jute_int(&in);
    switch (out->opcode) {
    case OP_CREATE:
    case OP_CREATE_AND_STAT:
    case OP_CREATE_CONTAINER:
    case OP_CREATE_WITH_TTL:
    case OP_DELETE:
    case OP_SET_DATA:
    case OP_SET_ACL:
        out->steps = arena_allocate(arena, sizeof *out->steps);
        out->steps[out->step_count++] =
            (struct wire_step){out->opcode, read_step(&in, out->opcode)};
        break;
    case OP_MULTI:
        read_multi(arena, &in, out);
        break;
    case OP_EXISTS:
    case OP_GET_DATA:
    case OP_GET_CHILDREN:
    case OP_GET_CHILDREN_AND_STAT:
        out->path = jute_bytes(&in);
        out->watches = jute_bool(&in);
        if (out->opcode == OP_EXISTS && out->path.size && memchr(out->path.data, 0, out->path.size))
            out->refusal = ZK_BAD_ARGUMENTS; /* as in ZooKeeper, whose other reads say NoNode */
        break;
    case OP_GET_ACL:
    case OP_SYNC:
        out->path = jute_bytes(&in);
        break;
    case OP_CHECK_WATCHES:
    case OP_REMOVE_WATCHES:
        read_watch_kinds(&in, out);
        break;
    case OP_SET_WATCHES:
        read_watch_lists(&in, out);
        break;
    case OP_AUTH:
        jute_int(&in);
        out->scheme = jute_bytes(&in);
        out->credentials = jute_bytes(&in);
        break;
    case OP_PING:
        out->xid = XID_PING;
        break;
    case OP_CLOSE_SESSION:
        break;
    default:
        out->refusal = ZK_UNIMPLEMENTED;
    }
    return !in.failed;
}

void wire_add_greeting(struct buffer *out, const struct greeting *greeting)
{
    struct buffer frame = {0};
    jute_add_int(&frame, 0);
    jute_add_int(&frame, greeting->timeout_ms);
    jute_add_long(&frame, greeting->session);
    jute_add_bytes(&frame, greeting->password);
    jute_add_bool(&frame, false); /* not read-only */
    jute_add_bytes(out, buffer_bytes(&frame));
    buffer_free(&frame);
}

static void add_header(struct buffer *out, int32_t xid, uint64_t zxid, enum zk_code code,
                       size_t body_bytes)
{
    jute_add_int(out, (int64_t)(REPLY_HEADER_BYTES + body_bytes));
    jute_add_int(out, xid);
    jute_add_long(out, zxid);
    jute_add_int(out, code);
}

void wire_add_reply(struct buffer *out, int32_t xid, uint64_t zxid, enum zk_code code,
                    struct bytes body)
{
    add_header(out, xid, zxid, code, code ? 0 : body.size);
    if (!code)
        buffer_add(out, body);
}

void wire_add_event(struct buffer *out, enum zk_event event, struct bytes path)
{
    add_header(out, XID_EVENT, UINT64_MAX, ZK_OK, 3 * sizeof(int32_t) + path.size);
    jute_add_int(out, event);
    jute_add_int(out, STATE_CONNECTED);
    jute_add_bytes(out, path);
}

void wire_add_stat(struct buffer *out, const struct znode *znode)
{
    jute_add_long(out, znode->created_zxid);
    jute_add_long(out, znode->changed_zxid);
    jute_add_long(out, znode->created_ms);
    jute_add_long(out, znode->changed_ms);
    jute_add_int(out, (int64_t)znode->version);
    jute_add_int(out, (int64_t)(2 * znode->creations - znode->child_count)); /* with deletions */
    jute_add_int(out, (int64_t)znode->acl_version);
    jute_add_long(out, znode->owner);
    jute_add_int(out, (int64_t)znode->data_bytes);
    jute_add_int(out, (int64_t)znode->child_count);
    jute_add_long(out, znode->children_zxid);
}

void wire_add_acl(struct buffer *out, bool is_read_only)
{
    jute_add_int(out, 1);
    jute_add_int(out, is_read_only ? PERMIT_READING : PERMIT_ALL);
    jute_add_bytes(out, OPEN_SCHEME);
    jute_add_bytes(out, OPEN_ID);
}

void wire_add_step_header(struct buffer *out, enum opcode opcode, enum zk_code code)
{
    jute_add_int(out, opcode);
    jute_add_bool(out, false);
    jute_add_int(out, code);
}

void wire_add_last_header(struct buffer *out)
{
    jute_add_int(out, OP_ERROR);
    jute_add_bool(out, true);
    jute_add_int(out, -1);
}
