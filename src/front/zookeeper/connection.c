/* Takes a connection's frames in order, each once its turn has come. */
#include "front/zookeeper/connection.h"

#include "front/accounts.h"
#include "front/crowding.h"
#include "front/signatures.h"

/* As ZooKeeper's jute.maxbuffer. */
#define FRAME_MAX_BYTES (ZNODE_MAX_DATA_BYTES - 1)

/* Of a frame, and of unread replies, until a token has come. */
#define STRANGER_MAX_BYTES (32 * KIB)

#define MAX_PENDING_REQUESTS 256
#define MAX_PENDING_READ_BYTES (64 * KIB)
#define MAX_BACKLOG_BYTES MIB

static struct zk_connection *connection_of(struct protocol *protocol)
{
    return CONTAINER_OF(protocol, struct zk_connection, protocol);
}

struct buffer *zk_output(struct zk_connection *connection)
{
    return connection->withheld.size || !zk_session_is_assured(connection)
               ? &connection->withheld
               : outbox_tail(&connection->client->outbox);
}

void zk_release_output(struct zk_connection *connection)
{
    if (connection->withheld.size)
        buffer_add(outbox_tail(&connection->client->outbox), buffer_bytes(&connection->withheld));
    buffer_free(&connection->withheld);
}

bool zk_is_backed_up(const struct zk_connection *connection)
{
    return outbox_backlog(&connection->client->outbox) + connection->withheld.size >=
           (connection->right ? MAX_BACKLOG_BYTES : STRANGER_MAX_BYTES);
}

void zk_reply(struct zk_connection *connection, int32_t xid, enum zk_code code, struct bytes body)
{
    wire_add_reply(zk_output(connection), xid, connection->zxid, code, body);
}

void zk_start_read(struct zk_connection *connection, struct node_read read)
{
    connection->read = read;
    connection->is_reading = true;
    node_read_start(connection->node, &connection->read);
}

static void let_go(struct zk_connection *connection)
{
    if (connection->is_reading)
        node_read_cancel(connection->node, &connection->read);
    connection->is_reading = false;
    zk_reads_cancel(connection);
    zk_writes_cancel(connection);
    zk_watches_free(connection);
    zk_session_leave(connection);
    buffer_free(&connection->withheld);
}

void zk_end(struct zk_connection *connection, const char *why)
{
    let_go(connection);
    if (client_is_ending(connection->client))
        return;
    log_line(LOG_DEBUG, "closing a ZooKeeper connection: %s", why);
    client_finish(connection->client);
}

void zk_end_with(struct zk_connection *connection, int32_t xid, enum zk_code code, const char *why)
{
    zk_reply(connection, xid, code, NO_BYTES);
    zk_release_output(connection);
    zk_end(connection, why);
}

static bool is_idle(const struct zk_connection *connection)
{
    return !connection->reads && !connection->write_count && !connection->is_held;
}

static bool may_take_any(const struct zk_connection *connection)
{
    const struct front *front = connection->port->front;
    return !connection->is_held && (!connection->awaits_idle || is_idle(connection)) &&
           !front->is_draining && !node_is_congested(connection->node) &&
           !zk_is_backed_up(connection) &&
           connection->read_count + connection->write_count < MAX_PENDING_REQUESTS &&
           connection->read_bytes < MAX_PENDING_READ_BYTES &&
           (!connection->client->account || account_may_send(connection->client)) &&
           (!connection->awaits_catch_up || front->may_catch_up_for_token) &&
           (!connection->awaits_signature || !signatures_are_rationed());
}

/* Nothing is under way, and nothing is asked of the cluster. */
static void answer_stranger(struct zk_connection *connection, const struct wire_request *request)
{
    if (request->opcode == OP_CLOSE_SESSION && !connection->session.id)
        zk_end_with(connection, request->xid, ZK_OK, "its session was closed");
    else
        zk_reply(connection, request->xid, request->opcode == OP_PING ? ZK_OK : ZK_NO_AUTH,
                 NO_BYTES);
}

static bool goes_to_leader(const struct wire_request *request)
{
    return !request->refusal &&
           (request->steps || request->opcode == OP_PING || request->opcode == OP_CLOSE_SESSION);
}

/* False if it has to wait for the requests before it. */
static bool start_request(struct zk_connection *connection, struct bytes frame,
                          struct wire_request *request)
{
    if (request->opcode == OP_AUTH)
        return is_idle(connection) && zk_authenticate(connection, request);
    if (!connection->right) {
        answer_stranger(connection, request);
        return true;
    }
    if (request->steps && connection->right < RIGHT_EDIT)
        request->refusal = ZK_NO_AUTH;
    if (!goes_to_leader(request)) {
        if (connection->write_count)
            return false;
        zk_read_add(connection, frame, request);
    } else if (connection->reads) {
        return false;
    } else if (request->steps) {
        zk_write_steps(connection, request);
    } else if (request->opcode == OP_PING) {
        zk_session_ping(connection);
    } else {
        zk_session_close(connection, request->xid);
    }
    return true;
}

