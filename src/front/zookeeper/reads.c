/* The requests that a node answers from its own state.
 *
 * One read of the node looks for several of them. It is done once what it saw has committed and
 * watches have heard exactly that far, which is the moment to reply and to set new watches. */
#include "base/planted.h"
#include "front/accounts.h"
#include "front/zookeeper/connection.h"

/* A look takes on no more requests once it has this much of replies, or of work. */
#define LOOK_BYTES (256 * KIB)
#define LOOK_COST_NS 2000000

/* A few times what they take. */
#define RECORD_COST_NS 3000
#define BYTE_COST_NS 2

/* A watch to set, or the event that it has missed. */
struct wish {
    struct bytes path;
    enum watch_kind kind;
    enum zk_event missed;
};

struct zk_read {
    struct wire_request request; /* borrows from the frame, which follows */
    size_t frame_bytes;
    struct zk_read *prev, *next;

    bool is_looked_at;
    uint64_t zxid, cost_ns;
    enum zk_code code;
    struct buffer body;
    VECTOR(struct wish) wishes;
};

static void wish_for(struct zk_read *read, struct bytes path, enum watch_kind kind,
                     enum zk_event missed)
{
    /* Nothing will ever happen at any other path. */
    if (missed || znode_path_is_valid(path))
        VECTOR_PUSH(read->wishes, (struct wish){path, kind, missed});
}

static void add_children(struct zk_read *read, struct state *state, struct arena *arena,
                         const struct znode *znode)
{
    const struct bytes *names = tree_children(state, arena, read->request.path, znode);
    jute_add_int(&read->body, (int64_t)znode->child_count);
    for (size_t i = 0; i < znode->child_count; i++)
        jute_add_bytes(&read->body, names[i]);
    read->cost_ns += znode->child_count * RECORD_COST_NS;
    arena_clear(arena);
}

static void look_at_znode(struct zk_read *read, struct state *state, struct arena *arena)
{
    const struct wire_request *request = &read->request;
    enum opcode opcode = request->opcode;
    bool lists = opcode == OP_GET_CHILDREN || opcode == OP_GET_CHILDREN_AND_STAT;
    struct znode znode;
    bool exists = tree_find(state, request->path, &znode);
    if (request->watches && (exists || opcode == OP_EXISTS))
        wish_for(read, request->path, lists ? WATCH_CHILDREN : WATCH_DATA, ZK_NO_EVENT);
    if (!exists) {
        read->code = ZK_NO_NODE;
        return;
    }
    if (lists)
        add_children(read, state, arena, &znode);
    else if (opcode == OP_GET_ACL)
        wire_add_acl(&read->body, znode_path_is_system(request->path));
    else if (opcode == OP_GET_DATA && znode.has_null_data)
        jute_add_int(&read->body, -1);
    else if (opcode == OP_GET_DATA)
        jute_add_bytes(&read->body, tree_data(state, request->path, &znode));
    if (opcode != OP_GET_CHILDREN)
        wire_add_stat(&read->body, &znode);
}

static enum zk_event find_missed(struct state *state, enum watch_list list, struct bytes path,
                                 int64_t since_zxid)
{
    struct znode znode;
    bool exists = tree_find(state, path, &znode);
    if (list == LIST_EXISTS)
        return exists ? ZK_CREATED : ZK_NO_EVENT;
    if (!exists)
        return ZK_DELETED;
    if (list == LIST_DATA)
        return (int64_t)znode.changed_zxid > since_zxid ? ZK_DATA_CHANGED : ZK_NO_EVENT;
    return (int64_t)znode.children_zxid > since_zxid ? ZK_CHILDREN_CHANGED : ZK_NO_EVENT;
}

static void look_at_watches(struct zk_read *read, struct state *state)
{
    const struct wire_request *request = &read->request;
    for (enum watch_list list = 0; list < WATCH_LISTS; list++) {
        struct jute paths = request->lists[list].paths;
        for (size_t i = 0; i < request->lists[list].count; i++) {
            struct bytes path = jute_bytes(&paths);
            wish_for(read, path, list == LIST_CHILDREN ? WATCH_CHILDREN : WATCH_DATA,
                     find_missed(state, list, path, request->zxid));
            read->cost_ns += RECORD_COST_NS;
        }
    }
}

static void look_at(struct zk_read *read, struct state *state, struct arena *arena)
{
    enum opcode opcode = read->request.opcode;
    read->code = read->request.refusal;
    read->body.size = read->wishes.count = read->cost_ns = 0;
    if (read->code || opcode == OP_CHECK_WATCHES || opcode == OP_REMOVE_WATCHES)
        return;
    if (opcode == OP_SYNC)
        jute_add_bytes(&read->body, read->request.path);
    else if (opcode == OP_SET_WATCHES)
        look_at_watches(read, state);
    else
        look_at_znode(read, state, arena);
    read->cost_ns += read->body.size * BYTE_COST_NS;
}