static bool take_request(struct zk_connection *connection, struct bytes frame)
{
    struct arena *arena = &connection->port->front->scratch;
    struct wire_request request;
    arena_clear(arena);
    if (!wire_read_request(arena, frame, &request)) {
        if (!is_idle(connection))
            return false;
        zk_end_with(connection, request.xid, ZK_MARSHALLING_ERROR, "a request is malformed");
        return true;
    }
    if (!start_request(connection, frame, &request))
        return false;
    if (connection->client->account)
        account_note_message(connection->client, 0);
    return true;
}

enum progress {
    PROGRESS_MADE,
    PROGRESS_NEEDS_INPUT,
    PROGRESS_WAITS
};

/* Moves past the first frame if it could be taken. */
static enum progress take_frame(struct zk_connection *connection, struct bytes *input)
{
    if (input->size < JUTE_INT_BYTES || client_is_ending(connection->client))
        return PROGRESS_NEEDS_INPUT;
    if (!may_take_any(connection))
        return PROGRESS_WAITS;
    struct jute in = {*input, false};
    size_t size = (uint32_t)jute_int(&in);
    size_t most = MIN(connection->right ? FRAME_MAX_BYTES : STRANGER_MAX_BYTES,
                      connection->port->front->options.message_bytes);
    if (size > most) {
        if (!is_idle(connection))
            return PROGRESS_WAITS;
        if (connection->is_greeted ||
            !zk_answer_word(connection, (struct bytes){input->data, JUTE_INT_BYTES}))
            zk_end(connection, "a frame is too large");
        return PROGRESS_NEEDS_INPUT;
    }
    struct bytes frame = jute_take(&in, size);
    if (in.failed)
        return PROGRESS_NEEDS_INPUT;
    connection->awaits_idle =
        !(connection->is_greeted ? take_request : zk_greet)(connection, frame);
    if (connection->awaits_idle)
        return PROGRESS_WAITS;
    *input = in.rest;
    return PROGRESS_MADE;
}

static bool take_input(struct zk_connection *connection)
{
    struct client *client = connection->client;
    struct bytes input = buffer_bytes(&connection->input);
    enum progress progress;
    while ((progress = take_frame(connection, &input)) == PROGRESS_MADE)
        continue;
    size_t taken = connection->input.size - input.size;
    struct error error;
    if (client->account && !client_hold_input(client, input.size, &error))
        zk_end(connection, error.message);
    if (!input.size || client_is_ending(client))
        buffer_free(&connection->input);
    else if (taken)
        buffer_drop_front(&connection->input, taken);

    bool has_read = zk_reads_go_on(connection);
    client_set_waiting(client, progress == PROGRESS_WAITS ||
                                   (connection->reads && !connection->is_reading));
    return taken || has_read;
}

static void receive(struct protocol *protocol, struct bytes data)
{
    struct zk_connection *connection = connection_of(protocol);
    buffer_add(&connection->input, data);
    take_input(connection);
    zk_session_touch(connection);
}

static bool resume(struct protocol *protocol)
{
    struct zk_connection *connection = connection_of(protocol);
    if (!take_input(connection))
        return false;
    zk_session_touch(connection);
    return true;
}

static void check(struct protocol *protocol, const struct node_status *status, uint64_t now_ms)
{
    struct zk_connection *connection = connection_of(protocol);
    struct front *front = connection->port->front;
    struct error error;
    if (status->cut_off)
        zk_end(connection, node_no_quorum.message);
    else if (front->is_draining && (is_idle(connection) || status->is_removed))
        zk_end(connection, "this node is stopping");
    else if (!access_is_current(front, &connection->identity, &error))
        zk_end(connection, error.message);
    else if (connection->is_greeted)
        zk_session_check(connection);
    else if (now_ms - connection->accepted_ms > front->options.limits.request_timeout_ms)
        zk_end(connection, "it has not asked for a session in time");
}

static void check_rights(struct protocol *protocol)
{
    struct zk_connection *connection = connection_of(protocol);
    struct error error;
    if (!access_still_holds(connection->port->front, &connection->identity, &error))
        zk_end(connection, error.message);
}

static void free_connection(struct protocol *protocol)
{
    struct zk_connection *connection = connection_of(protocol);
    let_go(connection);
    identity_free(&connection->identity);
    buffer_free(&connection->input);
    free(connection);
}

void zk_connection_start(struct client *client)
{
    struct front *front = client->front;
    struct zk_connection *connection = NEW(struct zk_connection);
    connection->protocol =
        (struct protocol){receive, resume, check, free_connection, check_rights, NULL};
    connection->client = client;
    connection->port = front->parts[PART_ZOOKEEPER];
    connection->node = front->options.node;
    connection->number = front->options.host->random(front->options.host);
    connection->stream = ++front->last_stream;
    connection->accepted_ms = front_now_ms(front);
    client->protocol = &connection->protocol;
}