/* A sync has to come first, in a read that asks the leader. */
static void look(struct node_read *node_read, struct state *state)
{
    struct zk_connection *connection = zk_connection_of_read(node_read);
    uint64_t zxid = tree_totals(state).zxid, cost_ns = 0;
    size_t bytes = 0;
    bool goes_on = true;
    for (struct zk_read *read = connection->reads; read; read = read->next) {
        goes_on &= bytes < LOOK_BYTES && cost_ns < LOOK_COST_NS &&
                   (read == connection->reads || read->request.opcode != OP_SYNC);
        read->is_looked_at = goes_on;
        if (!goes_on)
            continue;
        look_at(read, state, &connection->port->scratch);
        read->zxid = zxid;
        bytes += read->body.size;
        cost_ns += read->cost_ns;
    }
}

static void drop_first(struct zk_connection *connection)
{
    struct zk_read *read = connection->reads;
    DL_DELETE(connection->reads, read);
    connection->read_count--;
    connection->read_bytes -= read->frame_bytes;
    buffer_free(&read->body);
    VECTOR_FREE(read->wishes);
    free(read);
}

void zk_reads_cancel(struct zk_connection *connection)
{
    while (connection->reads)
        drop_first(connection);
}

static enum zk_code change_watches(struct zk_connection *connection, const struct zk_read *read)
{
    const struct wire_request *request = &read->request;
    if (request->kinds && !zk_watch_check(connection, request->path, request->kinds,
                                          request->opcode == OP_REMOVE_WATCHES))
        return ZK_NO_WATCHER;
    VECTOR_EACH (wish, read->wishes) {
        if (wish->missed)
            wire_add_event(zk_output(connection), wish->missed, wish->path);
        else if (!zk_watch_add(connection, wish->path, wish->kind))
            return ZK_SYSTEM_ERROR;
    }
    return read->code;
}

/* False if the connection has ended. */
static bool answer_first(struct zk_connection *connection)
{
    const struct zk_read *read = connection->reads;
    enum zk_code code = change_watches(connection, read);
    /* Clients do not look at this reply, and would wait for ever on watches that were not set. */
    if (code && read->request.opcode == OP_SET_WATCHES) {
        zk_end(connection, "it has too many watches");
        return false;
    }
    connection->zxid = MAX(connection->zxid, read->zxid);
    zk_reply(connection, read->request.xid, code, buffer_bytes(&read->body));
    if (read->cost_ns > connection->client->account->message_cost_ns * 4)
        account_note_message(connection->client, read->cost_ns);
    drop_first(connection);
    return true;
}

static void on_done(struct node_read *read, const struct error *error)
{
    struct zk_connection *connection = zk_connection_of_read(read);
    connection->is_reading = false;
    if (error) {
        zk_end(connection, error->message);
        return;
    }
    while (connection->reads && connection->reads->is_looked_at && answer_first(connection))
        continue;
    if (connection->reads)
        client_set_waiting(connection->client, true);
}

bool zk_reads_go_on(struct zk_connection *connection)
{
    if (!connection->reads || connection->is_reading || zk_is_backed_up(connection) ||
        (connection->client->waiting && !account_may_send(connection->client)))
        return false;
    zk_start_read(connection,
                  (struct node_read){.look = look,
                                     .on_done = on_done,
                                     .is_stale = connection->reads->request.opcode != OP_SYNC ||
                                                 PLANTED(SYNC_IS_STALE)});
    return true;
}

static size_t count_watches(const struct wire_request *request)
{
    size_t count = 0;
    for (enum watch_list list = 0; list < WATCH_LISTS; list++)
        count += request->lists[list].count;
    return count;
}

void zk_read_add(struct zk_connection *connection, struct bytes frame,
                 const struct wire_request *request)
{
    if (request->refusal)
        frame = NO_BYTES;
    struct zk_read *read = allocate(sizeof *read + frame.size);
    char *place = (char *)(read + 1);
    *read = (struct zk_read){
        .request = {.xid = request->xid, .opcode = request->opcode, .refusal = request->refusal},
        .frame_bytes = frame.size};
    if (!request->refusal)
        wire_read_request(&connection->port->front->scratch, bytes_place(&place, frame),
                          &read->request);
    if (count_watches(request) > CONNECTION_MAX_WATCHES)
        read->request.refusal = ZK_SYSTEM_ERROR;
    DL_APPEND(connection->reads, read);
    connection->read_count++;
    connection->read_bytes += frame.size;
}
